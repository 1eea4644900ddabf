package ip

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// address is one that netup wants on a link, or has put there.
type address struct {
	kernel.Addr
	// lease holds the ends of a leased address's lifetimes. It is zero for a static one.
	lease proto.LeasedAddress
	// seen is set once the kernel has shown it past duplicate detection.
	seen bool
	// early is set for one whose duplicate detection had to wait for carrier. The kernel takes no
	// packet for it until that has ended, unless it is added again.
	early bool
}

func (a address) leased() bool { return a.lease.Valid != 0 }

// sameShape reports whether one can become the other without being removed.
func (a address) sameShape(b address) bool {
	return observed.SameAddr(a.Addr, b.Addr) && a.Label == b.Label && a.Scope == b.Scope && a.Broadcast == b.Broadcast && a.NoSubnet == b.NoSubnet
}

func staticAddrs(f Facts) (want []address) {
	for _, a := range f.Config.Addresses {
		v6 := a.Prefix.Addr().Is6()
		if f.Config.Idle(a.Label) || (v6 && !f.Link.IPv6) {
			continue
		}
		k := kernel.Addr{
			Index: f.Link.Index, Prefix: a.Prefix, Peer: a.Peer, Broadcast: a.Broadcast, Scope: a.Scope, Metric: a.Metric, NoSubnet: a.NoSubnet,
			Valid: kernel.Forever, Preferred: kernel.Forever, NoDAD: v6 && a.NoDAD, Optimistic: v6 && !a.NoDAD,
		}
		if !v6 {
			k.Label = a.Label
		}
		if a.Preferred != nil {
			k.Preferred = uint32(*a.Preferred / time.Second)
		}
		want = append(want, address{Addr: k})
	}
	return want
}

func leasedAddrs(index int, leases ...*proto.Lease) (want []address) {
	for _, l := range leases {
		if l == nil {
			continue
		}
		for _, a := range l.Addresses {
			k := kernel.Addr{Index: index, Prefix: a.Prefix, Broadcast: model.DefaultBroadcast(a.Prefix), Optimistic: a.Prefix.Addr().Is6()}
			k.NoSubnet = k.Optimistic && !a.Prefix.IsSingleIP() // only the router says whether its prefix is on the link
			if a.Prefix.Addr().IsLinkLocalUnicast() {
				k.Scope = model.ScopeLink
			}
			want = append(want, address{Addr: k, lease: a})
		}
	}
	return want
}

// displaceAddresses works out what is wanted, and removes what the kernel would mistake for a wanted address.
func (s *State) displaceAddresses(f Facts) part.Result {
	var want []address
	if f.Static {
		want = staticAddrs(f)
	}
	for _, a := range leasedAddrs(f.Link.Index, f.Leases.DHCP4, f.Leases.DHCP6, f.Leases.Routers) {
		a.Metric = f.Config.Leases[model.FamilyOf(a.Prefix.Addr())].SubnetMetric
		if !slices.ContainsFunc(want, func(w address) bool { return w.Prefix == a.Prefix }) {
			want = append(want, a)
		}
	}
	s.wantedAddrs = want
	return s.removeAddresses(f, func(a address) bool {
		return !slices.ContainsFunc(want, a.sameShape) && slices.ContainsFunc(want, func(w address) bool {
			return observed.SameAddr(a.Addr, w.Addr) || (a.Prefix.Addr().Is6() && a.Prefix.Addr() == w.Prefix.Addr())
		})
	})
}

func (s *State) addAddresses(f Facts) (r part.Result) {
	stayedUp := f.Link.Downs == s.downs
	var stalled []kernel.Addr
	for _, w := range s.wantedAddrs {
		i := slices.IndexFunc(s.addrs, w.sameShape)
		have, present := f.Link.Addr(w.Addr)
		current := i >= 0 && s.addrs[i].lease == w.lease && s.addrs[i].Preferred == w.Preferred && s.addrs[i].Metric == w.Metric
		found := i < 0 && (w.Metric == 0 || have.Metric == w.Metric)
		switch {
		case current && s.addrs[i].early && checking(have) && f.Link.Carrier && !w.leased() && len(f.Link.Defaults(model.IPv6)) > 0:
			// Only on an uplink is the second that this saves worth a search of all routes.
			stalled = append(stalled, w.Addr)
		case present && !w.leased() && have.Valid == kernel.Forever && (current || found), present && w.leased() && current:
			s.own(f.Link, w)
		case !present && current && stayedUp && s.addrs[i].unproven():
			// It failed duplicate detection, and the DHCPv6 machine declines it.
		default:
			add := kernel.AddAddr{Addr: w.Addr}
			if w.leased() {
				add.Addr.Valid, add.Addr.Preferred = lifetime(f.Now, w.lease.Valid), lifetime(f.Now, w.lease.Preferred)
			}
			step := part.Step{Changes: []kernel.Change{add}, Need: part.Required, Routine: present}
			if current && !present && s.addrs[i].seen && stayedUp {
				step.Repair = "address " + w.Prefix.String() + " was removed by something else; added it again"
			}
			r.Steps = append(r.Steps, step)
		}
	}
	if stalled != nil {
		r.Steps = append(r.Steps, part.Step{Changes: []kernel.Change{kernel.RestartDAD{Addrs: stalled}}, Need: part.Required, Routine: true})
	}
	return r
}

// checking reports whether the address can be used only once duplicate detection has ended.
func checking(a kernel.Addr) bool { return a.Tentative && !a.Optimistic && !a.DADFailed }

func (s *State) own(l *observed.Link, w address) {
	have, present := l.Addr(w.Addr)
	w.seen, w.early = present && !have.Tentative, checking(have) && !l.Carrier
	if i := slices.IndexFunc(s.addrs, w.sameShape); i >= 0 {
		s.addrs[i] = w
	} else {
		s.addrs = append(s.addrs, w)
	}
}

// unproven reports whether the kernel removes the address if it fails duplicate detection, which it may still do.
func (a address) unproven() bool { return a.Prefix.Addr().Is6() && a.leased() && !a.seen }

// Duplicate returns a leased IPv6 address that has failed duplicate detection, if any.
func (s *State) Duplicate(l *observed.Link) netip.Addr {
	for _, a := range s.addrs {
		if have, present := l.Addr(a.Addr); a.unproven() && l.Downs == s.downs && (!present || have.DADFailed) {
			return a.Prefix.Addr()
		}
	}
	return netip.Addr{}
}

// lifetime rounds up, so that the kernel never removes an address before its lease ends.
func lifetime(now, until clock.Instant) uint32 {
	if until == clock.Never {
		return kernel.Forever
	}
	return uint32(min(max(until.Sub(now)+time.Second-1, 0)/time.Second, time.Duration(kernel.Forever-1)))
}

func (s *State) dropAddresses(f Facts) part.Result {
	return s.removeAddresses(f, func(a address) bool { return !slices.ContainsFunc(s.wantedAddrs, a.sameShape) })
}

func (s *State) removeAddresses(f Facts, unwanted func(address) bool) (r part.Result) {
	var going []kernel.Addr
	var sources []netip.Addr
	s.addrs = slices.DeleteFunc(s.addrs, func(a address) bool {
		if !unwanted(a) {
			return false
		}
		if ip := a.Prefix.Addr(); ip != f.Leases.DHCP4.Address().Addr() {
			sources = append(sources, ip)
		}
		have, present := f.Link.Addr(a.Addr)
		if !present || (f.Pinned && !a.leased()) {
			return true
		}
		going = append(going, have)
		return false
	})
	// The kernel takes the IPv4 routes along with the last address in silence, and a route with its
	// source only if no other link has that address. So they are removed first.
	is4 := func(a kernel.Addr) bool { return a.Prefix.Addr().Is4() }
	last := slices.ContainsFunc(going, is4) && !slices.ContainsFunc(f.Link.Addrs, func(a kernel.Addr) bool { return is4(a) && !slices.Contains(going, a) })
	r = s.removeRoutes(f, func(r kernel.Route) bool {
		return (last && r.To.Addr().Is4()) || (r.Protocol == kernel.ProtocolDHCP && slices.Contains(sources, r.Source))
	})
	for _, a := range going {
		r.DoInterrupting(true, part.Optional, kernel.DelAddr{Addr: a})
	}
	return r
}

// Lacks returns the wait for an owned address of that family which cannot be used yet.
func (s *State) Lacks(l *observed.Link, f model.Family) part.Wait {
	for _, a := range s.addrs {
		switch have, present := l.Addr(a.Addr); {
		case model.FamilyOf(a.Prefix.Addr()) != f:
		case have.DADFailed:
			return part.Duplicate(a.Prefix.Addr())
		case !present || !have.Usable():
			return part.ForAddress(reason.AddressTentative, fmt.Sprintf("%s waits for duplicate address detection", a.Prefix.Addr()))
		}
	}
	return part.Wait{}
}

// Permanent returns the changes that take the lifetimes off the leased addresses, for when nobody will renew them.
// Those from routers run out, as the kernel's own would.
func (s *State) Permanent() (changes []kernel.Change) {
	for _, a := range s.addrs {
		if a.leased() && !a.NoSubnet {
			a.Valid, a.Preferred = kernel.Forever, kernel.Forever
			changes = append(changes, kernel.AddAddr{Addr: a.Addr})
		}
	}
	return changes
}
