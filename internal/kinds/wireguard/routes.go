package wireguard

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/internal/core/model"
)

const (
	// ownTable takes the default routes of "auto", unless the link has a mark, and is then the mark too. The number is wg-quick's.
	ownTable = 51820
	// rulePriority puts the two rules for that table before those that state no priority.
	rulePriority = 32000
)

// planRoutes gives each allowed IP its route, in the table that its peer asks for. A default route in a VRF
// needs no rules: it is not the machine's, and the tunnel's own packets leave outside the VRF.
func (s *spec) planRoutes(link *model.Link, inVRF bool) {
	for _, p := range s.peers {
		for _, to := range p.Allowed {
			route := model.Route{To: to, Metric: p.metric, Table: numberIn(p.table)}
			switch {
			case p.table == tableOff, route.Table == model.TableMain && onSubnet(link, to):
				continue
			case p.table == tableAuto && to.Bits() == 0 && !inVRF:
				s.mark = cmp.Or(s.mark, ownTable)
				route.Table = s.mark
				s.divert(model.FamilyOf(to.Addr()))
			}
			s.routes = append(s.routes, route)
		}
	}
}

// divert sends all to the link's own table, but for the tunnel's marked packets, and for
// those that a route of the main table takes which is narrower than the default one.
func (s *spec) divert(family model.Family) {
	s.rules = append(s.rules,
		model.Rule{Family: family, Priority: rulePriority, SkipDefault: true},
		model.Rule{Family: family, Priority: rulePriority + 1, Invert: true, Mark: s.mark, Table: s.mark})
}

// onSubnet reports whether the route to one of the link's own subnets covers the prefix.
func onSubnet(link *model.Link, to netip.Prefix) bool {
	for i := range link.Addresses {
		if a := &link.Addresses[i]; !a.NoSubnet && a.Prefix.Bits() <= to.Bits() && a.Prefix.Contains(to.Addr()) {
			return true
		}
	}
	return false
}

func (s *spec) Routing() ([]model.Route, []model.Rule) { return s.routes, s.rules }
