package sim

import (
	"bytes"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// checkChange runs before each change that netup asks of the kernel.
func (d *daemon) checkChange(l *link, change kernel.Change) {
	name, harmless := changed(l, change), false
	switch c := change.(type) {
	case kernel.AddNeighbour:
		harmless = true
	case kernel.SetLocalMAC:
		harmless = l != nil && !c.Remove && slices.Contains(l.localMACs, c.MAC)
	case kernel.SetSysctl:
		harmless = l != nil && l.sysctl(c.Family, c.Key, "") == c.Value || c.Key == "optimistic_dad" || c.Key == "use_optimistic"
	case kernel.AddAddr:
		harmless = l != nil && l.findAddr(c.Addr.Prefix) != nil && c.Addr.Valid != kernel.Forever
	case kernel.AddRoute:
		harmless = c.Lifetime > 0 && d.kernel.findRoute(c.Route) >= 0
	}
	if !harmless {
		if d.lastChange = d.now; d.converged {
			d.fail(Rests, "%s: %s", name, change)
		}
	}
	if !d.owned(l, change) {
		d.fail(Owns, "%s: %s", name, change)
	}
}

// elsewhere reports a SLAAC address that does not fit the network which the link leads to.
func (k *linux) elsewhere(l *link, ip netip.Addr) bool {
	seg := k.reach(l)
	return ip.IsGlobalUnicast() && (seg == nil || !seg.Host6(0).Contains(ip))
}

// unlearns reports whether a link would not get from routers now what that setting governs.
func (l *link) unlearns(setting string) bool {
	return l.port() || !l.acceptsRA() || l.sysctl(model.IPv6, setting, "1") == "0"
}

// owned reports whether a change is to something of netup's. A NIC is not until udev has finished.
// The link is nil for a change that has none, or whose link has gone.
func (s *run) owned(l *link, change kernel.Change) bool {
	k := s.kernel
	switch c := change.(type) {
	case kernel.SetLocalMAC:
		return l == nil || !l.foreign && slices.ContainsFunc(s.Configs, func(config Config) bool { return config.macvlanWith(c.MAC, l.Name) != "" })
	case kernel.ClearTable:
		return c.Table != model.TableMain && !slices.ContainsFunc(k.links, func(l *link) bool { return l.Kind == "vrf" && l.Table == c.Table })
	case kernel.DelRule:
		i := k.findRule(c.Rule)
		moved := slices.ContainsFunc(k.rules, func(r rule) bool { return r.Family == c.Rule.Family && r.Table == model.TableLocal && r.Rule != c.Rule })
		if c.Rule.Table == model.TableLocal { // Without one such rule, the machine takes no packet.
			return i < 0 || moved
		}
		return i < 0 || k.rules[i].maker == byNetup
	case kernel.DelRoute:
		i := k.findRoute(c.Route)
		return i < 0 || k.routes[i].maker == byNetup || c.Route.Protocol == kernel.ProtocolRA && (k.superseded(l, c.Route) || l.unlearns("accept_ra")) ||
			c.Route.Protocol == kernel.ProtocolKernel && c.Route.To.Addr().Is6() && !slices.ContainsFunc(l.addrs, func(a *addr) bool { return a.subnet() == c.Route.To })
	case kernel.Delete:
		return l == nil || !l.foreign && l.nic == nil
	case kernel.DelAddr:
		if l == nil {
			return true
		}
		a := l.findAddr(c.Addr.Prefix)
		return a == nil || a.maker == byNetup || a.maker == byKernel && (k.elsewhere(l, a.ip()) || !bytes.HasSuffix(a.ip().AsSlice(), l.MAC[3:]) || l.unlearns("autoconf"))
	}
	return l == nil || !l.foreign && l.named
}

// superseded reports whether an advertised route may go, since another gateway on the link has answered.
func (k *linux) superseded(l *link, advertised kernel.Route) bool {
	return slices.ContainsFunc(k.routes, func(r *route) bool {
		return r.Index == l.Index && r.To == advertised.To && r.Via != advertised.Via && l.answered[r.Via] != 0
	})
}
