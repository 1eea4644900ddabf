package keyfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/input/inputtest"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/kinds"
)

var host = input.Host{MachineID: "0123456789abcdef0123456789abcdef", Arguments: []string{"quiet", "site=b"}}

// folder makes the files /k/a, /k/b and so on of a text in which " || " ends a file, and " | " a line.
// "NIC eth0" and "KIND bond bond0" stand for the first three lines of a profile.
func folder(text string) inputtest.Folders {
	files := inputtest.Folders{Texts: map[string]string{}}
	for i, file := range strings.Split(text, " || ") {
		var lines []string
		for _, line := range strings.Split(file, " | ") {
			line = strings.Replace(line, "NIC ", "KIND ethernet ", 1)
			if words := strings.Fields(line); len(words) == 3 && words[0] == "KIND" {
				line = "[connection]\ntype=" + words[1] + "\ninterface-name=" + strings.TrimPrefix(words[2], "-")
			}
			lines = append(lines, line)
		}
		files.Texts[fmt.Sprintf("/k/%c", 'a'+i)] = strings.Join(lines, "\n")
	}
	return files
}

func parse(text string) *model.Config { return Parse(folder(text), []string{"/k"}, host, kinds.All()) }

// example holds, in want, parts that the description must have or, after "!", must lack.
// Each of the problems is a part of one problem, in order.
type example struct {
	name, files string
	want        []string
	problems    []string
}

func run(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) { check(t, parse(e.files), e.want, e.problems) })
	}
}

func check(t *testing.T, c *model.Config, want, problems []string) {
	t.Helper()
	got := describe(c)
	for _, part := range want {
		if part, not := strings.CutPrefix(part, "!"); strings.Contains(got, part) == not {
			t.Errorf("want %q (absent: %t) in\n%s", part, not, got)
		}
	}
	for i, p := range c.Problems {
		if i >= len(problems) || !strings.Contains(p.String(), problems[i]) {
			t.Errorf("problem %d is %s; want %q", i, p, problems)
		}
	}
	if len(c.Problems) < len(problems) {
		t.Errorf("missing problems: %q", problems[len(c.Problems):])
	}
}

func describe(c *model.Config) string {
	var b strings.Builder
	for _, l := range c.Links {
		add := func(present bool, part ...any) {
			if present {
				b.WriteString(" " + fmt.Sprint(part...))
			}
		}
		b.WriteString("<" + l.Name + []string{model.ByMAC: " by-mac", model.FirstFit: " first-fit", model.ByPattern: " pattern", model.EveryNIC: " every"}[l.Select])
		add(l.Broken, "broken")
		add(l.Start == model.OnRequest, "on-request")
		add(l.Kind != "", l.Kind)
		add(l.Lower() != nil, "on", l.Lower())
		for _, s := range l.Settings {
			add(true, s.Key, "=", s.From.Value)
		}
		add(l.MTU != 0, "mtu:", l.MTU)
		add(!l.MAC.IsZero(), "mac:", l.MAC)
		add(l.DHCP4, "dhcp4")
		add(l.IPv6 == model.IPv6Auto, "auto6")
		add(l.IPv6 == model.IPv6DHCP, "dhcp6")
		for _, a := range l.Addresses {
			add(true, a.Prefix, "@", a.Metric)
			add(a.NoSubnet, "no-subnet")
		}
		for _, r := range l.Gateways {
			add(true, "gateway(", r, ")")
		}
		for _, r := range l.Routes {
			add(true, "route(", r, ")")
		}
		for _, r := range l.Rules {
			add(true, "rule(", r, ")")
		}
		for _, s := range l.Sysctls {
			add(true, s.Key, ":", s.Value)
		}
		add(l.Leases[model.IPv4].Ignored() != nil, "ignores", l.Leases[model.IPv4].Ignored())
		add(l.DNSUpTo != 0, "dns-up-to:", l.DNSUpTo)
		add(l.EitherFamily, "either")
		add(l.Unawaited[model.IPv4], "unawaited4")
		add(l.Unawaited[model.IPv6], "unawaited6")
		add(l.FamilyGrace != 0, "grace:", l.FamilyGrace)
		for _, m := range l.Match.Conditions {
			add(m.Not, "not")
			add(true, m.Trait.String(), m.Patterns)
		}
		b.WriteString(">")
	}
	return b.String() + fmt.Sprint(" dns", c.FileServers)
}

type parts = []string
