package world

import "net/netip"

// Condition is something that a caller waits for. All its parts must hold. The zero Condition is "online".
// Its JSON form is part of the socket protocol.
type Condition struct {
	// Links must each be usable, or up if they need no address.
	Links []string `json:"links,omitempty"`
	// Any asks for any usable link.
	Any bool `json:"any,omitempty"`
	// RouteTo asks for a proven next hop toward one of these addresses.
	RouteTo []netip.Addr `json:"route_to,omitempty"`
	// Configured asks only that the links that exist have their static addresses.
	Configured bool `json:"configured,omitempty"`
	// VRF is where RouteTo is looked up. Without RouteTo, it asks for a proven way out of that VRF.
	VRF string `json:"vrf,omitempty"`
}

// Difference is one thing that a reload does. Its JSON form is part of the socket protocol.
type Difference struct {
	Link       string `json:"link,omitempty"`
	Text       string `json:"text"`
	Interrupts bool   `json:"interrupts,omitempty"`
	// PublicText stands in for a Text that quotes a private file.
	PublicText string `json:"-"`
	// Warning is set for a line of a dry run that is no change, but something to know of the changes.
	Warning bool `json:"warning,omitempty"`
	// Hook is the hook that runs, if that is the change.
	Hook *Hook `json:"-"`
}

// Handover is what netup does with the network as it leaves for good.
type Handover string

// The hand-overs.
const (
	// HandoverAdopt leaves all as it is, with the leases' lifetimes, so that another netup can go on.
	HandoverAdopt Handover = "adopt"
	// HandoverKeep makes the leased addresses permanent, since nobody may renew them.
	HandoverKeep Handover = "keep"
	// HandoverUndo removes all that netup made.
	HandoverUndo Handover = "undo"
)
