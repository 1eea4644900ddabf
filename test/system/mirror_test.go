package system

import (
	"maps"
	"net/netip"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/linux/rtnl"
	"github.com/netup/netup/test/internal/lab"
)

// mirror is a host's state as its events tell it.
type mirror struct {
	*lab.Host
	t      *testing.T
	conn   *rtnl.Conn
	dumps  int
	links  map[int]kernel.Link
	vlans  map[int][]kernel.VLANRange
	addrs  map[netip.Prefix]kernel.Addr
	routes map[kernel.Route]bool
	rules  map[kernel.Rule]bool
	// reroutes counts RoutingChanged, and neighbours lists NeighbourChanged.
	reroutes   int
	neighbours []netip.Addr
}

func newMirror(t *testing.T, h *lab.Host) *mirror {
	t.Helper()
	m := &mirror{Host: h, t: t}
	must(t, h.Do(func() (err error) {
		m.conn, err = rtnl.Open()
		return err
	}))
	t.Cleanup(m.conn.Close)
	m.poll()
	if m.dumps != 1 {
		t.Fatalf("the first Poll gave %d dumps", m.dumps)
	}
	return m
}

// cabled returns a host whose eth0 is cabled to its own link "peer". Both are up.
func cabled(t *testing.T) (m *mirror, eth0 int) {
	t.Helper()
	t.Parallel()
	m = newMirror(t, lab.NewHost(t, "host"))
	m.sh("ip link add eth0 type veth peer name peer; ip link set peer up")
	eth0 = m.link("eth0").Index
	m.apply(kernel.SetUp{Index: eth0, Up: true})
	return m, eth0
}

func (m *mirror) sh(script string) {
	m.t.Helper()
	m.Sh(script)
	m.poll()
}

func (m *mirror) try(change kernel.Change) error {
	defer m.poll()
	return m.Do(func() error { return m.conn.Apply(change) })
}

// apply polls exactly once after each change.
func (m *mirror) apply(changes ...kernel.Change) {
	m.t.Helper()
	for _, change := range changes {
		if err := m.try(change); err != nil {
			m.t.Fatalf("%v: %v", change, err)
		}
	}
}

// await polls only when Ready fires.
func (m *mirror) await(what string, holds func() bool) {
	m.t.Helper()
	for !holds() {
		receive(m.t, what, m.conn.Ready())
		m.poll()
	}
}

// expectHeld compares routes or rules with want, both as the events tell them and as a fresh dump does.
// It leaves out the kernel's own.
func expectHeld[T comparable](m *mirror, want []T, held func(*mirror) map[T]bool, protocol func(T) kernel.Protocol) {
	m.t.Helper()
	set := map[T]bool{}
	for _, item := range want {
		set[item] = true
	}
	told, dumped := maps.Clone(held(m)), held(newMirror(m.t, m.Host))
	for _, items := range []map[T]bool{told, dumped} {
		maps.DeleteFunc(items, func(item T, _ bool) bool { return protocol(item) == kernel.ProtocolKernel })
	}
	if !maps.Equal(told, set) || !maps.Equal(dumped, set) {
		m.t.Fatalf("events give %v and a dump %v, want %v", told, dumped, want)
	}
}

func (m *mirror) link(name string) kernel.Link {
	for _, link := range m.links {
		if link.Name == name {
			return link
		}
	}
	return kernel.Link{}
}

func (m *mirror) poll() { m.take(m.conn.Poll()) }

func (m *mirror) take(events []kernel.Event) {
	for _, e := range events {
		switch e := e.(type) {
		case kernel.Dump:
			m.dumps++
			m.links, m.vlans = map[int]kernel.Link{}, map[int][]kernel.VLANRange{}
			m.addrs, m.routes = map[netip.Prefix]kernel.Addr{}, map[kernel.Route]bool{}
			m.rules = map[kernel.Rule]bool{}
			m.take(e.Events)
		case kernel.LinkSeen:
			m.links[e.Link.Index] = e.Link
		case kernel.LinkGone:
			delete(m.links, e.Index)
		case kernel.VLANsSeen:
			m.vlans[e.Index] = e.VLANs
		case kernel.AddrSeen:
			m.addrs[e.Addr.Prefix] = e.Addr
		case kernel.AddrGone:
			delete(m.addrs, e.Addr.Prefix)
		case kernel.RouteSeen:
			maps.DeleteFunc(m.routes, func(r kernel.Route, _ bool) bool {
				return e.Replaces && r.Table == e.Route.Table && r.To == e.Route.To && r.Metric == e.Route.Metric
			})
			m.routes[e.Route] = true
		case kernel.RouteGone:
			delete(m.routes, e.Route)
		case kernel.RuleSeen:
			m.rules[e.Rule] = true
		case kernel.RuleGone:
			delete(m.rules, e.Rule)
		case kernel.RoutingChanged:
			m.reroutes++
		case kernel.NeighbourChanged:
			m.neighbours = append(m.neighbours, e.Addr)
		}
	}
}
