package kind

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
)

// Rehearsed is a Spec that tells "netup rehearse" what to build across the link's cables.
// In a rehearsal, any other link with a kind leads nowhere.
type Rehearsed interface {
	Spec
	Driver() Driver
	// FarEnd describes the link that answers this one. parent is the index of the link that
	// answers its parent, or zero.
	FarEnd(parent int) FarEnd
}

// Keyed is a Rehearsed whose far end would need a key that only the real one has.
type Keyed interface {
	Rehearsed
	// StandIn returns the Spec that a rehearsal uses in its place, with keys that are no secret.
	StandIn() Spec
}

// Driver is what a link needs of the kernel.
type Driver struct {
	// Feature names it in a message, as in "a VLAN-aware bridge".
	Feature string
	// Probe holds the options, beside those of Create, that a kernel without the feature refuses.
	Probe  kernel.Attrs
	Module string
	// Stray is a link that the module makes as it loads, unless it has an option Quiet and gets that.
	Stray, Quiet string
}

// FarEnd is a link of the stand-in network. The far ends of a Master's members join it.
type FarEnd struct {
	// Create is zero for a Master whose members lead to separate networks. The first member's far end then stands for it.
	Create kernel.Create
	// OnParent is set, in place of Create, for a link that is on its parent's network.
	OnParent bool
	// Description, unless empty, is shown to the user, as in "a switch that speaks LACP".
	Description string
	// Peer is the host or the multicast group to which a tunnel sends, and Local the address that it
	// sends from, if it has one. The far side plays that host, or a member of that group. Where a Tunnel has a
	// far link but no Peer, the rehearsal picks one and adds it to the flood list, as a routing daemon would.
	Peer, Local netip.Addr
	// Aim, unless nil, returns the changes that have the far link with that index send to the machine's
	// address. Any other far end of a tunnel gets that address in its flood list.
	Aim func(index int, machine netip.Addr) []kernel.Change
}

// VLANFilter is a Master that can pass each VLAN by other members.
type VLANFilter interface {
	Master
	// Filters reports whether it does so.
	Filters() bool
	// MemberVLANs returns the VLANs of the member of that name, of which a later range overrides
	// an earlier one. It is nil where the configuration names none.
	MemberVLANs(name string) []kernel.VLANRange
}
