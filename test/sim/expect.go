package sim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

var bondModes = map[string]uint64{"balance-rr": 0, "active-backup": modeActiveBackup, "802.3ad": modeLACP}

// unmet returns the first thing in which the machine is not yet as its configuration and its networks allow.
func (s *run) unmet() string {
	if s.daemon.stopped {
		return "the daemon does not run"
	}
	config, status := s.Configs[s.wanted], s.daemon.engine.Status(s.now)
	for _, w := range config.Links {
		l := s.kernel.byName(w.Name)
		if l == nil {
			if s.hasDevice(config, w) {
				return w.Name + " is missing"
			}
			continue
		}
		if fault := cmp.Or(s.misbuilt(config, w, l), s.wrongLocalMACs(config, l), s.misaddressed(w, l), s.misjudged(w, l, status)); fault != "" {
			return w.Name + " " + fault
		}
	}
	for _, l := range s.kernel.links {
		if !slices.ContainsFunc(config.Links, func(w Want) bool { return w.Name == l.Name }) {
			if fault := s.leftOver(l); fault != "" {
				return l.Name + " is not configured, but " + fault
			}
		}
	}
	// A router's first advertisement may rightly change how the routes rank.
	for _, l := range s.kernel.links {
		if seg := s.kernel.reach(l); seg != nil && l.acceptsRA() && slices.ContainsFunc(seg.routers(), func(g *gateway) bool {
			return !g.deaf && !s.kernel.knowsRouter(l, g.linkLocal)
		}) {
			return l.Name + " has not heard its router"
		}
	}
	for _, r := range s.kernel.routes {
		if r.maker == byNetup && r.Protocol != kernel.ProtocolDetour && r.Metric >= silentPenalty && s.kernel.wouldDeliver(r.Route) {
			return fmt.Sprintf("%s works, but is still demoted", r.Route)
		}
	}
	if detour := s.needlessDetour(); detour != nil {
		return fmt.Sprintf("%s is still there, though every link on its subnet works", detour.Route)
	}
	for _, to := range s.destinations() {
		if unused := s.unusedWay(to, func(*link, netip.Addr) bool { return true }); unused != "" {
			return unused
		}
	}
	return ""
}

// needlessDetour finds an IPv4 detour round links that all work. It cannot expire, so netup must remove it.
func (s *run) needlessDetour() *route {
	k := s.kernel
	for _, detour := range k.routes {
		needs := func(r *route) bool {
			if r.Protocol != kernel.ProtocolKernel || !r.To.Contains(detour.To.Addr()) {
				return false
			}
			l := k.byIndex(r.Index)
			return !s.usable(l) || slices.ContainsFunc(k.gatewaysOf(l, model.IPv4), func(g kernel.Route) bool { return !k.wouldDeliver(g) })
		}
		if detour.Protocol == kernel.ProtocolDetour && detour.To.Addr().Is4() && !slices.ContainsFunc(k.routes, needs) {
			return detour
		}
	}
	return nil
}

// needlesslyOffline is for a machine whose links are all right.
func (s *run) needlesslyOffline() string {
	config, status := s.Configs[s.wanted], s.daemon.engine.Status(s.now)
	// A machine that has had a way out, or has a hook's route that leads nowhere, is not on an isolated network.
	isolated := !s.traffic.everThrough && !slices.ContainsFunc(config.Links, func(w Want) bool { return w.Routing != NoRouting }) &&
		slices.ContainsFunc(config.Links, func(w Want) bool {
			l := s.kernel.byName(w.Name)
			return l != nil && s.servesOnline(config, w, l)
		})
	if !status.Online && (isolated || s.traffic.throughSince != 0) {
		return fmt.Sprintf("the machine is not online: %v", status.Reasons)
	}
	return ""
}

func (s *run) nameOf(index int) string {
	if l := s.kernel.byIndex(index); l != nil {
		return l.Name
	}
	return ""
}

func (s *run) misbuilt(c Config, w Want, l *link) string {
	k := s.kernel
	switch {
	case l.Kind != w.Kind || s.nameOf(l.Parent) != w.Parent || s.nameOf(l.Peer) != w.Peer || l.Kind == "vlan" && l.Data.Uint(unix.IFLA_VLAN_ID) != uint64(w.VLAN):
		return "is another link"
	case !s.hasDevice(c, w):
		return ""
	case s.nameOf(l.Master) != cmp.Or(w.Master, w.VRF):
		return fmt.Sprintf("has the master %q", s.nameOf(l.Master))
	case !l.Up:
		return "is down"
	case w.MTU != 0 && l.MTU != w.MTU:
		return fmt.Sprint("has the MTU ", l.MTU)
	case l.Kind == "bond" && l.bondMode() != bondModes[w.BondMode], l.Kind == "bridge" && w.STP != (l.Data.Uint(unix.IFLA_BR_STP_STATE) != 0):
		return "has the wrong mode"
	case w.BondMode == "802.3ad" && c.Cmdline == "" && l.Data.Uint(unix.IFLA_BOND_AD_LACP_RATE) == 0:
		return "has the wrong LACP rate"
	case w.addressed() && w.Kind != "macvlan" && !slices.ContainsFunc(s.NICs, func(n NIC) bool { return n.MAC == l.MAC }):
		return fmt.Sprintf("has the address %s, which is no NIC's", l.MAC)
	case !k.carries(l) && s.cabled(c, w):
		return "carries no traffic"
	}
	return ""
}

// wrongLocalMACs holds a bridge's own MACs to those of the macvlans above it.
func (s *run) wrongLocalMACs(c Config, l *link) string {
	var want []model.MAC
	for _, w := range c.macvlansOn(l.Name) {
		if s.kernel.byName(w.Name) != nil {
			want = append(want, w.macvlanMAC())
		}
	}
	if !sameSet(l.localMACs, want) {
		return fmt.Sprintf("takes %v as its own MACs, not %v", l.localMACs, want)
	}
	return ""
}

func (s *run) cabled(c Config, w Want) bool {
	if l := s.kernel.byName(w.Name); w.Kind == "" {
		return l != nil && l.nic.cabled
	}
	return slices.ContainsFunc(append([]string{w.Parent}, w.Members...), func(name string) bool { return name != "" && s.cabled(c, c.link(name)) })
}

// normal returns an address as end states show it: a leased one stands for its whole range.
func (s Segment) normal(a *addr) netip.Prefix {
	switch {
	case a.Valid == kernel.Forever:
		return a.Prefix
	case s.Host4(0).Contains(a.ip()):
		return netip.PrefixFrom(s.Host4(firstLeased).Addr(), a.Prefix.Bits())
	case s.Host6(0).Contains(a.ip()):
		return netip.PrefixFrom(s.Host6(firstLeased).Addr(), a.Prefix.Bits())
	}
	return a.Prefix
}

// due returns the addresses and the gateways that netup should have put on a link.
func (w Want) due(carries bool) (addresses []netip.Prefix, gateways []netip.Addr) {
	seg := w.Segment
	add := func(wanted bool, p netip.Prefix, gateway bool) {
		if !wanted {
			return
		}
		if addresses = append(addresses, p); gateway && p.Addr().Is4() {
			gateways = append(gateways, seg.Host4(GatewayHost).Addr())
		} else if gateway {
			gateways = append(gateways, seg.Host6(GatewayHost).Addr())
		}
	}
	leased4 := seg.Host4(firstLeased)
	if seg.DHCP == SingleAddress {
		leased4 = netip.PrefixFrom(leased4.Addr(), 32)
	}
	leases6 := w.V6 == DHCP && seg.Router != NoRouter || w.V6 == Auto && seg.Router == Managed && (!seg.Dead || seg.Second)
	add(w.V4 == Static, seg.Host4(w.Host), w.Gateway)
	add(w.Alias, seg.Host4(w.aliasHost()), false)
	add(w.V4 == DHCP && carries && seg.DHCP != NoServer, leased4, seg.DHCP != WithoutRouter)
	add(w.V6 == Static, seg.Host6(w.Host), w.Gateway)
	add(leases6 && carries, netip.PrefixFrom(seg.Host6(firstLeased).Addr(), 128), false)
	return addresses, gateways
}

func (s *run) misaddressed(w Want, l *link) string {
	if !l.Up {
		return ""
	}
	// A lease rightly outlives carrier.
	dark := !s.kernel.carries(l)
	var addresses []netip.Prefix
	var gateways []netip.Addr
	for _, a := range l.addrs {
		if a.maker == byNetup && (!dark || a.Valid == kernel.Forever) && !s.strayLease(w, a.ip()) {
			addresses = append(addresses, w.Segment.normal(a))
		}
	}
	for _, r := range s.kernel.routes {
		if r.Index == l.Index && r.maker == byNetup && r.Protocol != kernel.ProtocolDetour && (!dark || r.Protocol != kernel.ProtocolDHCP) && !s.strayLease(w, r.Via) {
			gateways = append(gateways, r.Via)
		}
	}
	// netup may install either of a lease's two routers, or both. unusedWay wants one that works.
	if i := slices.Index(gateways, w.Segment.Host4(secondHost).Addr()); i >= 0 && w.V4 == DHCP && w.Segment.Second {
		gateways = slices.Delete(gateways, i, i+1)
		if first := w.Segment.Host4(GatewayHost).Addr(); !slices.Contains(gateways, first) {
			gateways = append(gateways, first)
		}
	}
	for _, r := range s.kernel.routes {
		if r.Index == l.Index && r.maker == byNetup && r.Table != l.Table {
			return fmt.Sprintf("has the route %s, which is not in its table", r.Route)
		}
	}
	wantAddresses, wantGateways := w.due(s.kernel.carries(l))
	if !sameSet(addresses, wantAddresses) || !sameSet(gateways, wantGateways) {
		return fmt.Sprintf("has %v via %v, not %v via %v", addresses, gateways, wantAddresses, wantGateways)
	}
	return ""
}

// strayLease reports an address from another network, which rightly stays where no server offers a better one.
func (s *run) strayLease(w Want, ip netip.Addr) bool {
	seg := w.Segment
	if ip.Is4() {
		return w.V4 == DHCP && seg.DHCP == NoServer && !seg.Host4(0).Contains(ip)
	}
	return (w.V6 == DHCP || w.V6 == Auto) && seg.Router == NoRouter && !seg.Host6(0).Contains(ip)
}

// doomedLease reports a lease that nobody can renew. Its end is a change that netup must make.
func (s *run) doomedLease() bool {
	return slices.ContainsFunc(s.Configs[s.wanted].Links, func(w Want) bool {
		l := s.kernel.byName(w.Name)
		return l != nil && slices.ContainsFunc(l.addrs, func(a *addr) bool {
			return a.maker == byNetup && a.Valid != kernel.Forever && (s.strayLease(w, a.ip()) || !s.kernel.carries(l))
		})
	})
}

func sameSet[T comparable](a, b []T) bool {
	return len(a) == len(b) && !slices.ContainsFunc(b, func(x T) bool { return !slices.Contains(a, x) })
}

// served reports for each family whether it was asked for, and the network gives all that it needs.
func (w Want) served() (v4, v6 bool) {
	seg := w.Segment
	v4 = w.V4 == Static && (!w.Gateway && w.Routing == NoRouting || !seg.Dead) ||
		w.V4 == DHCP && seg.DHCP != NoServer && (seg.DHCP == WithoutRouter || !seg.Dead || seg.Second)
	first6 := !seg.Dead && !seg.Deaf
	v6 = w.V6 == Static && (!w.Gateway || first6) || (w.V6 == Auto || w.V6 == DHCP) && seg.Router != NoRouter && (first6 || seg.Second)
	return v4, v6
}

func (s *run) misjudged(w Want, l *link, status *client.Status) string {
	v4, v6 := w.served()
	if why := status.Links[w.Name].Reasons; len(why) > 0 && why[0].Code == "lacp-negotiating" && s.kernel.carries(l) {
		return "is through with LACP, but netup has not seen that"
	}
	if lease := status.Links[w.Name].Lease; lease != nil && lease.Expires-status.Now < 10 && s.kernel.carries(l) && w.Segment.DHCP != NoServer {
		return "has not renewed its lease" // faults may have left too little of it for a slow server
	}
	if got := status.Links[w.Name]; (v4 || v6) && s.kernel.carries(l) && (got.State != client.StateUsable || v4 && v6 && len(got.Reasons) > 0) {
		return fmt.Sprintf("works, but its state is %s: %v", got.State, got.Reasons)
	}
	return ""
}

// servesOnline reports whether the link alone is enough for the machine to come online in the end.
func (s *run) servesOnline(c Config, w Want, l *link) bool {
	v4, v6 := w.served()
	return s.kernel.carries(l) && (v6 || v4 && (!c.EveryNIC || w.Segment.DHCP != WithoutRouter))
}

func (s *run) leftOver(l *link) string {
	switch {
	case l.foreign || l.Loopback:
	case l.nic == nil && (l.Name != "bond0" || !s.StrayBond || l.Up):
		return "still exists"
	case l.Master != 0:
		return "is still a member"
	case slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.maker == byNetup }):
		return "still has an address"
	case slices.ContainsFunc(s.kernel.routes, func(r *route) bool { return r.Index == l.Index && r.maker == byNetup }):
		return "still has a route"
	}
	return ""
}
