package sim

import (
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

const (
	defaultMTU = 1500
	// nicMaxMTU is the limit of a NIC, and maxMTU that of any other link.
	nicMaxMTU, maxMTU = 9216, 65535
)

// link is a link of the model kernel.
type link struct {
	kernel.Link
	// shown is what the last event said of it.
	shown kernel.Link
	nic   *nic
	// foreign marks what another program made. named is set once udev has finished.
	foreign, named, gone bool

	options map[uint16]string
	sysctls map[model.Sysctl]string
	// ownMAC and ownMTU are set once the value no longer follows other links.
	ownMAC, ownMTU bool
	hadPort        bool
	membership     membership
	addrs          []*addr
	// localMACs are those that a bridge has been told to take as its own.
	localMACs  []model.MAC
	session    *session
	neighbours map[netip.Addr]*neighbour
	// watched are the neighbours that the daemon has asked about.
	watched []netip.Addr

	listen     wire.Listen
	wantsNoise bool
	// answered holds when a neighbour's answer last reached netup, since carrier came.
	answered map[netip.Addr]clock.Instant
	// fetchedBy holds the next hops that have carried a connection since then.
	fetchedBy []netip.Addr
}

// membership is the state of a link in its master.
type membership struct {
	// since is when both could first talk, or zero.
	since clock.Instant
	// passes is set while frames get through, and settled once that will last.
	passes, settled bool
	active          bool
	// shown is the part of PortData that has an event.
	shown, state int
	// mac and mtu are what a bond member gets back when it leaves.
	mac model.MAC
	mtu int
}

// linux is a model of the kernel, with the habits that netup has to cope with.
type linux struct {
	*agenda
	links     []*link
	routes    []*route
	rules     []rule
	lastIndex int
	lastMAC   int
	// strayBond makes the first bond load the module, which creates a bond0 of its own.
	strayBond bool
	far       farEnd

	events []kernel.Event
	// rerouted is set while a RoutingChanged is due.
	rerouted bool
	// changes counts all that may alter the way of a packet.
	changes int
	// overflowed is set while only a dump can tell the state.
	overflowed bool
	// settled is called after every change, and solicit when the kernel itself asks for a router.
	settled func()
	solicit func(*link)
}

func newLinux(a *agenda) *linux {
	k := &linux{agenda: a, overflowed: true, rules: defaultRules()}
	lo := k.add(kernel.Link{Name: model.Loopback, Loopback: true, MTU: 65536})
	lo.Ethernet, lo.MAC = false, model.MAC{}
	return k
}

func (k *linux) randomMAC() model.MAC {
	k.lastMAC++
	return model.MAC{0x06, byte(k.lastMAC * 101), 0, 0, byte(k.lastMAC >> 8), byte(k.lastMAC)}
}

func (k *linux) add(l kernel.Link) *link {
	k.lastIndex++
	l.Index, l.Ethernet, l.IPv6 = k.lastIndex, true, true
	if l.MTU == 0 {
		l.MTU = defaultMTU
	}
	if l.MAC.IsZero() {
		l.MAC = k.randomMAC()
	}
	added := &link{Link: l, named: true}
	k.links = append(k.links, added)
	return added
}

func (k *linux) find(match func(*link) bool) *link {
	if i := slices.IndexFunc(k.links, match); i >= 0 {
		return k.links[i]
	}
	return nil
}

func (k *linux) byIndex(index int) *link {
	return k.find(func(l *link) bool { return l.Index == index })
}
func (k *linux) byName(name string) *link {
	return k.find(func(l *link) bool { return l.Name == name })
}

func (k *linux) filter(match func(*link) bool) (list []*link) {
	for _, l := range k.links {
		if match(l) {
			list = append(list, l)
		}
	}
	return list
}

func (k *linux) members(of *link) []*link {
	return k.filter(func(l *link) bool { return l.Master == of.Index })
}
func (k *linux) vlans(on *link) []*link {
	return k.filter(func(l *link) bool { return l.Parent == on.Index })
}

// remove takes a link away, with its VLANs. Its members are released.
func (k *linux) remove(l *link) {
	for _, v := range k.vlans(l) {
		k.remove(v)
	}
	k.setUp(l, false)
	for _, m := range k.members(l) {
		k.release(m)
	}
	k.release(l)
	k.show(l)
	for _, a := range slices.Clone(l.addrs) {
		k.dropAddr(l, a)
	}
	k.dropMultipaths(l)
	l.gone = true
	k.links = slices.DeleteFunc(k.links, func(other *link) bool { return other == l })
	k.emit(kernel.LinkGone{Index: l.Index})
	if peer := k.byIndex(l.Peer); peer != nil {
		k.remove(peer)
	}
}

func (k *linux) emit(e kernel.Event) {
	if k.changes++; !k.overflowed {
		k.events = append(k.events, e)
	}
}

func (k *linux) pending() bool { return k.overflowed || k.rerouted || len(k.events) > 0 }

func (k *linux) poll() []kernel.Event {
	events := k.events
	if k.rerouted {
		events, k.rerouted = append(events, kernel.RoutingChanged{}), false
	}
	if k.events = nil; !k.overflowed {
		return events
	}
	k.overflowed = false
	var dump kernel.Dump
	for _, l := range k.links {
		k.readWireGuard(l)
		dump.Events = append(dump.Events, kernel.LinkSeen{Link: l.Link})
	}
	for _, l := range k.links {
		for _, a := range l.addrs {
			dump.Events = append(dump.Events, kernel.AddrSeen{Addr: a.at(k.now)})
		}
	}
	for _, r := range k.routes {
		if r.Reported() && !r.dead {
			dump.Events = append(dump.Events, r.seen(k.now))
		}
	}
	for _, r := range k.rules {
		dump.Events = append(dump.Events, kernel.RuleSeen{Rule: r.Rule})
	}
	return []kernel.Event{dump}
}

func (k *linux) show(l *link) {
	k.readWireGuard(l)
	l.shown, l.membership.shown = l.Link, l.membership.state
	k.emit(kernel.LinkSeen{Link: l.Link})
}

// unshown reports a change that has an event. LACP's states have none.
func (l *link) unshown() bool {
	a, b := &l.Link, &l.shown
	return a.Index != b.Index || a.Name != b.Name || a.Master != b.Master || a.Up != b.Up || a.CarrierChanges != b.CarrierChanges ||
		a.MTU != b.MTU || a.MAC != b.MAC || a.IPv6 != b.IPv6 || a.Data != b.Data || l.membership.state != l.membership.shown
}

// settle works out all that follows from a change, from the NICs upward, and sends the events.
func (k *linux) settle() {
	for again := true; again; {
		again = false
		for _, l := range k.links {
			k.derive(l)
			if l.unshown() {
				k.show(l)
				again = true
			}
		}
		// A master also changes the state of members that come before it.
		again = again || slices.ContainsFunc(k.links, (*link).unshown)
	}
	for _, l := range k.links {
		k.runIPv6(l)
	}
	k.changes++
	k.settled()
}

func (k *linux) settleAfter(d time.Duration) { k.after(d, k.settle) }

func (k *linux) derive(l *link) {
	var carrier bool
	switch l.Kind {
	case "bond":
		carrier = k.deriveBond(l)
	case "bridge":
		carrier = k.deriveBridge(l)
	case "vlan":
		parent := k.byIndex(l.Parent)
		if carrier, l.MTU = parent.Carrier, min(l.MTU, parent.MTU); !l.ownMAC {
			l.MAC = parent.MAC
		}
	case "macvlan":
		parent := k.byIndex(l.Parent)
		carrier, l.MTU = parent.Carrier, min(l.MTU, parent.MTU)
	default:
		if peer := k.byIndex(l.Peer); peer != nil && !peer.Up {
			break
		}
		carrier = l.nic == nil || l.nic.connected(k.now)
	}
	k.setCarrier(l, carrier && l.Up)
	if l.nic != nil {
		l.nic.follow(k, l.Carrier)
	}
}

func (k *linux) setCarrier(l *link, on bool) {
	if l.Carrier != on {
		l.Carrier, l.answered, l.fetchedBy = on, nil, nil
		l.CarrierChanges++
		k.flushNeighbours(l)
	}
}

func (l *link) setOptions(data kernel.Attrs) {
	maps.Insert(l.options, data.All())
	l.Data = ""
	for _, typ := range slices.Sorted(maps.Keys(l.options)) {
		l.Data = l.Data.With(typ, l.options[typ])
	}
}

func (l *link) sysctl(family model.Family, key, fallback string) string {
	if v, ok := l.sysctls[model.Sysctl{Family: family, Key: key}]; ok {
		return v
	}
	return fallback
}
