package interfaces

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// applyAddresses gives the link a stanza's addresses and gateways.
func (s *section) applyAddresses() {
	lengths := s.maskLengths()
	if s.dropsLeftovers() {
		return
	}
	all := make([]model.Address, len(s.addresses))
	for i, w := range s.addresses {
		all[i] = s.complete(w, lengths[i])
		all[i].Metric = s.subnetMetric
	}
	for family, peers := range s.peers {
		if len(peers) > 0 && len(all) > 0 && !s.lost[family] {
			s.warn(&s.pos, "the peer %s has no effect, since no %s address is left for it", peers[0], model.Family(family))
		}
	}
	s.placeBroadcast(all)
	for _, a := range all {
		if s.link.Name != model.Loopback || !isKernelLoopback(a) {
			s.link.Addresses = append(s.link.Addresses, a)
		}
	}
	s.addRoutes(s.gateways)
}

func isKernelLoopback(a model.Address) bool {
	return a.Label == "" && (a.Prefix.Addr() == netip.IPv6Loopback() || a.Prefix.Addr() == netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}

// dropsLeftovers warns of addresses and gateways under a method that has none, and says whether they are ignored.
func (s *section) dropsLeftovers() bool {
	var verdict string
	drop := true
	switch {
	case s.method == dhcp || s.method == auto:
		verdict = "is ignored; put it in a static stanza to have both"
	case s.method != manual:
		return false
	case s.link.memberOf != "" && s.label == "":
		verdict = "is ignored on a member of a " + s.link.memberOf
	default:
		verdict, drop = "is applied, though ifupdown ignores it; write static", false
	}
	for _, w := range s.addresses {
		s.warn(&w.pos, "address %s under the %s method %s", w.addr, s.method, verdict)
	}
	for _, g := range s.gateways {
		s.warn(&g.pos, "gateway %s under the %s method %s", g.Via, s.method, verdict)
	}
	if drop {
		s.gateways = nil
	}
	return drop
}

// length is what a netmask line says. One that is bad stands for the longest prefix: that claims
// no neighbours, and still reaches the gateway.
type length struct {
	bits      int
	set, good bool
}

// maskLengths finds each address's netmask: the one below it if the stanza has several, else the one of its family.
func (s *section) maskLengths() []length {
	lengths := make([]length, len(s.addresses))
	var present [2]bool
	for _, w := range s.addresses {
		present[model.FamilyOf(w.addr)] = true
	}
	var last [2]length
	for _, m := range s.masks {
		family := s.maskFamily(m, present)
		most := family.Default().Addr().BitLen()
		bits, err := value.Netmask(m.Value, most)
		if err != nil {
			bits = most
			s.fail(&m.Option, fmt.Errorf("%w; /%d is used", err, most))
		}
		last[family] = length{bits, true, err == nil}
		if m.after >= 0 && s.masks[0].after >= 0 && model.FamilyOf(s.addresses[m.after].addr) == family {
			if before := lengths[m.after]; before.set && before.bits != bits {
				s.warn(&m.Pos, "netmask %s replaces the /%d above it", value.Quote(m.Value), before.bits)
			}
			lengths[m.after] = last[family]
		}
	}
	for i, w := range s.addresses {
		if !lengths[i].set {
			lengths[i] = last[model.FamilyOf(w.addr)]
		}
	}
	return lengths
}

func (s *section) maskFamily(m mask, present [2]bool) model.Family {
	n, notNumber := strconv.Atoi(strings.TrimPrefix(m.Value, "/"))
	switch {
	case present == [2]bool{true, false} && !s.lost[model.IPv6]:
		return model.IPv4
	case present == [2]bool{false, true} && (notNumber == nil || s.family == inet6):
		return model.IPv6
	case notNumber != nil:
		return familyOfText(m.Value)
	case n > 32:
		return model.IPv6
	case m.after >= 0 && s.addresses[m.after].bits == unstated:
		return model.FamilyOf(s.addresses[m.after].addr)
	}
	return s.ipFamily()
}

func (s *section) complete(w written, mask length) model.Address {
	a := model.Address{Label: s.label, Scope: s.scope, Preferred: s.preferred, NoDAD: s.noDAD && w.addr.Is6(), Pos: w.pos}
	if peers := &s.peers[model.FamilyOf(w.addr)]; len(*peers) > 0 {
		a.Peer, *peers = (*peers)[0], (*peers)[1:]
	}
	// An IPv6 address keeps its subnet beside a peer.
	if a.Peer.Is4() {
		a.Prefix = netip.PrefixFrom(w.addr, w.addr.BitLen())
	} else {
		a.Prefix = netip.PrefixFrom(w.addr, s.prefixLength(w, mask))
	}
	a.Broadcast = model.DefaultBroadcast(a.Prefix)
	return a
}

// placeBroadcast gives a stated broadcast address to the addresses of its subnet, or else to the first. "None" goes to all.
func (s *section) placeBroadcast(all []model.Address) {
	if s.broadcast == nil {
		return
	}
	placed := false
	for i, a := range all {
		if !s.broadcast.IsValid() || a.Prefix.Contains(*s.broadcast) {
			all[i].Broadcast, placed = *s.broadcast, true
		}
	}
	if i := slices.IndexFunc(all, func(a model.Address) bool { return a.Prefix.Addr().Is4() }); i >= 0 && !placed {
		all[i].Broadcast = *s.broadcast
	}
}

func (s *section) prefixLength(w written, mask length) int {
	switch {
	case w.bits != unstated:
		if mask.good && mask.bits != w.bits {
			s.warn(&w.pos, "address %s/%d keeps its prefix, though the netmask says /%d", w.addr, w.bits, mask.bits)
		}
		return w.bits
	case mask.set:
		return mask.bits
	}
	bits := w.addr.BitLen()
	if slices.Contains(tunnelMethods, s.method) {
		return bits // as in ifupdown, where these methods need no netmask
	}
	// A whole class on lo would make this host answer for all of it.
	if w.addr.Is4() && s.method != "" && s.method != loopback {
		bits = value.ClassBits(w.addr)
	}
	if s.link.Name != model.Loopback || bits != w.addr.BitLen() {
		s.warn(&w.pos, "address %s has no prefix length and no netmask; /%d is used", w.addr, bits)
	}
	return bits
}

// settleAddresses drops repeats, and the gateways of a family that a fault has left with no address.
func (s *setup) settleAddresses() {
	d := s.link
	type addressKey struct {
		prefix netip.Prefix
		peer   netip.Addr
	}
	d.Addresses = list.UniqueBy(d.Addresses, func(a model.Address) addressKey {
		if addr := a.Prefix.Addr(); addr.Is6() {
			// The kernel holds an IPv6 address only once, whatever its prefix.
			return addressKey{peer: addr}
		}
		return addressKey{a.Prefix, a.Peer}
	})
	d.Gateways = joinGateways(d.Gateways)
	stranded := [2]bool{s.lost[model.IPv4] && !d.DHCP4, s.lost[model.IPv6] && d.IPv6 == model.IPv6Unasked}
	for _, a := range d.Addresses {
		stranded[model.FamilyOf(a.Prefix.Addr())] = false
	}
	d.Gateways = slices.DeleteFunc(d.Gateways, func(g model.Route) bool { return stranded[model.FamilyOf(g.Via)] })
	s.settleRoutes(stranded)
}
