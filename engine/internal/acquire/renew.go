package acquire

import (
	"errors"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Renew has the link's DHCP sessions ask their servers now. The error says why none can.
func (s *Sessions) Renew(f Facts) (o Outcome, err error) {
	switch {
	case !f.Hops.Carrying && (f.Config.DHCP4 || f.Config.Autoconfigures()):
		return o, errors.New("it carries no traffic, so no server can be asked")
	case !slices.ContainsFunc(model.Families[:], s.Running):
		return o, errors.New("it runs no DHCP, so there is no lease to renew")
	}
	for _, one := range []*session{s.dhcp4(), s.dhcp6()} {
		if one.machine != nil {
			one.renew = true
			s.step(f, &o, one, nil)
		}
	}
	return o, nil
}

// Unrenewed says, for each DHCP session that no server has given a lease since that moment, why not.
func (s *Sessions) Unrenewed(f Facts, since clock.Instant) (why []string) {
	if !slices.ContainsFunc(model.Families[:], s.Running) {
		return []string{"DHCP has been stopped"}
	}
	for family, protocol := range [...]string{model.IPv4: "DHCP", model.IPv6: "DHCPv6"} {
		switch one := s.all()[family]; {
		case one.machine == nil:
		case one.out.Lease == nil:
			why = append(why, "no lease: "+one.lacks(f, protocol).Text)
		case one.answered < since:
			why = append(why, "no "+protocol+" server has renewed the lease, which stays in use until it ends")
		}
	}
	return why
}
