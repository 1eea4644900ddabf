// Package online is the rule of docs/online.md: when a link is usable, when the machine is
// online, and what it waits for until then. It is told facts and the time, and changes nothing.
//
//   - link.go judges one link.
//   - required.go says which links the machine waits for, and for how long.
//   - paths.go says which of the kernel's paths count, and how new a proof must be.
//   - outage.go tells a lost way out from an isolated network.
//   - machine.go gives the verdict.
//   - explain.go gives the reasons.
//   - condition.go answers callers that wait for less than "online".
package online

import (
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

// Role is what the plan says of a link.
type Role struct {
	ID part.ID
	// Label is what people call the link, and Order its place in the plan.
	Label  string
	Order  int
	Origin part.Origin
	Config *model.Link
	Uplink part.Uplink
	// Active is set when the link should be up, and Member when it should be in a master.
	Active, Member bool
	// Virtual is set when netup makes the link, and so does not wait for a device.
	Virtual, Loopback, BootDevice bool
	// Shadowed is set when the NIC that it picks has another role.
	Shadowed bool
	// Spare is set when another NIC already satisfies the pattern that requires this one.
	Spare bool
	// Elected is set for the one of all NICs that has got the static addresses.
	Elected bool
}

// Link is all that the rule knows of a link.
type Link struct {
	Role
	// Device is nil while there is none.
	Device *observed.Link
	// Built is set when the link is made and up, and Joined when it is in its master.
	Built, Joined bool
	// Leftovers is set while something that is no longer wanted is still on it, because its removal has failed.
	Leftovers bool
	// Blocked is why it is not built, carries no traffic, or lacks a change that the kernel refuses.
	Blocked part.Wait
	Hops    part.Hops
	// FarEnd is nil unless it is a tunnel whose far end is known.
	FarEnd *part.FarEnd
	// Gaps counts the times that it has stopped carrying traffic.
	Gaps     int
	Hooks    Hooks
	Families [2]Family
	Leases   part.Leases
	// LeasesDefault is set when its lease has a default route that netup will add.
	LeasesDefault bool
}

// Hooks is how far a link's hooks have come.
type Hooks struct {
	// Running says what the hook that runs is doing, and Phase is its phase. It is empty if none runs.
	Running string
	Phase   model.Phase
	// WentUp is set once an up hook has ended, and UpDue while an up command runs or none has yet.
	WentUp, UpDue bool
}

// Family is what a link that carries traffic still lacks of one IP version, apart from a gateway's answer.
type Family struct {
	Lacks part.Wait
	// Confirming is set while its lease may belong to another network.
	Confirming bool
	// Ways are the next hops on this link that the kernel may choose toward the world, in any table.
	Ways []kernel.Route
	// Anchored is set when those take their source from a loopback, so that the link needs no address.
	Anchored bool
}

// Machine is all that the rule knows beyond the links.
type Machine struct {
	Now clock.Instant
	// Paths are, for each family, the WayOut.
	Paths [2]kernel.Paths
	// Settling is set while a hook runs, which may put off a change that was asked for.
	Settling bool
	// Published is set once the name servers are, or that has failed.
	Published bool
	// Unnamed counts the links that wait for udev. Unclaimed are the NICs that nothing configures.
	Unnamed   int
	Unclaimed []string
}

// Plan is what the rule knows of the configuration.
type Plan struct {
	// Templates stand for any number of NICs.
	Templates []*model.Link
	// Awaited says which source is asked for but not there yet.
	Awaited string
	// SecondFamily replaces that grace, unless zero.
	SecondFamily time.Duration
}
