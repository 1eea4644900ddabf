package tunnel

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting/settingtest"
)

const (
	ends4 = "|tunnel-local 192.0.2.1|tunnel-remote 192.0.2.2"
	ends6 = "|tunnel-local 2001:db8::1|tunnel-remote 2001:db8::2"
)

func read(text string) (kind.Spec, []model.Problem) {
	for i := range drivers {
		d := &drivers[i]
		if shape, ok := d.Recognise("tun0", settingtest.Options(text)); ok {
			return d.Resolve(&model.Link{Name: "tun0", Parent: shape.Parent.Value, Settings: append(shape.Implied, settingtest.Settings(d, text)...)}, kind.Neighbours{})
		}
	}
	return nil, nil
}

func TestResolve(t *testing.T) {
	// want is the kind, and the MTU that Linux gives the tunnel on Ethernet.
	for _, c := range []struct{ text, want, problem string }{
		{"tunnel-mode gre" + ends4, "gre 1476", ""},
		{"mode GRE|local 192.0.2.1/24|endpoint 192.0.2.2|key 1.2.3.4", "gre 1472", ""},
		{"gre-local 192.0.2.1|gre-ttl 255|gre-flags nopmtudisc ignore-df csum oseq", "gre 1468", ""},
		{"gre-mode ip6gre|gre-remote 2001:db8::2|gre-dev eth0", "ip6gre 1448", ""},
		{"gre-mode ip6gre|gre-remote 2001:db8::2", "", "sends nothing over IPv6"},
		{"tunnel-mode gretap" + ends4, "gretap 1462", ""},
		{"tunnel-mode ip6gretap" + ends6, "ip6gretap 1434", ""},
		{"tunnel-mode ipip|tunnel-encap fou|tunnel-encap-dport 5555" + ends4, "ipip 1472", ""},
		{"use v4tunnel|endpoint 192.0.2.2|local any", "sit 1480", ""},
		{"tunnel-mode ipip6|encaplimit none" + ends6, "ip6tnl 1460", ""},
		{"tunnel-mode ipip|tunnel-key 5" + ends4, "ipip 1480", "no effect on a tunnel of the kind ipip"},
		{"tunnel-mode ipip|tunnel-okey 6" + ends4, "ipip 1480", "no effect on a tunnel of the kind ipip"},
		{"tunnel-mode sit|ttl 64|tunnel-pmtudisc no" + ends4, "sit 1480", "with a fixed TTL"},
		{"tunnel-mode gre|tunnel-ignore-df yes|tunnel-pmtudisc yes" + ends4, "gre 1476", "with path MTU discovery"},
		{"tunnel-mode gre|tunnel-ttl 256" + ends4, "gre 1476", `nor "inherit"`},
		{"mode managed", "", ""},
		{"tunnel-mode vti" + ends4, "", ""},
		{"tunnel-mode gree" + ends4, "", `did you mean "gre"`},
		{ends4, "", "tunnel-mode: the tunnel has none"},
		{"tunnel-mode gre|endpoint peer.example.com", "", "not looked up"},
		{"tunnel-mode gre", "", "neither end"},
		{"tunnel-mode gre" + ends6, "", "not an IPv4 address"},
		{"tunnel-mode gre|tunnel-key x" + ends4, "", "four numbers with dots"},
		{"tunnel-mode ipip|endpoint 233.252.0.1", "", "multicast"},
		{"tunnel-mode ip6gre|endpoint fe80::1", "", "tunnel-dev"},
		{"tunnel-mode gre|local 192.0.2.1|endpoint 192.0.2.1", "", "the local end too"},
		{"tunnel-mode gre|tunnel-encap gue" + ends4, "", "tunnel-encap-dport"},
	} {
		s, problems := read(c.text)
		// tunnel-key is two settings, and each gives the same warning. A plan lists it once.
		problems = slices.CompactFunc(problems, func(a, b model.Problem) bool { return a.String() == b.String() })
		settingtest.WantProblem(t, c.text, problems, c.problem)
		got := ""
		if s != nil {
			got = fmt.Sprint(s.Create(0).Kind, " ", 1500-s.Traits().Overhead)
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestAnIPv6TunnelTakesItsLocalEndFromItsParent(t *testing.T) {
	if s, _ := read("tunnel-mode ip6ip6|tunnel-remote 2001:db8::2|tunnel-dev eth0"); s.Traits().SourceFrom != "eth0" {
		t.Errorf("%+v", s.Traits())
	}
}

func TestReload(t *testing.T) {
	const gre, ip6, remade = "tunnel-mode gre" + ends4, "tunnel-mode ip6ip6" + ends6, "made again"
	for _, c := range []struct{ before, file, want string }{
		{gre, gre + "|ttl inherit|tunnel-pmtudisc yes", ""},
		{gre, gre + "|ttl 64|tos 0x10", "set ttl 64, tos 0x10"},
		{gre + "|ttl 64", gre, "set tunnel-ttl inherit"},
		{gre, gre + "|key 0", remade},
		{gre + "|key 1", gre + "|key 0.0.0.1", ""},
		{gre, gre + "|endpoint 192.0.2.3", remade},
		{gre, gre + "|tunnel-ocsum yes", remade},
		{ip6, ip6 + "|ttl 64|encaplimit 4", ""},
		{ip6, ip6 + "|encaplimit none", "set encaplimit none"},
		{ip6, ip6 + "|tunnel-mode any", remade},
	} {
		before, _ := read(c.before)
		s, _ := read(c.file)
		view, got := kind.View{Self: kind.Port{Link: &kernel.Link{Data: before.Create(2).Data}}, Previous: before}, remade
		if s.Fits(view, 2) {
			got = settingtest.Steps(s.Tune(view))
		}
		if got != c.want || s.Fits(view, 3) {
			t.Errorf("%q after %q: got %q, want %q, and another parent not to fit", c.file, c.before, got, c.want)
		}
	}
}

func TestTheLocalEndFollowsALink(t *testing.T) {
	s, _ := read("tunnel-mode gre|tunnel-remote 192.0.2.2|tunnel-local-dev eth0")
	made := s.Create(2)
	view := kind.View{Self: kind.Port{Link: &kernel.Link{Data: made.Data}}}
	if made.Parent != 0 || s.Carries(view).Code == "" || s.Tune(view) != nil {
		t.Errorf("with no address it is bound to %d, or carries traffic, or changes", made.Parent)
	}
	for _, addr := range []string{"198.51.100.1", "198.51.100.2"} {
		view.Sources = []kernel.Addr{{Prefix: netip.MustParsePrefix("2001:db8::1/64"), Valid: 9}, {Prefix: netip.MustParsePrefix(addr + "/24"), Valid: 1}}
		steps := s.Tune(view)
		if got := settingtest.Steps(steps); got != "set the local end "+addr {
			t.Fatalf("with %s: %q", addr, got)
		}
		view.Self.Data = steps[0].Changes[0].(kernel.SetData).Data
		if !s.Fits(view, 2) || s.Tune(view) != nil || s.Carries(view).Code != "" {
			t.Errorf("with %s it does not come to rest", addr)
		}
	}
}
