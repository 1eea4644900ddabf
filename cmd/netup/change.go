package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/control"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// hookPatience is how long a hook waits for an up or a down.
const hookPatience = 2 * time.Second

var admin = control.Admin{Socket: client.DefaultSocket}

var upCommand = command{
	name: "up", args: "LINK...",
	summary: "start links, with those that they stand on",
	about: `Starts links or aliases. A link that is down is first read again from the
configuration. The command returns once the links that exist have their static
addresses; it does not wait for carrier or a lease. It fails if a hook fails or
a device is missing, and the daemon goes on trying. Needs root.`,
	examples: []example{{"netup up eth1 && netup wait --link eth1", "start a link, and wait until it is usable"}},
	setup:    forLinks(up),
}

var downCommand = command{
	name: "down", args: "LINK...",
	summary: "take links down, with those that stand on them",
	about: `Takes links or aliases down. They stay down, through hotplug events and daemon
restarts, until 'netup up' or the next boot. Needs root.`,
	examples: []example{{"netup down bond0.20", "remove a VLAN, and leave its bond alone"}},
	setup:    forLinks(down),
}

var reloadCommand = command{
	name: "reload", args: "[--dry-run] [--revert-after D]",
	summary: "apply what has changed in the configuration",
	about: `Reads the configuration again, and applies the difference and nothing else.
A file with errors is refused, and the running configuration stays. Changes
that interrupt traffic are marked with "!". It fails if a change or a hook
fails; the rest is applied all the same. Needs root.`,
	examples: []example{
		{"netup reload --dry-run", "see what would change"},
		{"netup reload --revert-after 60s", "apply it, and go back unless 'netup confirm' follows within a minute"},
	},
	setup: setupReload,
}

var confirmCommand = command{
	name:     "confirm",
	summary:  "keep a reload that would be taken back",
	about:    "Stops the timer that 'netup reload --revert-after' started. Needs root.",
	examples: []example{{"ssh server netup confirm", "confirm over a new connection, which proves that the server can be reached"}},
	setup:    func(*flag.FlagSet) func([]string) error { return confirm },
}

var leaveCommand = command{
	name: "leave", args: "--adopt | --keep | --undo",
	summary: "hand the network over, and end the daemon",
	about: `Ends the daemon for good, as at the end of the initramfs. The flag says what
becomes of the network. The command returns once the daemon has exited.
Needs root.`,
	examples: []example{{"netup leave --keep", "keep the network for a manager that knows nothing of netup's leases"}},
	setup:    setupLeave,
}

func forLinks(change func([]string) error) func(*flag.FlagSet) func([]string) error {
	return func(*flag.FlagSet) func([]string) error {
		return func(links []string) error {
			if len(links) == 0 {
				return usagef("name at least one link")
			}
			return change(links)
		}
	}
}

func up(links []string) error {
	err := request(admin.Up, links)
	if s, silent := fetchStatus(); silent == nil && err == nil {
		warn(s.Problems)
	}
	return err
}

func down(links []string) error { return request(admin.Down, links) }

// warn follows an up, since the daemon may have kept its old configuration, and an edit then had no effect.
func warn(problems []string) {
	for _, problem := range problems {
		fmt.Fprint(os.Stderr, render.Paragraph("warning: "+problem))
	}
}

// request starts or stops links. The daemon answers once the hooks around them have ended, so a
// hook that asks, as in "up ifup eth0:1", could wait for itself. It leaves the rest to the daemon.
func request(change func(context.Context, []string) error, links []string) error {
	if !inHook() {
		return change(context.Background(), links)
	}
	ctx, cancel := context.WithTimeout(context.Background(), hookPatience)
	defer cancel()
	if err := change(ctx, links); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func inHook() bool { return os.Getenv("IFACE") != "" && os.Getenv("PHASE") != "" }

func setupReload(flags *flag.FlagSet) func([]string) error {
	dryRun := flags.Bool("dry-run", false, "print the changes, and make none")
	revertAfter := durationFlag(flags, "revert-after", "go back after `D`, such as 60s, unless 'netup confirm' comes first")
	return func(words []string) error {
		if err := atMost(0, words); err != nil {
			return err
		}
		if given(flags, "revert-after") {
			if *dryRun {
				return usagef("--dry-run changes nothing, so --revert-after has nothing to take back")
			}
			if *revertAfter == 0 || *revertAfter > control.MaxRevertAfter {
				return usagef("--revert-after must be more than 0, and at most %.0fh", control.MaxRevertAfter.Hours())
			}
		}
		return reload(*dryRun, *revertAfter)
	}
}

func reload(dryRun bool, revertAfter time.Duration) error {
	if revertAfter > 0 {
		// The warnings must be out before the change, which may cut the connection that they travel by.
		foreseen, err := admin.Reload(context.Background(), true, 0)
		if err == nil { // The reload itself gives the error.
			fmt.Fprint(os.Stderr, warnings(foreseen))
		}
	}
	changes, err := admin.Reload(context.Background(), dryRun, revertAfter)
	if err != nil && len(changes) == 0 {
		return err
	}
	text := differences(changes, dryRun)
	if revertAfter > 0 {
		if s, err := fetchStatus(); err == nil && s.RevertAt > 0 {
			text += fmt.Sprintf("This is taken back in %s, unless you run 'netup confirm'.\n", render.Span(s.RevertAt-s.Now))
		}
	}
	return errors.Join(show(text), err)
}

func warnings(lines []world.Difference) (text string) {
	for _, d := range lines {
		if d.Warning {
			text += render.Hanging("warning: ", render.Chain([]client.Reason{{Link: d.Link, Text: d.Text}}))
		}
	}
	return text
}

func differences(lines []world.Difference, dryRun bool) string {
	changes := slices.DeleteFunc(slices.Clone(lines), func(d world.Difference) bool { return d.Warning })
	if len(changes) == 0 {
		return warnings(lines) + "Nothing to change.\n"
	}
	var b strings.Builder
	for _, d := range changes {
		mark := "  "
		if d.Interrupts {
			mark, d.Text = "! ", d.Text+" (interrupts traffic)"
		}
		b.WriteString(render.Hanging(mark, render.Chain([]client.Reason{{Link: d.Link, Text: d.Text}})))
	}
	b.WriteString(warnings(lines))
	if dryRun {
		b.WriteString("This was a dry run: nothing has changed.\n")
	}
	return b.String()
}

func confirm(words []string) error {
	if err := atMost(0, words); err != nil {
		return err
	}
	if err := admin.Confirm(context.Background()); err != nil {
		return err
	}
	return show("Confirmed: the new configuration stays.\n")
}

func setupLeave(flags *flag.FlagSet) func([]string) error {
	ways := map[world.Handover]*bool{
		world.HandoverAdopt: flags.Bool("adopt", false, "leave all as it is, for another netup to adopt"),
		world.HandoverKeep:  flags.Bool("keep", false, "make the leased addresses permanent, since nobody may renew them"),
		world.HandoverUndo:  flags.Bool("undo", false, "remove all that netup made"),
	}
	return func(words []string) error {
		var chosen []world.Handover
		for way, set := range ways {
			if *set {
				chosen = append(chosen, way)
			}
		}
		if len(chosen) != 1 {
			return usagef("give exactly one of --adopt, --keep and --undo")
		}
		if err := atMost(0, words); err != nil {
			return err
		}
		return admin.Leave(context.Background(), chosen[0])
	}
}
