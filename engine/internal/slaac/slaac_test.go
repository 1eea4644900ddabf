package slaac_test

import (
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/slaac"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/wire"
)

var (
	prefix, otherPrefix = netip.MustParsePrefix("2001:db8:1::/64"), netip.MustParsePrefix("2001:db8:2::/64")
	router, otherRouter = netip.MustParseAddr("fe80::1"), netip.MustParseAddr("fe80::2")
)

const (
	removesAddress = "remove address 2001:db8:1::5/64 (interrupts)"
	removesPrefix  = removesAddress + "; remove route 2001:db8:1::/64 (interrupts)"
	removesRouter  = "remove route default via fe80::1"
)

func via(router netip.Addr) kernel.RouteSeen {
	return kernel.RouteSeen{Route: kernel.Route{Index: 2, To: model.IPv6.Default(), Via: router, Protocol: kernel.ProtocolRA}}
}

// autoconfigured returns a kernel whose link 2 has an address, a prefix and a default route from router.
func autoconfigured() *observed.State {
	seen := parttest.Seen(parttest.NIC(2, "eth0"))
	for _, addr := range []string{"fe80::5/64", "2001:db8:1::5/64"} {
		seen.Apply(kernel.AddrSeen{Addr: kernel.Addr{Index: 2, Prefix: netip.MustParsePrefix(addr), Autoconfigured: true}})
	}
	seen.Apply(kernel.RouteSeen{Route: kernel.Route{Index: 2, To: prefix, Protocol: kernel.ProtocolKernel}})
	seen.Apply(via(router))
	return seen
}

func replugged() (*slaac.State, *observed.State) {
	s, seen := new(slaac.State), autoconfigured()
	s.CarrierLost(seen.Link(2))
	return s, seen
}

func hops(list ...part.Hop) part.Hops { return part.Hops{Carrying: true, Resolves: true, List: list} }

func TestAnAdvertisementSettlesTheDoubt(t *testing.T) {
	for name, c := range map[string]struct {
		prefixes []netip.Prefix
		static   bool
		want     string
		waits    bool
	}{
		"the same network":                 {prefixes: []netip.Prefix{otherPrefix, prefix}},
		"another network":                  {prefixes: []netip.Prefix{otherPrefix}, want: removesPrefix},
		"a static address needs the route": {prefixes: []netip.Prefix{otherPrefix}, static: true, want: removesAddress},
		"no prefix says nothing":           {waits: true},
	} {
		s, seen := replugged()
		if c.static {
			seen.Apply(kernel.AddrSeen{Addr: kernel.Addr{Index: 2, Prefix: netip.MustParsePrefix("2001:db8:1::6/64")}})
		}
		parttest.Equal(t, name, parttest.Steps(s.Advertised(parttest.Now, seen.Link(2), wire.RouterAdvert{Prefixes: c.prefixes})), c.want)
		parttest.Equal(t, name+": waits", !s.Doubt(parttest.Now, seen.Link(2), hops(part.Hop{Addr: router, Alive: true})).Wait.None(), c.waits)
	}
}

func TestARouterHas4SecondsFromItsAnswer(t *testing.T) {
	s, seen := replugged()
	l, alive, answeredAt := seen.Link(2), hops(part.Hop{Addr: router, Alive: true}), parttest.Now.Add(time.Minute)
	s.Doubt(parttest.Now, l, hops())
	r := s.Doubt(answeredAt, l, alive)
	parttest.Equal(t, "wait", r.Wait.Code, reason.ConfirmingLease)
	parttest.Equal(t, "patience", r.Wake.Sub(answeredAt), 4*time.Second)
	parttest.Equal(t, "listens meanwhile", s.Listen(answeredAt), wire.ListenRouters)
	parttest.Equal(t, "afterwards", s.Doubt(r.Wake, l, alive), part.Result{})
	parttest.Equal(t, "listens afterwards", s.Listen(r.Wake), 0)
}

func TestDropSilentRouters(t *testing.T) {
	for name, c := range map[string]struct {
		old, other part.Hop
		want       string
	}{
		"dead, and another answers": {part.Hop{Dead: true}, part.Hop{Alive: true}, removesPrefix + "; " + removesRouter},
		"it may still answer":       {part.Hop{}, part.Hop{Alive: true}, ""},
		"both answer":               {part.Hop{Alive: true}, part.Hop{Alive: true}, ""},
		"none answers":              {part.Hop{Dead: true}, part.Hop{Dead: true}, ""},
	} {
		s, seen := replugged()
		seen.Apply(via(otherRouter))
		c.old.Addr, c.other.Addr = router, otherRouter
		parttest.Equal(t, name, parttest.Steps(s.DropSilentRouters(seen.Link(2), hops(c.old, c.other))), c.want)
	}
}

func TestUnlearn(t *testing.T) {
	auto := model.Link{IPv6: model.IPv6Auto}
	off := func(key string) model.Link {
		return model.Link{Sysctls: []model.Sysctl{{Family: model.IPv6, Key: key, Value: "0"}}}
	}
	for name, c := range map[string]struct {
		before, now model.Link
		member      bool
		want        string
	}{
		"still asked for":           {auto, auto, false, ""},
		"it has become a member":    {auto, model.Link{}, true, removesPrefix + "; " + removesRouter},
		"autoconf is turned off":    {auto, off("autoconf"), false, removesPrefix},
		"accept_ra is turned off":   {auto, off("accept_ra"), false, removesPrefix + "; " + removesRouter + " (interrupts)"},
		"netup never asked for any": {model.Link{}, off("accept_ra"), false, ""},
	} {
		var s slaac.State
		s.Adopt(&c.before)
		parttest.Equal(t, name, parttest.Steps(s.Unlearn(autoconfigured().Link(2), &c.now, c.member)), c.want)
	}
}
