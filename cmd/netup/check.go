package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"net/netip"
	"os"

	"github.com/netup/netup/config"
	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/app/daemon"
	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/hooks"
)

var checkCommand = command{
	name:    "check",
	args:    sourceArgs + " [--json] [--dot]",
	summary: "read the configuration, list its faults and show the plan",
	about: `Reads the files and the kernel arguments as "netup run" would, and
shows what it would build. It needs no privilege and changes nothing. Errors
and warnings go to standard error, each with its place. After an error the
exit code is 1, and the plan shows what netup would still bring up.`,
	examples: []example{
		{"netup check", "check this machine's configuration"},
		{"netup check --config interfaces.new", "check a file before it is put in place"},
		{"netup check --networkd /run/systemd/network", "check what netplan has written"},
		{"netup check --config /dev/null --cmdline 'ip=eth0:dhcp'", "check kernel arguments alone"},
		{"netup check --dot | dot -Tsvg >links.svg", "draw what each link stands on"},
	},
	setup: func(flags *flag.FlagSet) func([]string) error {
		options := sourceFlags(flags)
		asJSON := flags.Bool("json", false, "print the plan as JSON")
		asDot := flags.Bool("dot", false, "print the graph of links for Graphviz")
		return func(words []string) error {
			format := (*checked).writeText
			switch {
			case len(words) > 0:
				return usagef("unexpected argument %q; name a file with --config", words[0])
			case *asJSON && *asDot:
				return usagef("--json and --dot exclude each other")
			case *asJSON:
				format = (*checked).writeJSON
			case *asDot:
				format = (*checked).writeDot
			}
			// A sandbox that hides the links only costs the warnings about them.
			links, _ := nics.Read()
			return checkConfig(*options, machine{hooks.Dir, links}, format, os.Stdout, os.Stderr)
		}
	},
}

// checked is a plan with what its three formats share.
type checked struct {
	*kind.Plan
	files []string
	// sources are those that were read, or that have given a link.
	sources           []string
	started, required map[string]bool
	// scripts is the folder that holds if-*.d, or "" where none would run.
	scripts string
}

// machine is what check looks at beside the configuration.
type machine struct {
	// scripts is the folder that holds if-*.d.
	scripts string
	// links is nil if they are not known.
	links []kernel.Link
}

func checkConfig(options config.Options, here machine, format func(*checked, io.Writer) error, stdout, stderr io.Writer) error {
	plan, sources := config.Load(options)
	if here.links != nil {
		plan.Problems = append(plan.Problems, nics.Warnings(plan.Config, here.links)...)
	}
	c := &checked{Plan: plan, files: sources.Files(), sources: mapList(sources.Used(), model.Source.String)}
	if slices.ContainsFunc(plan.Links, func(l *model.Link) bool { return l.Source == model.Arguments }) {
		c.sources = append(c.sources, model.Arguments.String())
	}
	c.started, c.required = daemon.Forecast(plan)
	if !options.Initramfs {
		c.scripts = here.scripts
	}
	out := bufio.NewWriter(stdout)
	if err := cmp.Or(format(c, out), out.Flush()); err != nil {
		return err
	}
	// They come last so that a long plan does not push them off the screen.
	faults := bufio.NewWriter(stderr)
	defer faults.Flush()
	for _, p := range plan.Problems {
		fmt.Fprintln(faults, p)
	}
	if c.count(model.Error) > 0 {
		return exitFailure
	}
	return nil
}

func (c *checked) count(severity model.Severity) (n int) {
	for _, p := range c.Problems {
		if p.Severity == severity {
			n++
		}
	}
	return n
}

// start says in one word what brings a link up.
func (c *checked) start(l *model.Link) string {
	switch {
	case l.Start == model.Auto:
		return "auto"
	case l.Start == model.Hotplug:
		return "hotplug"
	case c.started[l.Name]:
		return "needed"
	}
	return "request"
}

// dns returns the name servers and search domains of all sources, in order and without repeats.
func (c *checked) dns() (servers []netip.Addr, search []string) {
	search = slices.Clone(c.DNS.Search)
	var ofLinks []netip.Addr
	inUse := map[netip.Addr]bool{}
	upTo := 2 * len(c.Links) // Each family of a link may have a rank.
	for _, l := range c.Links {
		if l.DNSUpTo > 0 && l.Start == model.Auto {
			upTo = min(upTo, int(l.DNSUpTo))
		}
	}
	for _, l := range c.Links {
		if int(l.DNSRank) > upTo {
			continue
		}
		ofLinks, search = append(ofLinks, l.DNS.Servers...), append(search, l.DNS.Search...)
		for _, server := range l.DNS.Servers {
			inUse[server] = true
		}
	}
	inFileOrder := slices.DeleteFunc(slices.Clone(c.FileServers), func(a netip.Addr) bool { return !inUse[a] })
	return list.Unique(slices.Concat(c.DNS.Servers, inFileOrder, ofLinks)), list.Unique(search)
}

// asOption returns the option that can take the place of an up command, or "". netup can check,
// repair and take back an option, but not a command.
func asOption(l *model.Link, s *model.Stanza, c model.Command) string {
	family := model.IPv4
	if s.Family == "inet6" {
		family = model.IPv6
	}
	if c.Phase != model.PostUp {
		return ""
	}
	return iproute.AsOption(c.Text, l, family)
}

func kindOfLink(l *model.Link) string { return cmp.Or(l.Kind, "device") }

func (c *checked) summary(l *model.Link) []kind.Fact {
	if spec := c.Specs[l.Name]; spec != nil {
		return spec.Summary()
	}
	return nil
}

// ipv6Methods has the word of each method for JSON, and its text for people.
var ipv6Methods = [...]struct{ word, text string }{
	model.IPv6Unasked:   {},
	model.IPv6Auto:      {"auto", "SLAAC"},
	model.IPv6Stateless: {"stateless", "SLAAC, with DNS from DHCPv6"},
	model.IPv6DHCP:      {"dhcp", "DHCPv6"},
	model.IPv6Either:    {"either", "SLAAC, else DHCPv6"},
	model.IPv6LinkLocal: {"link-local", "IPv6 link-local"},
}

func mapList[From, To any](items []From, convert func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = convert(item)
	}
	return result
}
