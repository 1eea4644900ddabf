package engine

import (
	"errors"
	"slices"
	"syscall"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// chosenMAC is an address that netup picked, and keeps from then on: the DHCP identity hangs on it.
type chosenMAC struct {
	addr model.MAC
	// from is the member that it came from. A random address has none.
	from string
	// pending is set while the link waits for a member to take an address from.
	pending bool
	// inForce is set when the link should have addr, and no option overrides that.
	inForce bool
	// used is set once a member has joined, after which the address stays.
	used bool
}

// belied reports whether a stored address, taken on trust while its member was missing, is not that member's.
func (c chosenMAC) belied(m *node) bool {
	return !c.used && m.name == c.from && !m.lentMAC().IsZero() && m.lentMAC() != c.addr
}

func (n *node) fromMember() bool {
	return n.spec != nil && n.spec.Traits().MAC.FromMember && (len(n.cfg.Members) > 0 || len(n.cfg.MemberPatterns) > 0)
}

// macSettled reports whether the link has the address that it will keep.
func (n *node) macSettled() bool {
	switch {
	case n.dev == nil:
		return false
	case n.spec == nil:
		return true
	case n.parent != nil && n.spec.Traits().MAC.FromParent:
		return !n.cfg.MAC.IsZero() || n.parent.macSettled()
	}
	// A bond gets a random address when its last member goes, until netup has set it again.
	lost := n.mac.inForce && n.dev.MAC != n.mac.addr && !slices.ContainsFunc(n.members, (*node).inMaster)
	return !n.mac.pending && !lost
}

// wantedMAC returns the address that the link should have, or zero if it may keep its own.
func (e *Engine) wantedMAC(n *node) model.MAC {
	n.mac.pending = false
	if !n.cfg.MAC.IsZero() {
		return n.cfg.MAC
	}
	if n.cfg.RandomMAC {
		return e.randomMAC(n)
	}
	if n.spec == nil {
		return model.MAC{}
	}
	switch a := n.spec.Traits().MAC; {
	case !a.Fixed.IsZero():
		return a.Fixed
	case a.CopyOf != "":
		if mac := e.copiedMAC(a.CopyOf); !mac.IsZero() {
			n.mac.addr, n.mac.from, n.mac.used = mac, a.CopyOf, true
			return mac
		}
	}
	if !n.fromMember() {
		return model.MAC{}
	}
	if n.mac.addr.IsZero() || slices.ContainsFunc(n.members, n.mac.belied) {
		n.mac = e.pickMAC(n)
	}
	n.mac.used = n.mac.used || slices.ContainsFunc(n.members, (*node).inMaster)
	n.mac.pending = n.mac.addr.IsZero()
	return n.mac.addr
}

func (e *Engine) randomMAC(n *node) model.MAC {
	if r := e.records[n.label()]; n.mac.addr.IsZero() && r.MACFrom == "" {
		n.mac.addr = r.MAC
	}
	if n.mac.addr.IsZero() || n.mac.from != "" {
		n.mac = chosenMAC{}
		for i := range n.mac.addr {
			n.mac.addr[i] = byte(e.rand.Uint32())
		}
		n.mac.addr[0] = n.mac.addr[0]&^1 | 2 // unicast, locally administered
	}
	return n.mac.addr
}

func (e *Engine) copiedMAC(name string) model.MAC {
	if source := e.planned(name); source != nil {
		return source.lentMAC()
	}
	if l := e.seen.Named(name); l != nil {
		return ownMAC(l)
	}
	return model.MAC{}
}

// lentMAC is the address that the link can give to its master, or zero if it has none yet.
func (n *node) lentMAC() model.MAC {
	switch {
	case !n.macSettled():
		return model.MAC{}
	case !n.cfg.MAC.IsZero():
		return n.cfg.MAC
	case n.spec != nil:
		return n.dev.MAC
	}
	return ownMAC(n.dev.Link)
}

func (e *Engine) pickMAC(n *node) chosenMAC {
	stored := e.records[n.name]
	if i := slices.IndexFunc(n.members, (*node).inMaster); i >= 0 {
		// A link that is in use keeps what it has.
		if stored.MAC == n.dev.MAC {
			return chosenMAC{addr: stored.MAC, from: stored.MACFrom}
		}
		lender := slices.IndexFunc(n.members, func(m *node) bool { return m.lentMAC() == n.dev.MAC })
		return chosenMAC{addr: n.dev.MAC, from: n.members[max(lender, i)].name}
	}
	if stored.MACFrom == n.name {
		return chosenMAC{addr: stored.MAC, from: n.name} // it had this one under ifupdown
	}
	for _, m := range n.members {
		// A member with another address than last time means new hardware, or a cloned disk.
		if mac := m.lentMAC(); m.name == stored.MACFrom && (mac.IsZero() || mac == stored.MAC) {
			return chosenMAC{addr: stored.MAC, from: m.name}
		}
	}
	for _, m := range n.members {
		if mac := m.lentMAC(); m.active && !mac.IsZero() {
			return chosenMAC{addr: mac, from: m.name}
		}
	}
	return chosenMAC{}
}

func (e *Engine) setMAC(n *node) {
	d, want := n.dev, e.wantedMAC(n)
	n.mac.inForce = want == n.mac.addr && n.mac.from != ""
	if want.IsZero() || want == d.MAC {
		return
	}
	if m := e.seen.Link(d.Master); m != nil && n.spec == nil && m.MAC == d.MAC && d.MAC != ownMAC(d.Link) {
		return // its master has given it that address
	}
	if want == n.mac.addr && n.mac.from != "" && len(n.hooks.ledger) > 0 && slices.ContainsFunc(n.members, (*node).inMaster) {
		return // a hook may have set it, and netup's choice is only a default
	}
	change := kernel.SetMAC{Index: d.Index, MAC: want}
	err := e.try(n, change)
	if errors.Is(err, syscall.EBUSY) && !d.pinned {
		// Many drivers take a new address only while the link is down.
		if err = e.try(n, kernel.SetUp{Index: d.Index}); err == nil {
			err = e.world.Apply(change)
			e.poll()
		}
	}
	if err != nil {
		n.notes = append(n.notes, err.Error())
	}
}
