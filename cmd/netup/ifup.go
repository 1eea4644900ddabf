package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// leaseLimit is dhclient's: ifup then returns, and the search goes on.
	leaseLimit = 60 * time.Second
	// gatewayLimit is how much longer it waits for a leased link to be usable.
	gatewayLimit = 5 * time.Second

	changeArgs = "[-fnvV] [-i FILE] [-X PATTERN]... [--allow CLASS]... [--ignore-errors] [--no-loopback] [--no-mappings] [--read-environment] -a | LINK..."
)

var ifupCommand = command{
	name: "ifup", args: changeArgs, ifupdown: true,
	summary: "'up', with ifupdown's flags and exit codes",
	about: `Starts links as 'netup up' does. For a DHCP link it then waits up to 60 s for
the lease; after that it succeeds, and the daemon goes on asking. It fails for
a link whose device is missing, which still comes up when the device appears.`,
	examples: []example{
		{"ifup eth1", "start one link"},
		{"ifup -a --allow=hotplug", "start every allow-hotplug link"},
	},
	setup: func(flags *flag.FlagSet) func([]string) error {
		return changeFlags(flags, "take all the links that are auto").up
	},
}

var ifdownCommand = command{
	name: "ifdown", args: changeArgs, ifupdown: true,
	summary:  "'down', with ifupdown's flags and exit codes",
	about:    "Takes links down as 'netup down' does. With -a it spares no-auto-down links.",
	examples: []example{{"ifdown eth1 && editor /etc/network/interfaces && ifup eth1", "change one link the old way"}},
	setup: func(flags *flag.FlagSet) func([]string) error {
		return changeFlags(flags, "take all the links that are up").down
	},
}

// ifChange is one run of ifup or ifdown.
type ifChange struct {
	*selection
	force, noAct, ignoreErrors bool
	status                     *client.Status
	// allKnown is false once a name was unknown, and allDone once a link has failed.
	allKnown, allDone bool
}

func changeFlags(flags *flag.FlagSet, all string) *ifChange {
	c := &ifChange{selection: selectionFlags(flags, all), allDone: true}
	refuseFlag(flags, "o", true, "netup takes options only from the file; put it there")
	flags.StringVar(&c.file, "interfaces", "", "read `FILE`, which except with -n must be the daemon's")
	flags.BoolVar(&c.force, "force", false, "ask the daemon even if the link seems to be there already")
	flags.BoolVar(&c.noAct, "no-act", false, "print what would be done, and do nothing")
	flags.BoolVar(&c.ignoreErrors, "ignore-errors", false, "exit 0 even if a link fails")
	for letter, name := range map[string]string{"i": "interfaces", "f": "force", "n": "no-act"} {
		shorten(flags, letter, name)
	}
	refuseFlag(flags, "no-scripts", false, "the daemon runs the scripts; put a no-scripts line in the file")
	return c
}

// begin returns the chosen interfaces, or none if there is nothing to do.
func (c *ifChange) begin(words []string, class string) ([]iface, error) {
	c.allKnown = true
	if proceed, err := c.prepare(words, false); !proceed {
		return nil, err
	}
	var err error
	if c.status, err = fetchStatus(); err != nil && (!c.noAct || !errors.Is(err, client.ErrNoDaemon)) {
		return nil, err
	}
	if c.file != "" && !c.noAct {
		if err := daemonReads(c.status, c.file); err != nil {
			return nil, err
		}
	}
	all := c.load(c.status) // the daemon refuses a link that an error touches
	var chosen []iface
	chosen, c.allKnown = c.choose(all, words, class)
	return chosen, nil
}

// daemonReads refuses a file other than the daemon's, which would be ignored.
func daemonReads(status *client.Status, file string) error {
	daemons := cmp.Or(status.ConfigFile, config.DefaultFile)
	x, errX := os.Stat(file)
	y, errY := os.Stat(daemons)
	if file == daemons || errX == nil && errY == nil && os.SameFile(x, y) {
		return nil
	}
	return fmt.Errorf("the daemon reads %s, not %s; add a 'source' line for that file", daemons, file)
}

func (c *ifChange) result() error { return succeedIf(c.allKnown && (c.allDone || c.ignoreErrors)) }

func (c *ifChange) up(words []string) error {
	chosen, err := c.begin(words, "auto")
	if err != nil {
		return err
	}
	chosen = slices.DeleteFunc(chosen, func(i iface) bool {
		skip := configured(c.status, i.name) && !c.force
		if skip && !c.all {
			c.complain("interface %s already configured", i.name)
		}
		return skip
	})
	if !c.apply(chosen, "up", admin.Up) {
		return c.result()
	}
	if c.status, err = fetchStatus(); err != nil {
		return err
	}
	warn(slices.DeleteFunc(c.status.Problems, func(p string) bool { return slices.Contains(c.faults, p) }))
	if inHook() {
		return c.result()
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaseLimit)
	defer cancel()
	for _, i := range chosen {
		if !configured(c.status, i.name) {
			c.complain("failed to bring up %s", i.name)
			c.allDone = false
		} else if slices.ContainsFunc(i.stanzas, func(s *model.Stanza) bool { return s.Awaits != model.AwaitsNothing }) {
			c.awaitLease(ctx, i.link.Name)
		}
	}
	return c.result()
}

func (c *ifChange) down(words []string) error {
	chosen, err := c.begin(words, "")
	if err != nil {
		return err
	}
	slices.Reverse(chosen)
	chosen = slices.DeleteFunc(chosen, func(i iface) bool {
		switch {
		case c.all && i.link.Ifupdown.NoAutoDown:
			return true
		case configured(c.status, i.name) || c.force:
			return false
		case !c.all:
			c.complain("interface %s not configured", i.name)
		}
		// One that waits for its device is held down too, unless it is udev that reports the device's removal.
		return c.status == nil || c.status.Links[i.name].State != client.StateAbsent || len(c.allow) > 0
	})
	c.apply(chosen, "down", admin.Down)
	return c.result()
}

// apply reports whether it has asked the daemon. It asks for all at once, and
// after a refusal for each alone, so that one bad link does not stop the others.
func (c *ifChange) apply(chosen []iface, direction string, change func(context.Context, []string) error) bool {
	var names []string
	for _, i := range chosen {
		if names = append(names, i.name); c.verbose || c.noAct {
			fmt.Fprintln(os.Stderr, model.Printable("netup "+direction+" "+i.name))
		}
	}
	if c.noAct || len(chosen) == 0 {
		return false
	}
	if err := request(change, names); err != nil {
		_ = report(c.program, err)
		c.allDone = false
		for i := 0; i < len(names) && len(names) > 1; i++ {
			_ = request(change, names[i:i+1]) // the error has been printed
		}
	}
	return true
}

func (c *ifChange) awaitLease(ctx context.Context, name string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p, leased := &progress{goal: "a lease"}, false
	go p.narrate(ctx, c.program)
	err := client.Client{}.Wait(ctx, client.Condition{Links: []string{name}}, func(chain []client.Reason) {
		p.set(chain)
		if s, err := fetchStatus(); !leased && err == nil && (s.Links[name].Lease != nil || s.Links[name].Lease6 != nil) {
			if leased = len(chain) > 0 && reason.Code(chain[0].Code) != reason.HookRunning; leased {
				time.AfterFunc(gatewayLimit, cancel)
			}
		}
	})
	if err != nil {
		c.complain("%s is not usable yet, and the daemon goes on trying", name)
	}
}
