package networkd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/input/inputtest"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/kinds"
)

// foldersOf reads "-- PATH --" lines, each with a file's text below it. A path without a leading slash is in /etc/systemd/network.
func foldersOf(text string) inputtest.Folders {
	files := inputtest.Folders{Texts: map[string]string{}, Modes: map[string]input.Access{}}
	for part := range strings.SplitSeq("\n"+text, "\n-- ") {
		if name, body, found := strings.Cut(part, " --"); found {
			if !strings.HasPrefix(name, "/") {
				name = Dirs[0] + "/" + name
			}
			files.Texts[name], files.Modes[name] = strings.TrimPrefix(body, "\n"), input.Access{Mode: 0o644}
		}
	}
	return files
}

var testHost = input.Host{Name: "node1", Arguments: []string{"quiet", "oem=metal"}, Virtualization: func() string { return "kvm" }}

// parse takes a | for the end of a line.
func parse(text string, host input.Host) *model.Config {
	return Parse(foldersOf(strings.ReplaceAll(text, "|", "\n")), nil, host, kinds.All())
}

// describe returns a line for each link and each problem.
func describe(c *model.Config) (lines []string) {
	for _, l := range c.Links {
		lines = append(lines, describeLink(l))
	}
	for _, p := range c.Problems {
		lines = append(lines, strings.TrimPrefix(p.String(), Dirs[0]+"/"))
	}
	return lines
}

func describeLink(l *model.Link) string {
	parts := []string{l.Name + ":"}
	add := func(present bool, format string, args ...any) {
		if present {
			parts = append(parts, fmt.Sprintf(format, args...)+";")
		}
	}
	add(true, "%s", [...]string{"by name", "by MAC", "first fit", "by pattern", "every NIC", "unmanaged"}[l.Select])
	add(l.Match.Conditions != nil, "if %v", l.Match.Conditions)
	add(l.Kind != "", "%s", l.Kind)
	add(len(l.Lower()) > 0, "on %v", l.Lower())
	add(l.Peer != "", "peer %s", l.Peer)
	add(l.Broken, "broken")
	add(l.KeepDown, "down")
	add(l.Start != model.Auto, "manual")
	add(l.Need != model.NeedByRule, "%s", [...]string{"", "optional", "required"}[l.Need])
	add(l.MTU != 0, "mtu %d", l.MTU)
	add(!l.MAC.IsZero(), "mac %s", l.MAC)
	for _, s := range l.Settings {
		add(true, "%s=%s", s.Key, s.From.Value)
		add(s.Faults != nil, "fault %v", s.Faults)
	}
	for _, a := range l.Addresses {
		add(true, "%s", a.Prefix)
		add(a.Peer.IsValid(), "peer %s", a.Peer)
		add(a.Broadcast != model.DefaultBroadcast(a.Prefix), "broadcast %s", a.Broadcast)
		add(a.Label != "" || a.Scope != 0 || a.Metric != 0, "label %q scope %d metric %d", a.Label, a.Scope, a.Metric)
		add(a.NoDAD || a.NoSubnet || a.Preferred != nil, "nodad %t nosubnet %t deprecated %t", a.NoDAD, a.NoSubnet, a.Preferred != nil)
	}
	add(l.Gateways != nil, "gateways %v", l.Gateways)
	add(l.Routes != nil, "routes %v", l.Routes)
	add(l.LeaseRoutes != nil, "by lease %v", l.LeaseRoutes)
	add(l.Rules != nil, "rules %v", l.Rules)
	add(!l.DNS.Empty(), "dns %v", l.DNS)
	add(l.DHCP4, "dhcp4 ignores %v", l.Leases[model.IPv4].Ignored())
	add(l.IPv6 != model.IPv6Unasked, "%s ignores %v", [...]string{"", "auto6", "stateless6", "dhcp6", "either6"}[l.IPv6], l.Leases[model.IPv6].Ignored())
	add(l.EitherFamily, "either family")
	for _, f := range model.Families {
		add(l.Unawaited[f], "%s unawaited", f)
		add(l.Leases[f].Table != 0, "%s table %d", f, l.Leases[f].Table)
		id := l.DHCP().Identity[f]
		add(id != model.Identity{}, "%s id %x mac %t iaid %d yields %t", f, id.DUID, id.WithMAC, id.IAID, id.Yields)
	}
	if l.DHCP().Metric != nil {
		add(true, "lease metric %d", *l.DHCP().Metric)
	}
	add(l.DHCP().Hostname != "" || l.DHCP().NoHostname, "sends %q", l.DHCP().Hostname)
	for _, s := range l.Sysctls {
		add(true, "%s=%s", s.Key, s.Value)
	}
	return strings.Join(parts, " ")
}

// example has a line of want for each line of describe. Each is a run of pieces between "...", which must come in that order.
// A piece after "NOT " must not occur.
type example struct {
	files string
	want  []string
}

func check(t *testing.T, host input.Host, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		got := describe(parse(e.files, host))
		ok := len(got) == len(e.want)
		for i := 0; ok && i < len(got); i++ {
			rest := got[i]
			for piece := range strings.SplitSeq(e.want[i], "...") {
				if absent, negated := strings.CutPrefix(piece, "NOT "); negated {
					ok = ok && !strings.Contains(got[i], absent)
				} else if ok {
					_, rest, ok = strings.Cut(rest, piece)
				}
			}
		}
		if !ok {
			t.Errorf("%s: got\n\t%s\nwant\n\t%s", name, strings.Join(got, "\n\t"), strings.Join(e.want, "\n\t"))
		}
	}
}

func want(lines ...string) []string { return lines }

// eth0 begins a file for that link. Its next line is the fourth, under [Network].
const eth0 = "-- a.network --|[Match]|Name=eth0|[Network]|"

func netdevFile(name, kind string) string {
	return "|-- " + name + ".netdev --|[NetDev]|Name=" + name + "|Kind=" + kind + "|"
}

func networkFile(file, match string) string {
	return "|-- " + file + ".network --|[Match]|" + match + "|[Network]|"
}
