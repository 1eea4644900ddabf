package observed

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

func link(index int, name string) kernel.LinkSeen {
	return kernel.LinkSeen{Link: kernel.Link{Index: index, Name: name, Up: true, Carrier: true}}
}

func addr(index int, prefix string) kernel.Addr {
	return kernel.Addr{Index: index, Prefix: netip.MustParsePrefix(prefix)}
}

func gateway(index int, via string, metric uint32) kernel.Route {
	hop := netip.MustParseAddr(via)
	return kernel.Route{Index: index, To: model.FamilyOf(hop).Default(), Via: hop, Metric: metric}
}

func after(events ...kernel.Event) *State {
	s := New(func(int) {})
	for _, ev := range events {
		s.Apply(ev)
	}
	return s
}

func TestRoutesThatVanishWithoutAnEvent(t *testing.T) {
	first, second := addr(2, "192.0.2.5/24"), addr(2, "192.0.2.6/24")
	plain, sourced, v6 := gateway(2, "192.0.2.1", 0), gateway(2, "192.0.2.1", 1), gateway(2, "fe80::1", 1024)
	sourced.Source = first.Prefix.Addr()
	down := link(2, "eth0")
	down.Link.Up = false
	for name, c := range map[string]struct {
		events []kernel.Event
		want   []kernel.Route
	}{
		"another address": {[]kernel.Event{kernel.AddrGone{Addr: second}}, []kernel.Route{plain, sourced, v6}},
		"its source":      {[]kernel.Event{kernel.AddrGone{Addr: first}}, []kernel.Route{plain, v6}},
		"all addresses":   {[]kernel.Event{kernel.AddrGone{Addr: first}, kernel.AddrGone{Addr: second}}, []kernel.Route{v6}},
		"link down":       {[]kernel.Event{down}, nil},
	} {
		s := after(append([]kernel.Event{
			link(2, "eth0"), kernel.AddrSeen{Addr: first}, kernel.AddrSeen{Addr: second},
			kernel.RouteSeen{Route: plain}, kernel.RouteSeen{Route: sourced}, kernel.RouteSeen{Route: v6},
		}, c.events...)...)
		if got := s.Link(2).Routes(); !slices.Equal(got, c.want) {
			t.Errorf("%s: routes are %v, want %v", name, got, c.want)
		}
	}
}

func TestReplaceMovesTheDefaultRoute(t *testing.T) {
	moved := gateway(3, "198.51.100.1", 0)
	s := after(link(2, "eth0"), link(3, "eth1"),
		kernel.RouteSeen{Route: gateway(2, "192.0.2.1", 0)}, kernel.RouteSeen{Route: moved, Replaces: true})
	if got := s.Preferred(model.IPv4); !slices.Equal(got, []kernel.Route{moved}) {
		t.Errorf("preferred routes are %v, want %v", got, moved)
	}
}

func TestDumpAfterLostEvents(t *testing.T) {
	s := after(link(2, "eth0"), link(3, "eth1"), link(4, "eth2"), kernel.AddrSeen{Addr: addr(2, "192.0.2.5/24")})
	kept, removed := s.Link(2), s.Link(4)
	flapped := link(2, "eth1")
	flapped.Link.CarrierChanges = 2
	s.Apply(kernel.Dump{Events: []kernel.Event{flapped, link(3, "eth0")}})

	if s.Named("eth1") != kept || s.Named("eth0") != s.Link(3) {
		t.Error("the swapped names do not lead to their links")
	}
	if !removed.Gone || s.Named("eth2") != nil {
		t.Error("a link that the dump lacks is still there")
	}
	if len(kept.Addrs) != 0 || kept.Losses != 1 {
		t.Errorf("addresses %v and %d losses of carrier, want none and 1", kept.Addrs, kept.Losses)
	}
}
