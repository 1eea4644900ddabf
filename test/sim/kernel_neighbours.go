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

// The kernel's defaults: how long a confirmation lasts, how long it waits for one before it asks, and how long it asks.
const reachableTime, delayTime, probeTime = 30 * time.Second, 5 * time.Second, 3 * time.Second

type neighbour struct {
	mac       model.MAC
	permanent bool
	// confirmed and failed are when that happened, or zero.
	confirmed, failed clock.Instant
}

// at takes nil for no entry.
func (n *neighbour) at(now clock.Instant) kernel.Neighbour {
	if n == nil {
		return kernel.Neighbour{}
	}
	shown := kernel.Neighbour{MAC: n.mac, Permanent: n.permanent, Failed: n.failed != 0}
	if age := now.Sub(n.confirmed); n.confirmed != 0 && age < reachableTime {
		shown.Confirmed, shown.Age = true, age
	}
	return shown
}

// updateNeighbour makes an entry if there is none. A permanent one never changes.
func (k *linux) updateNeighbour(l *link, ip netip.Addr, update func(*neighbour)) {
	if l.neighbours == nil {
		l.neighbours = map[netip.Addr]*neighbour{}
	}
	if l.neighbours[ip] == nil {
		l.neighbours[ip] = &neighbour{}
	}
	n := l.neighbours[ip]
	if n.permanent {
		return
	}
	before := n.at(k.now)
	update(n)
	after := n.at(k.now)
	if before.Age = after.Age; before != after {
		k.announceNeighbour(l, ip)
	}
}

func (k *linux) announceNeighbour(l *link, ip netip.Addr) {
	if slices.Contains(l.watched, ip) {
		k.emit(kernel.NeighbourChanged{Index: l.Index, Addr: ip})
	}
}

func (k *linux) confirm(l *link, ip netip.Addr, mac model.MAC) {
	k.updateNeighbour(l, ip, func(n *neighbour) { *n = neighbour{mac: mac, confirmed: k.now} })
}

// overhear learns an address from a packet that answers nothing.
func (k *linux) overhear(l *link, ip netip.Addr, mac model.MAC) {
	k.updateNeighbour(l, ip, func(n *neighbour) {
		if n.mac != mac {
			*n = neighbour{mac: mac}
		}
	})
}

// hear takes in a packet, whether or not the daemon listens. An answer only confirms an entry that is there.
func (k *linux) hear(l *link, packet wire.Packet) {
	switch p := packet.(type) {
	case wire.RouterAdvert:
		k.hearRouter(l, p)
	case wire.ARP:
		if p.Reply && p.Unicast && l.neighbours[p.SenderIP] != nil {
			k.confirm(l, p.SenderIP, p.SenderMAC)
		}
	case wire.NeighbourAdvert:
		if p.Solicited && l.neighbours[p.Target] != nil {
			k.confirm(l, p.Target, p.MAC)
		}
	}
}

// missNeighbour is for traffic that got no reply. The entry fails once the kernel has asked for itself, unless answer gives a MAC then.
func (k *linux) missNeighbour(l *link, ip netip.Addr, answer func() (model.MAC, bool)) {
	k.updateNeighbour(l, ip, func(*neighbour) {})
	n, wait := l.neighbours[ip], probeTime
	if !n.mac.IsZero() {
		wait += delayTime + max(n.confirmed.Add(reachableTime).Sub(k.now), 0)*time.Duration(bit(n.confirmed != 0))
	}
	confirmed := n.confirmed
	k.after(wait, func() {
		if l.neighbours[ip] != n || n.confirmed != confirmed {
			return
		}
		if mac, ok := answer(); ok {
			k.confirm(l, ip, mac)
		} else {
			k.updateNeighbour(l, ip, func(n *neighbour) { *n = neighbour{failed: k.now} })
		}
	})
}

// flushNeighbours follows a change of carrier. Permanent entries go only when the link is set down.
func (k *linux) flushNeighbours(l *link) {
	for _, ip := range slices.SortedFunc(maps.Keys(l.neighbours), netip.Addr.Compare) {
		if !l.Up || !l.neighbours[ip].permanent {
			delete(l.neighbours, ip)
			k.announceNeighbour(l, ip)
		}
	}
}
