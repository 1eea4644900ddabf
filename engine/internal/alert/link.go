package alert

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// Facts describe one link that should be up.
type Facts struct {
	// Bond is the name of the bond that it should be a member of, if any.
	Bond string
	// Serves is set while it is in that bond and both carry traffic. Idle is set when the bond leaves it out all the same.
	Serves, Idle bool
	// Present is set when it has a device, and Carrying when that carries traffic.
	Present, Carrying bool
	// HookFailure describes the first hook that has failed.
	HookFailure string
	// LastWorking is set when it has the configuration that last worked, and not that of the file.
	LastWorking bool
	// Overdue is a lease that is past its rebinding time.
	Overdue *proto.Lease
	// Conflict describes a static address that another host has.
	Conflict string
	// Gateways are the next hops of its default routes, in any table. They count only while the machine is Online.
	Gateways []netip.Addr
	Hops     part.Hops
	Online   bool
}

// Link remembers what the alerts of one role need of its past.
type Link struct {
	// served is the bond in which it has worked.
	served string
	// gateway is one that answered when it last carried traffic.
	gateway netip.Addr
}

// Adopt says that the link has worked in that bond under an earlier daemon.
func (l *Link) Adopt(bond string) { l.served = bond }

// Causes returns the link's alerts.
func (l *Link) Causes(f Facts) (causes []Cause) {
	add := func(stands bool, code reason.Alert, text string) {
		if stands {
			causes = append(causes, Cause{code, text})
		}
	}
	if f.Serves {
		l.served = f.Bond
	} else if l.served != f.Bond {
		l.served = ""
	}
	if l.served != "" {
		add(!f.Present, reason.MemberLost, "was working in "+f.Bond+", and is gone")
		add(f.Present && !f.Carrying, reason.MemberLost, "was working in "+f.Bond+", and has no carrier")
	}
	if f.Idle && f.Carrying {
		add(true, reason.MemberInactive, "has carrier, but is outside the active aggregator of "+f.Bond+"; see the switch's LACP group")
	}
	add(f.HookFailure != "", reason.HookFailed, f.HookFailure)
	add(f.LastWorking, reason.LastWorkingConfig, `is up as it last worked, since an error in the file would cut it off; see "netup check"`)
	add(f.Conflict != "", reason.AddressConflict, f.Conflict)
	if f.Overdue != nil {
		add(true, reason.LeaseOverdue, fmt.Sprintf("no server has renewed the lease of %s, which will run out", f.Overdue.Address()))
	}
	if text := l.gatewayDown(f); f.Online && text != "" {
		add(true, reason.GatewayDown, text)
	}
	return causes
}

// gatewayDown says nothing of a link whose cable was never there, since that may be a spare.
func (l *Link) gatewayDown(f Facts) string {
	switch {
	case f.Carrying:
	case l.gateway.IsValid():
		return fmt.Sprintf("gateway %s is out of reach, since the link no longer carries traffic", l.gateway)
	default:
		return ""
	}
	if i := slices.IndexFunc(f.Gateways, f.Hops.Alive); i >= 0 {
		l.gateway = f.Gateways[i]
	} else if len(f.Gateways) == 0 {
		l.gateway = netip.Addr{}
	}
	for _, gateway := range f.Gateways {
		if f.Hops.Of(gateway).Dead {
			return fmt.Sprintf("gateway %s does not answer", gateway)
		}
	}
	return ""
}
