package engine

import (
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

// ownedAddr is an address that netup wants on a link, or has put there.
type ownedAddr struct {
	kernel.Addr
	// lease holds the ends of a leased address's lifetimes. It is zero for a static one.
	lease proto.LeasedAddress
	// seen is set once the kernel has shown it past duplicate detection.
	seen bool
}

// sameShape reports whether one can become the other without being removed.
func (a ownedAddr) sameShape(b ownedAddr) bool {
	return observed.SameAddr(a.Addr, b.Addr) && a.Label == b.Label && a.Scope == b.Scope && a.Broadcast == b.Broadcast
}

// started reports whether the part of a link with that alias label should be up.
func (e *Engine) started(n *node, label string) bool {
	if label == "" || label == n.label() || label == n.name {
		return true
	}
	if hold := e.hold(label); hold != world.HoldNone {
		return hold == world.HoldUp
	}
	return !n.cfg.Idle(label)
}

func (e *Engine) staticAddrs(d *device) []ownedAddr {
	var want []ownedAddr
	for _, a := range d.node.cfg.Addresses {
		v6 := a.Prefix.Addr().Is6()
		if !e.started(d.node, a.Label) || (v6 && !d.IPv6) {
			continue
		}
		k := kernel.Addr{
			Index: d.Index, Prefix: a.Prefix, Peer: a.Peer, Broadcast: a.Broadcast, Scope: a.Scope,
			Valid: kernel.Forever, Preferred: kernel.Forever, NoDAD: v6 && a.NoDAD, Optimistic: v6 && !a.NoDAD,
		}
		if !v6 {
			k.Label = a.Label
		}
		if a.Preferred != nil {
			k.Preferred = uint32(*a.Preferred / time.Second)
		}
		want = append(want, ownedAddr{Addr: k})
	}
	return want
}

func (d *device) leasedAddrs(leases ...*proto.Lease) []ownedAddr {
	var want []ownedAddr
	for _, l := range leases {
		if l == nil {
			continue
		}
		for _, a := range l.Addresses {
			k := kernel.Addr{Index: d.Index, Prefix: a.Prefix, Broadcast: model.DefaultBroadcast(a.Prefix), Optimistic: a.Prefix.Addr().Is6()}
			if a.Prefix.Addr().IsLinkLocalUnicast() {
				k.Scope = model.ScopeLink
			}
			want = append(want, ownedAddr{Addr: k, lease: a})
		}
	}
	return want
}

func (e *Engine) syncAddresses(d *device) {
	var want []ownedAddr
	if e.static(d) {
		want = e.staticAddrs(d)
	}
	for _, a := range d.leasedAddrs(d.dhcp4.out.Lease, d.dhcp6.out.Lease) {
		if !slices.ContainsFunc(want, func(w ownedAddr) bool { return w.Prefix == a.Prefix }) {
			want = append(want, a)
		}
	}
	// New addresses come before old ones go, because a link's last address takes its routes with
	// it. Only one that the kernel would mistake for a new one has to go first.
	e.dropAddresses(d, func(a ownedAddr) bool {
		return !slices.ContainsFunc(want, a.sameShape) && slices.ContainsFunc(want, func(w ownedAddr) bool {
			return observed.SameAddr(a.Addr, w.Addr) || (a.Prefix.Addr().Is6() && a.Prefix.Addr() == w.Prefix.Addr())
		})
	})
	for _, w := range want {
		e.putAddress(d, w)
	}
	e.dropAddresses(d, func(a ownedAddr) bool { return !slices.ContainsFunc(want, a.sameShape) })
}

func (e *Engine) putAddress(d *device, w ownedAddr) {
	n, leased := d.node, w.lease.Valid != 0
	i := slices.IndexFunc(d.addrs, w.sameShape)
	have, present := d.Addr(w.Addr)
	current := i >= 0 && d.addrs[i].lease == w.lease && d.addrs[i].Preferred == w.Preferred
	change := kernel.AddAddr{Addr: w.Addr}
	if leased {
		change.Addr.Valid, change.Addr.Preferred = e.lifetime(w.lease.Valid), e.lifetime(w.lease.Preferred)
	}
	switch {
	case present && !leased && have.Valid == kernel.Forever && (current || i < 0), present && leased && current:
	case present && e.world.Apply(change) == nil:
		// Renewals repeat by design, so only their failures back off.
		e.poll()
	case !present && i >= 0 && w.duplicate(d.addrs[i]) && d.Downs == d.syncedDowns:
		return // the DHCPv6 machine declines it
	default:
		if !e.must(n, change) {
			return
		}
		if current && !present && d.addrs[i].seen && d.Downs == d.syncedDowns {
			e.say(client.LevelWarning, n.label(), "address "+w.Prefix.String()+" was removed by something else; added it again")
		}
		have, present = d.Addr(w.Addr)
	}
	w.seen = present && !have.Tentative
	if i < 0 {
		d.addrs = append(d.addrs, w)
	} else {
		d.addrs[i] = w
	}
}

// duplicate reports whether an address that is missing went because it failed duplicate
// detection: the kernel removes such an address if it has a lifetime.
func (a ownedAddr) duplicate(was ownedAddr) bool {
	return a.Prefix.Addr().Is6() && was.lease.Valid != 0 && a.lease == was.lease && !was.seen
}

func (d *device) duplicateLease() netip.Addr {
	for _, a := range d.addrs {
		if have, present := d.Addr(a.Addr); a.duplicate(a) && d.Downs == d.syncedDowns && (!present || have.DADFailed) {
			return a.Prefix.Addr()
		}
	}
	return netip.Addr{}
}

// lifetime rounds up, so that the kernel never removes an address before its lease ends.
func (e *Engine) lifetime(until clock.Instant) uint32 {
	if until == clock.Never {
		return kernel.Forever
	}
	return uint32(min(max(until.Sub(e.now)+time.Second-1, 0)/time.Second, time.Duration(kernel.Forever-1)))
}

func (e *Engine) dropAddresses(d *device, unwanted func(ownedAddr) bool) {
	d.addrs = slices.DeleteFunc(d.addrs, func(a ownedAddr) bool {
		if !unwanted(a) {
			return false
		}
		if ip := a.Prefix.Addr(); ip != leasedPrefix(d.dhcp4.out.Lease).Addr() {
			// The kernel takes a route along with its source only if no other link has that address.
			e.dropRoutes(d, func(r kernel.Route) bool { return r.Protocol == kernel.ProtocolDHCP && r.Source == ip })
		}
		have, present := d.Addr(a.Addr)
		if !present || d.keeps(a.lease.Valid == 0) {
			return true
		}
		defer d.forgetLostRoutes()
		return e.should(d.node, kernel.DelAddr{Addr: have})
	})
}

// keeps reports whether something unwanted stays all the same, because the root file system may use it.
func (d *device) keeps(static bool) bool { return d.pinned && static }

// hasAddress reports whether the link has an address of that family which reaches beyond it.
func (d *device) hasAddress(f model.Family) bool {
	return slices.ContainsFunc(d.Addrs, func(a kernel.Addr) bool {
		ip := a.Prefix.Addr()
		if model.FamilyOf(ip) != f || !usable(a) {
			return false
		}
		return !ip.IsLinkLocalUnicast() || slices.ContainsFunc(d.node.cfg.Addresses, func(s model.Address) bool { return s.Prefix == a.Prefix })
	})
}
