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

func TestARouteInAnotherTableIsKeptApart(t *testing.T) {
	main, other := gateway(2, "192.0.2.1", 0), gateway(2, "192.0.2.1", 0)
	other.Table = 100
	for name, c := range map[string]struct {
		event             kernel.Event
		routes, preferred []kernel.Route
	}{
		"it replaces none in main": {kernel.RouteSeen{Route: other, Replaces: true}, []kernel.Route{main, other}, []kernel.Route{main}},
		"it goes alone":            {kernel.RouteGone{Route: other}, []kernel.Route{main}, []kernel.Route{main}},
		"it is not preferred":      {kernel.RouteGone{Route: main}, []kernel.Route{other}, nil},
	} {
		s := after(link(2, "eth0"), kernel.RouteSeen{Route: other}, kernel.RouteSeen{Route: main}, c.event)
		if routes, preferred := s.Link(2).Routes(), s.Preferred(model.IPv4); !slices.Equal(routes, c.routes) || !slices.Equal(preferred, c.preferred) {
			t.Errorf("%s: routes are %v and preferred %v, want %v and %v", name, routes, preferred, c.routes, c.preferred)
		}
	}
}

func route(index int, to string, protocol kernel.Protocol) kernel.Route {
	return kernel.Route{Index: index, To: netip.MustParsePrefix(to), Protocol: protocol}
}

func TestSharedSubnets(t *testing.T) {
	subnet, own := route(3, "192.0.2.0/24", kernel.ProtocolKernel), addr(3, "192.0.2.6/24")
	both := func() *State {
		return after(link(2, "eth0"), link(3, "eth1"), kernel.AddrSeen{Addr: own},
			kernel.RouteSeen{Route: route(2, "192.0.2.0/24", kernel.ProtocolKernel)}, kernel.RouteSeen{Route: subnet},
			kernel.RouteSeen{Route: route(2, "fe80::/64", kernel.ProtocolKernel)}, kernel.RouteSeen{Route: route(3, "fe80::/64", kernel.ProtocolKernel)})
	}
	for name, c := range map[string]struct {
		event  kernel.Event
		links  []int
		shared []netip.Prefix
	}{
		"a dump":            {both().Dump(), []int{2, 3}, []netip.Prefix{subnet.To}},
		"the route goes":    {kernel.RouteGone{Route: subnet}, []int{2}, nil},
		"the address goes":  {kernel.AddrGone{Addr: own}, []int{2}, nil},
		"the link is down":  {kernel.LinkSeen{Link: kernel.Link{Index: 3, Name: "eth1"}}, []int{2}, nil},
		"the link has gone": {kernel.LinkGone{Index: 3}, []int{2}, nil},
	} {
		s := both()
		s.Apply(c.event)
		if links, shared := s.OnSubnet(subnet.To), s.SharedSubnets(); !slices.Equal(links, c.links) || !slices.Equal(shared, c.shared) {
			t.Errorf("%s: links are %v and shared subnets %v, want %v and %v", name, links, shared, c.links, c.shared)
		}
	}
}

func TestDetoursAreKeptApart(t *testing.T) {
	own, half, v6 := addr(2, "192.0.2.5/24"), route(2, "192.0.2.0/25", kernel.ProtocolDetour), route(2, "::/0", kernel.ProtocolDetour)
	detoured := func() *State {
		return after(link(2, "eth0"), kernel.AddrSeen{Addr: own}, kernel.RouteSeen{Route: half}, kernel.RouteSeen{Route: v6})
	}
	for name, c := range map[string]struct {
		event kernel.Event
		want  []kernel.Route
	}{
		"a dump":                     {detoured().Dump(), []kernel.Route{half, v6}},
		"a renewal":                  {kernel.RouteSeen{Route: v6}, []kernel.Route{half, v6}},
		"one expires":                {kernel.RouteGone{Route: v6}, []kernel.Route{half}},
		"the last IPv4 address goes": {kernel.AddrGone{Addr: own}, []kernel.Route{v6}},
		"the link is down":           {kernel.LinkSeen{Link: kernel.Link{Index: 2, Name: "eth0"}}, nil},
	} {
		s := detoured()
		s.Apply(c.event)
		if l := s.Link(2); !slices.Equal(l.Detours, c.want) || len(l.Routes()) > 0 {
			t.Errorf("%s: detours are %v and routes %v, want %v and none", name, l.Detours, l.Routes(), c.want)
		}
	}
}
