// Package kind is the contract of a link kind, such as a bond. The readers and the engine know
// kinds only through it.
package kind

import (
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
)

// Kind is one kind of link. One that interfaces(5) files can ask for is also an Ifupdown.
type Kind interface {
	Schema() Schema
	// Resolve weighs a link's settings against each other and against those of its members. A bad
	// value that the link can do without costs only that value. Otherwise the Spec is nil.
	Resolve(link *model.Link, around Neighbours) (Spec, []model.Problem)
}

// Neighbours are the configured links around one link.
type Neighbours struct {
	Members []*model.Link
	// Children have the link as their parent.
	Children []Child
	// Peer is nil unless the plan has the other end of the link's pair.
	Peer *model.Link
	// VRF is nil unless the link is a member of one.
	VRF *model.Link
}

// Child is a link with its Spec, which is nil if it cannot be built.
type Child struct {
	*model.Link
	Spec Spec
}

// Spec is the checked configuration of one link. Its methods are pure.
type Spec interface {
	// Summary is what "netup check" shows of the link's settings.
	Summary() []Fact
	Traits() Traits
	// Create says how the link is made on the parent with that index, which is zero if it has
	// none. The engine fills in the name and the MAC, and Tune sets the rest.
	Create(parent int) kernel.Create
	// Fits reports whether an existing link of this kind stands on that parent, and has all the
	// settings that cannot change later. One that does not is deleted and made again.
	Fits(v View, parent int) bool
	// Tune returns what is left to do to a link that fits.
	Tune(View) []Step
	// Carries says whether the link can carry traffic. The engine checks its carrier and its parent as well.
	Carries(View) Verdict
}

// Master is the Spec of a link that takes members.
type Master interface {
	Spec
	// Join returns what is left to do to make a link a member with all its per-port options.
	// The engine asks again after the member has joined, and sets it up afterwards.
	Join(v View, member Port) []Step
	// Passes reports whether the link's frames may leave by that member now.
	Passes(member *kernel.Link) bool
}

// Aggregate is a Master that is meant to use all of its members at once.
type Aggregate interface {
	Master
	// Idle returns the indexes of the members that have carrier, and that it leaves out all the same.
	Idle(View) []int
}

// Tagged is the Spec of a link whose frames cross its parent with a VLAN tag.
type Tagged interface {
	Spec
	// Tag returns the VLAN id, and the setting that gave it.
	Tag() (id uint16, from model.Option)
}

// Exclusive is the Spec of a link that has something which no second link should have.
type Exclusive interface {
	Spec
	// Claim names that thing, as in "the table 10", or is empty. parent is the name of the link's parent, if any.
	Claim(parent string) string
}

// Traits say what a link is like, so that nothing outside its kind has to know the kind by name.
type Traits struct {
	// Uplink is set when the link can lead to other machines, so that "online" may wait for it.
	// A bridge that has only guests as its ports cannot.
	Uplink bool
	// Loopback is set when the link only holds addresses, as lo does, so that no packet leaves by it.
	Loopback bool
	// Table is that of a VRF.
	Table uint32
	// Bare is set when the link's packets have no Ethernet header.
	Bare bool
	// MAC says where the link's MAC comes from when the configuration gives none.
	MAC Addressing
	// Overhead is how many bytes of its parent's MTU the link's own headers take.
	Overhead int
	// SourceFrom names a link whose addresses the View is to have.
	SourceFrom string
	// Fragments is set when its packets may be too large for the parent, which is then not given a larger MTU for them.
	Fragments bool
	// ControlsMembers is set when the kernel gives members the link's MAC and MTU, sets them up
	// as they join, and sets them down as they leave.
	ControlsMembers bool
	// Defaults and PortDefaults are the options that the kernel shows for a new link and for a
	// new member. A dry run starts from them.
	Defaults, PortDefaults kernel.Attrs
}

// View is the observed state around a link. It is valid only during the call.
type View struct {
	Self Port
	// Members are those in the kernel, whoever added them.
	Members []*kernel.Link
	// Peer is the other end of a pair, or nil if that is in another namespace.
	Peer *kernel.Link
	// Sources are the addresses of the link that the Traits name for that.
	Sources []kernel.Addr
	// Previous is the link's Spec before the last reload, or nil. What only it asked for goes back to the default.
	Previous Spec
	// Spared are the peers that were there before a reload which is being taken back.
	Spared []kernel.PeerOf
}

// Port is a link with its bridge VLANs.
type Port struct {
	*kernel.Link
	VLANs []kernel.VLANRange
}

// Step is one thing to do. Its Changes are made in order, up to the first that fails.
// A Step that fails does not stop the next.
type Step struct {
	Changes []kernel.Change
	// Interrupts is set when traffic stops for a moment.
	Interrupts bool
}

// Verdict says why a link cannot carry traffic. The zero Verdict says that it can.
type Verdict struct {
	Code reason.Code
	Text string
	// Poll, unless zero, is how soon to read the link and its members again, because the kernel
	// sends no event. It counts also when the link can carry traffic.
	Poll time.Duration
	// Note is something to look at that does not stop traffic, such as "no LACP partner".
	Note string
}

// Addressing says where a link's MAC comes from.
type Addressing struct {
	// FromMember is set when netup picks a member's and keeps it, and FromParent when the kernel
	// keeps it equal to the parent's. With neither, the link keeps the one that it was made with.
	FromMember, FromParent bool
	// BesideParent is set when the link takes the frames for its MAC out of those that its parent gets.
	BesideParent bool
	// Fixed is a MAC that the kind's options give, and CopyOf a link that they take it from.
	Fixed  model.MAC
	CopyOf string
}

// Plan is a loaded configuration, with the Spec of each link that has a kind and is not broken.
type Plan struct {
	*model.Config
	Specs map[string]Spec
	// Earlier is zero unless the plan takes a reload back.
	Earlier kernel.Earlier
}
