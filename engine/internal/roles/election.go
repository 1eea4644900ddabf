package roles

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Election is a NIC's standing where a static address, or the only lease, is meant for the first of all NICs that works.
type Election uint8

// The standings. A link that is not tried as one of every NIC has NoElection.
const (
	NoElection Election = iota
	Open
	Won
	Lost
)

// Candidate reports whether the link may still become the one NIC that gets the static addresses.
func (r *Role) Candidate() bool { return r.Election == Open && len(r.Config.Addresses) > 0 }

// HasStatic reports whether the static addresses and routes of the configuration are meant for this link.
func (r *Role) HasStatic() bool {
	return r.Election == NoElection || r.Election == Won || len(r.Config.Addresses) == 0
}

// Wins reports whether the link has shown enough to be elected.
func (r *Role) Wins(hops part.Hops, leaseWorks bool) bool {
	answers := len(r.Config.Gateways) == 0 || slices.ContainsFunc(r.Config.Gateways, func(g model.Route) bool { return hops.Alive(g.Via) })
	return (r.Candidate() && hops.Carrying && answers) || (r.Election == Open && r.Config.FirstLeaseOnly && leaseWorks)
}

func (t *Table) election(r *role) Election {
	switch {
	case r.Origin != part.EveryNIC:
		return NoElection
	case t.elected[r.planned.Name] == 0:
		return Open
	case t.elected[r.planned.Name] == r.Device:
		return Won
	}
	return Lost
}

// Elect gives the device what is meant for only one of all NICs.
func (t *Table) Elect(index int) {
	t.elected[t.byDevice[index].planned.Name] = index
	t.touchCandidates()
}

func (t *Table) touchCandidates() {
	for _, r := range t.sorted() {
		if r.Origin == part.EveryNIC {
			t.touch(r)
		}
	}
}

// Resign opens the election again, if that device had won it.
func (t *Table) Resign(index int) {
	for template, elected := range t.elected {
		if elected == index {
			delete(t.elected, template)
			t.touchCandidates()
		}
	}
}
