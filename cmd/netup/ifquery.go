package main

import (
	"cmp"
	"flag"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

var ifqueryCommand = command{
	name: "ifquery", ifupdown: true,
	args:    "[-aclvV] [-o FORMAT] [--state] [-i FILE] [-X PATTERN]... [--allow CLASS]... [--no-loopback] [--no-mappings] [--no-scripts] [--read-environment] [LINK...]",
	summary: "read the interfaces file or the state, as ifupdown does",
	about: `Prints the options of each LINK, one "name: value" a line. It needs no
privilege, and no daemon except for --state and --check.`,
	examples: []example{
		{"ifquery --list --allow=hotplug", "name the allow-hotplug links"},
		{"ifquery --state eth0", "exit 0 if eth0 has been brought up"},
		{"ifquery -a -c -o json", "say of each auto link whether it runs as written, as Proxmox asks"},
	},
	setup: setupIfquery,
}

func setupIfquery(flags *flag.FlagSet) func([]string) error {
	s := selectionFlags(flags, "take all the links; for --list, --state, --check and --format")
	flags.StringVar(&s.file, "interfaces", "", "read `FILE`")
	list := flags.Bool("list", false, "print only names: with no LINK, those that are auto or in --allow's class")
	state := flags.Bool("state", false, "print the links that are up, and exit 1 if a named one is not")
	flags.Bool("no-scripts", false, "run no scripts; ifquery never does")
	shorten(flags, "i", "interfaces")
	check := flags.Bool("check", false, "say whether each link runs as the file has it, and exit 1 if one does not")
	format := flags.String("format", "native", "print as `FORMAT`: native, or ifupdown2's json")
	shorten(flags, "l", "list")
	shorten(flags, "c", "check")
	shorten(flags, "o", "format")
	return func(words []string) error {
		if proceed, err := s.prepare(words, *list || *state); !proceed {
			return err
		}
		asJSON := *format == "json"
		switch {
		case !asJSON && *format != "native":
			return usagef("-o takes native or json; netup takes options only from the file")
		case (*check || asJSON) && (*list || *state):
			return usagef("--check and --format go with neither --list nor --state")
		case *check || asJSON:
			return s.queryAsIfupdown2(words, *check, asJSON)
		case *state:
			return s.queryState(words)
		}
		if s.all && !*list {
			return usagef("--all goes with --list, --state, --check or --format")
		}
		all := s.load(nil)
		// ifupdown knows nothing of a link that is only implied, such as a bridge's port.
		all = slices.DeleteFunc(all, func(i iface) bool { return len(i.stanzas)+len(i.classes) == 0 })
		chosen, ok := s.choose(all, words, "auto")
		var text strings.Builder
		for _, i := range chosen {
			if *list {
				fmt.Fprintln(&text, model.Printable(i.name))
			} else {
				s.describe(&text, i)
			}
		}
		return cmp.Or(show(text.String()), succeedIf(ok && !s.faulty))
	}
}

func (s *selection) describe(text *strings.Builder, i iface) {
	for _, stanza := range i.stanzas {
		if s.verbose {
			s.complain("querying interface %s=%s (%s)", i.name, i.name, stanza.Family)
		}
		for _, o := range queried(stanza) {
			fmt.Fprintln(text, model.Printable(o.Name+": "+o.Value))
		}
	}
}

// queried returns a stanza's lines as ifupdown prints them, which gives a prefix as an address and a netmask.
func queried(stanza *model.Stanza) model.Options {
	lines := model.Options(slices.Clone(stanza.Options))
	for _, c := range stanza.Commands {
		lines = append(lines, model.Option{Name: [...]string{"pre-up", "up", "down", "post-down"}[c.Phase], Value: c.Text, Pos: c.Pos})
	}
	list.Sort(lines, func(a, b model.Option) int { return a.Pos.Line - b.Pos.Line })
	at := slices.IndexFunc(lines, func(o model.Option) bool { return o.Name == "address" })
	if at < 0 {
		return lines
	}
	add := func(name string, value any) {
		if _, set := lines.Last(name); !set {
			lines = append(lines, model.Option{Name: name, Value: fmt.Sprint(value)})
		}
	}
	prefix, err := netip.ParsePrefix(lines[at].Value)
	if err != nil {
		addr, _ := netip.ParseAddr(lines[at].Value)
		mask, _ := lines.Last("netmask")
		bits, err := value.Netmask(mask.Value, 32)
		if prefix = netip.PrefixFrom(addr, bits); err != nil || !strings.Contains(mask.Value, ".") || !prefix.IsValid() {
			return lines
		}
	}
	lines[at].Value = prefix.Addr().String()
	if broadcast := model.DefaultBroadcast(prefix); broadcast.IsValid() {
		add("broadcast", broadcast)
	}
	if prefix.Addr().Is4() {
		add("netmask", model.Netmask(prefix))
	} else {
		add("netmask", prefix.Bits())
	}
	return lines
}

func (s *selection) queryState(words []string) error {
	status, err := fetchStatus()
	if err != nil {
		return err
	}
	names := words
	if len(words) == 0 {
		names = linkNames(status)
	}
	var all []iface
	if len(s.allow) > 0 {
		all, _ = s.choose(s.load(status), nil, "")
	}
	var text strings.Builder
	ok := true
	for _, name := range names {
		switch {
		case s.excludes(name) || len(s.allow) > 0 && !slices.ContainsFunc(all, func(i iface) bool { return i.name == name }):
		case configured(status, name):
			fmt.Fprintln(&text, model.Printable(name+"="+name))
		case len(words) > 0:
			ok = false
		}
	}
	return cmp.Or(show(text.String()), succeedIf(ok))
}

// linkNames returns the daemon's links, each followed by its started aliases.
func linkNames(status *client.Status) (names []string) {
	for _, name := range list.KeysBy(status.Links, render.CompareNames) {
		names = append(append(names, name), status.Links[name].Aliases...)
	}
	return names
}
