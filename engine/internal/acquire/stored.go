package acquire

import (
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

func stored(f Facts, family model.Family) *proto.Lease {
	return [...]*proto.Lease{f.Stored.DHCP4, f.Stored.DHCP6}[family]
}

// Live returns the stored lease if it has not expired and its address is still on the link, and otherwise nil.
func Live(f Facts, family model.Family) *proto.Lease {
	lease := stored(f, family)
	if _, present := f.Link.Addr(kernel.Addr{Prefix: lease.Address()}); present && lease.Expires > f.Now {
		return lease
	}
	return nil
}

// resumable returns the lease that a new session starts from. One that is not live only says which address to ask for.
func resumable(f Facts, family model.Family) *proto.Lease {
	if lease := Live(f, family); lease != nil {
		return lease
	}
	if family == model.IPv4 && f.Stored.DHCP4 == nil {
		// With the record lost, an address that has a lifetime is still the one to ask for.
		for _, a := range f.Link.Addrs {
			if a.Prefix.Addr().Is4() && a.Valid != kernel.Forever {
				return &proto.Lease{Addresses: []proto.LeasedAddress{{Prefix: a.Prefix}}}
			}
		}
	}
	return stored(f, family).Expired()
}

// Adopt goes on from the last daemon's record. If carrier has changed since that daemon was sure
// of its leases, the cable may have been moved.
func (s *Sessions) Adopt(f Facts) {
	r := f.Stored
	s.moved = s.moved || (r.Index == f.Link.Index && r.Confirmed != 0 && r.Confirmed != f.Link.CarrierChanges+1)
	s.forced = s.forced || r.Forced6 || f.Config.IPv6 == model.IPv6DHCP
}

// Save writes the leases into the record. The last lease stays there when it is lost, to be asked for again.
// wanted says that the link should be up.
func (s *Sessions) Save(r *world.Record, f Facts, wanted bool) {
	l, leases := f.Link, s.Leases()
	if r.Routers = leases.Routers; s.routers().machine == nil && wanted && f.Config.Autoconfigures() {
		r.Routers = f.Advertised // its session has yet to start
	}
	if s.dhcp4().out.Revoked {
		r.DHCP4 = r.DHCP4.Identity()
	}
	if s.dhcp6().out.Revoked {
		r.DHCP6 = r.DHCP6.Identity()
	}
	if leases.DHCP4 != nil {
		r.LeaseMAC, r.DHCP4, r.Heritage = l.MAC, leases.DHCP4, f.Stored.Heritage
	}
	if leases.DHCP6 != nil && s.stateful {
		r.LeaseMAC, r.DHCP6, r.Heritage = l.MAC, leases.DHCP6, f.Stored.Heritage
	}
	inDoubt := func(out proto.Output) bool { return out.Lease != nil && (out.Confirming || out.Requests > 0) }
	if f.Hops.Carrying && (leases.DHCP4 != nil || leases.DHCP6 != nil) && !inDoubt(s.dhcp4().out) && !inDoubt(s.dhcp6().out) {
		r.Confirmed = l.CarrierChanges + 1
	}
	r.Forced6 = s.forced && r.DHCP6 != nil
}
