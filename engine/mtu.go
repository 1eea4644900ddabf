package engine

import (
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

const ethernetMTU = 1500

func (e *Engine) setMTU(n *node) {
	d := n.dev
	want := e.wantedMTU(n)
	d.mtuDue = want != 0 && want != d.MTU && !e.should(n, kernel.SetMTU{Index: d.Index, MTU: want})
	if want != 0 && !d.mtuDue {
		d.ownMTU = want
	}
}

// wantedMTU returns zero if the link may keep the MTU that it has.
func (e *Engine) wantedMTU(n *node) int {
	d := n.dev
	lease := d.dhcp4.out.Lease
	if d.dhcp4.machine == nil && n.cfg.DHCP4 {
		lease = e.storedLease(d, model.IPv4, true) // a restarted daemon is about to go on with it
	}
	switch {
	case n.cfg.MTU != 0:
		return n.cfg.MTU
	case lease != nil && lease.MTU != 0:
		return n.leasedMTU(max(lease.MTU, n.minMTU))
	case d.MTU < n.minMTU:
		return n.minMTU
	case d.ownMTU != 0 && !n.idleAbove():
		return n.formerMTU()
	}
	return 0
}

// leasedMTU has a lease's MTU set only once on a link with hooks, since they may know better.
func (n *node) leasedMTU(mtu int) int {
	d, h := n.dev, &n.hooks
	if h.wentUp && d.dhcp4.machine == nil && !d.mtuDue {
		d.ownMTU = mtu
	}
	if mtu == d.ownMTU && d.MTU >= n.minMTU && (h.wentUp || h.job != nil) {
		return 0
	}
	return mtu
}

// formerMTU takes back an MTU that an option, a lease or a link above no longer asks for.
func (n *node) formerMTU() int {
	d := n.dev
	if p := n.parent; p != nil && p.dev != nil {
		d.firstMTU = p.dev.MTU // what it would get if it were made now, and the most that it can have
	}
	if d.MTU != d.firstMTU && d.MTU == d.ownMTU {
		return max(d.firstMTU, n.minMTU)
	}
	if d.Master == 0 { // a member gets its old MTU back when it leaves
		d.ownMTU = 0
	}
	return 0
}

// idleAbove reports whether a link above is down for now. Its MTU stays, since a change resets many NICs.
func (n *node) idleAbove() bool {
	return slices.ContainsFunc(n.upper(), func(u *node) bool { return !u.active || u.idleAbove() })
}
