package system

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/test/internal/lab"
)

// withoutGarbageCollection returns a host whose kernel never announces that a route has expired.
func withoutGarbageCollection(t *testing.T) *lab.Host {
	t.Helper()
	t.Parallel()
	h := lab.NewHost(t, "host")
	h.Sysctl("net/ipv6/route/gc_interval", "3600")
	return h
}

func TestARouteThatExpiresIsGone(t *testing.T) {
	m := newMirror(t, withoutGarbageCollection(t))
	m.sh("ip link add eth0 type veth peer name peer; ip link set peer up; ip link set eth0 up")
	brief := kernel.Route{Index: m.link("eth0").Index, To: model.IPv6.Default(), Via: ip("fe80::1"), Metric: 1, Protocol: kernel.ProtocolDetour}
	renewed := brief
	renewed.Metric = 2
	m.apply(kernel.AddRoute{Route: renewed, Lifetime: time.Second}, kernel.AddRoute{Route: renewed, Lifetime: time.Hour})
	for range 2 { // The second time, the kernel revives the expired entry.
		if m.apply(kernel.AddRoute{Route: brief, Lifetime: 1500 * time.Millisecond}); !m.routes[brief] {
			t.Fatalf("the routes are %v", m.routes)
		}
		m.await("the expiry", func() bool { return !m.routes[brief] })
		m.expectRoutes(renewed)
		if got := m.paths(lab.Server6.Addr()); !strings.Contains(got, "metric 2") {
			t.Errorf("the path is %s", got)
		}
	}
	if err := m.try(kernel.AddRoute{Route: kernel.Route{Index: brief.Index, To: model.IPv4.Default()}, Lifetime: time.Hour}); err == nil {
		t.Error("an IPv4 route took a lifetime")
	}
}

func TestAdvertisedRoutesAndAddresses(t *testing.T) {
	m, network := newMirror(t, withoutGarbageCollection(t)), lab.NewNetwork(t, lab.SubnetA)
	network.Plug(m.Host, "eth0")
	m.Sysctl("net/ipv6/conf/eth0/use_tempaddr", "2")
	m.sh("ip link set eth0 up; ip address add 2001:db8:a::10/64 dev eth0 valid_lft 999 preferred_lft 999")
	advertise := func(lifetime string) *lab.Process {
		return network.Radvd("AdvSendAdvert on; MinRtrAdvInterval 3; MaxRtrAdvInterval 4; AdvDefaultLifetime " + lifetime + "; prefix 2001:db8:a::/64 {};")
	}

	router := advertise("9000")
	m.await("the route and two addresses", func() bool { return m.hasDefault() && len(m.Addresses("eth0")) == 3 })
	for p, a := range newMirror(t, m.Host).addrs {
		if want := p.Addr().IsGlobalUnicast() && p != prefix("2001:db8:a::10/64"); a.Autoconfigured != want {
			t.Errorf("got %+v", a)
		}
	}

	// The kernel announces neither that the lifetime is cut, nor that it ends, nor that the router is back.
	router.Kill()
	router = advertise("4")
	lab.Eventually(t, "the short lifetime", func() bool { return strings.Contains(m.Sh("ip -6 route show default"), "expires 3sec") })
	router.Kill()
	m.await("the expiry", func() bool { return !m.hasDefault() })
	if got := m.paths(lab.Server6.Addr()); got != "no route" {
		t.Errorf("the path is %s", got)
	}
	advertise("9000")
	m.await("the route's return", m.hasDefault)
}

func (m *mirror) hasDefault() bool {
	for r := range m.routes {
		if r.To.Bits() == 0 {
			return true
		}
	}
	return false
}
