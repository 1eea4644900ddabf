package sim

import (
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

// oneWayOut reports whether all default routes leave by one link, through one gateway for each family, and work.
func (k *linux) oneWayOut() bool {
	var ways []kernel.Route
	for _, r := range k.routes {
		if r.To.Bits() != 0 || r.Type != model.Unicast {
			continue
		}
		rival := func(o kernel.Route) bool { return o.Index != r.Index || o.To == r.To && o.Via != r.Via }
		if !k.wouldDeliver(r.Route) || slices.ContainsFunc(ways, rival) || r.Protocol == kernel.ProtocolDHCP && k.reach(k.byIndex(r.Index)).Second {
			return false
		}
		ways = append(ways, r.Route)
	}
	return len(ways) > 0
}

// stayIdle gives netup a minute to finish with the last fault, and then has a machine with one way out keep silent.
func (s *run) stayIdle() {
	const idleTime = 2 * time.Minute
	if !s.daemon.online || !s.kernel.oneWayOut() {
		return
	}
	s.advance(time.Minute, nil)
	s.idle = true
	s.advance(idleTime, nil)
	s.idle = false
}

// checkSilence runs for each packet that netup sends. Leases are still renewed, and links without one still ask for it.
func (s *run) checkSilence(l *link, packet wire.Packet) {
	var target netip.Addr
	switch p := packet.(type) {
	case wire.ARP:
		target = p.TargetIP
	case wire.NeighbourSolicit:
		target = p.Target
	}
	if s.idle && target.IsValid() && slices.ContainsFunc(s.kernel.routes, func(r *route) bool { return r.Index == l.Index && r.Via == target }) {
		s.fail(Silent, "%s asks for %s", l.Name, target)
	}
}
