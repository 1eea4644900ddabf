package engine

import (
	"net/netip"
	"reflect"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

func (e *Engine) hold(name string) world.Hold { return e.records[name].Hold }

// storedLease returns the lease to go on with. One whose address is no longer on the link has to
// be asked for again, and with liveOnly counts as none.
func (e *Engine) storedLease(d *device, f model.Family, liveOnly bool) *proto.Lease {
	r := e.leaseRecord(d)
	lease := [...]*proto.Lease{r.DHCP4, r.DHCP6}[f]
	_, present := d.Addr(kernel.Addr{Prefix: leasedPrefix(lease)})
	switch {
	case present && lease.Expires > e.now:
		return lease
	case liveOnly:
		return nil
	case lease == nil && f == model.IPv4:
		// With the record lost, an address that has a lifetime is still the one to ask for.
		for _, a := range d.Addrs {
			if a.Prefix.Addr().Is4() && a.Valid != kernel.Forever {
				return &proto.Lease{Addresses: []proto.LeasedAddress{{Prefix: a.Prefix}}}
			}
		}
	}
	return lease.Expired()
}

// leaseRecord finds a NIC's record also under the name that it had in the initramfs or the last boot.
func (e *Engine) leaseRecord(d *device) world.Record {
	live := func(l *proto.Lease) bool { return l != nil && l.Expires > e.now }
	if r := e.records[d.node.label()]; r.LeaseMAC == d.MAC || (r.Index == d.Index && (live(r.DHCP4) || live(r.DHCP6))) {
		return r
	}
	var found world.Record
	if isPort(d.Link) && (d.node.cfg.DHCP4 || d.node.cfg.IPv6 != model.IPv6Unasked) {
		for name, r := range e.records {
			if r.LeaseMAC == d.MAC && e.seen.Named(name) == nil && e.nodes[name] == nil && name > found.Name {
				found = r
			}
		}
	}
	return found
}

// save brings the link's record up to date.
func (e *Engine) save(n *node) {
	if n.origin == foreign || (n.dev == nil && (n.origin != declared || n.cfg.Select != model.ByName)) {
		return
	}
	r := e.records[n.label()]
	r.Name = n.label()
	// With one member there is no choice to remember.
	if !n.mac.addr.IsZero() && (len(n.members) > 1 || n.mac.from == "") {
		r.MAC, r.MACFrom = n.mac.addr, n.mac.from
	}
	d := n.dev
	if d != nil {
		saveLease(&r, d, &d.dhcp4, &r.DHCP4)
		if d.stateful {
			saveLease(&r, d, &d.dhcp6, &r.DHCP6)
		}
	}
	r.Hooks, r.HookFailures, r.Dropped, r.Index = n.hooks.digests(), n.hooks.failures, n.hooks.dropped, 0
	if d != nil && d.leasesHold() {
		r.Confirmed = d.CarrierChanges + 1
	}
	r.MTUDue, r.Forced6 = d != nil && d.mtuDue, d != nil && d.forced6 && r.DHCP6 != nil
	if r.Former = nil; d != nil {
		r.Former = d.formerAddrs(r)
	}
	r.Clearing = d != nil && d.engaged && !n.active
	if r.Inherited = false; d != nil && !r.Empty() {
		r.Index = d.Index
	}
	e.store(r)
}

// formerAddrs returns the leased addresses on the link that the record's leases no longer account for.
func (d *device) formerAddrs(r world.Record) []netip.Prefix {
	var former []netip.Prefix
	for _, a := range d.addrs {
		if a.lease.Valid != 0 && !slices.ContainsFunc(d.leasedAddrs(r.DHCP4, r.DHCP6), a.sameShape) {
			former = append(former, a.Prefix)
		}
	}
	return former
}

// leasesHold reports whether the link has a lease, and no question about one is open.
func (d *device) leasesHold() bool {
	inDoubt := func(s *session) bool { return s.out.Lease != nil && (s.out.Confirming || s.out.Requests > 0) }
	return d.carried && (d.dhcp4.out.Lease != nil || d.dhcp6.out.Lease != nil) && !inDoubt(&d.dhcp4) && !inDoubt(&d.dhcp6)
}

// lostCarrierUnseen reports whether the cable may have been moved since the last daemon was sure of the link's leases.
func (e *Engine) lostCarrierUnseen(d *device) bool {
	r := e.leaseRecord(d)
	return r.Index == d.Index && r.Confirmed != 0 && r.Confirmed != d.CarrierChanges+1
}

func saveLease(r *world.Record, d *device, s *session, stored **proto.Lease) {
	if s.out.Lease != nil {
		r.LeaseMAC, *stored = d.MAC, s.out.Lease
	}
}

func (e *Engine) store(r world.Record) {
	old, had := e.records[r.Name]
	switch {
	case r.Empty() && !had, had && reflect.DeepEqual(old, r):
		return
	case r.Empty():
		delete(e.records, r.Name)
	default:
		r.HookFailures, r.Dropped = slices.Clone(r.HookFailures), slices.Clone(r.Dropped)
		e.records[r.Name] = r
	}
	e.world.Save(r)
}
