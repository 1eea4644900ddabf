package engine

import (
	"cmp"
	"net/netip"

	"github.com/netup/netup/engine/internal/acquire"
	"github.com/netup/netup/engine/internal/alert"
	"github.com/netup/netup/engine/internal/carrier"
	"github.com/netup/netup/engine/internal/conflict"
	"github.com/netup/netup/engine/internal/health"
	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/journal"
	"github.com/netup/netup/engine/internal/ledger"
	"github.com/netup/netup/engine/internal/link"
	"github.com/netup/netup/engine/internal/mac"
	"github.com/netup/netup/engine/internal/mtu"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/policy"
	"github.com/netup/netup/engine/internal/remake"
	"github.com/netup/netup/engine/internal/retry"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/engine/internal/slaac"
	"github.com/netup/netup/engine/internal/sysctl"
	"github.com/netup/netup/engine/internal/twin"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/core/world"
)

// node is a role in the wanted network, with the state of the parts that outlasts any one device.
type node struct {
	// Role is the engine's copy. The pointers below are its IDs, looked up.
	roles.Role
	parent, master            *node
	members, children, copies []*node
	dev                       *device
	// formerParents have been replaced by a reload. One that is leaving still waits for this link to go.
	formerParents []*node

	builder link.Builder
	local   link.LocalMAC
	mac     mac.Choice
	hooks   ledger.Ledger
	policy  policy.Holder
	turn    turn
	tries   remake.Tries
	retry   retry.History
	twins   twin.Search
	alerts  alert.Link
	journal journal.Link

	// wait, notes and wake collect the parts' results during a visit.
	wait  part.Wait
	notes []string
	wake  clock.Instant
	// refused are the changes that have failed during the visit.
	refused []error
	// timer is the node's place in the heap of timers, and job the ID of its hook job.
	timer, job int
	// shown is what its neighbours have last been told.
	shown outward
	// dropped is set once the role is gone, though the node may still be in a queue.
	dropped bool
}

// device is a kernel link, with the state of the parts that put something on it. It stays the
// same when a rename or a reload gives the link another role, so what the new role does not want
// is simply removed.
type device struct {
	*observed.Link
	node *node
	info world.Device

	claim     link.Claim
	mtu       mtu.State
	sysctls   sysctl.State
	carrier   carrier.State
	sessions  acquire.Sessions
	slaac     slaac.State
	probes    health.Probes
	conflicts conflict.State
	ip        ip.State
	// tunnel is nil for most links.
	tunnel *tunnel

	// unsent are the packets of this visit, which leave once the link listens.
	unsent    []wire.Packet
	listening wire.Listen
	// watched are the neighbours of which the kernel sends events.
	watched []netip.Addr
}

// outward is all that a node's neighbours depend on.
type outward struct {
	index, master, mtu int
	losses, failovers  int
	// idle is the sum of the indexes of the members that it leaves out.
	idle                  int
	mac                   model.MAC
	ready, carrying, busy bool
	macFinal, replacing   bool
	stage                 part.Stage
}

func (n *node) outward() outward {
	o := outward{
		ready: n.builder.Ready(), carrying: n.carrying(), busy: n.busy(),
		macFinal: n.macFinal(), replacing: n.builder.ReplacingMembers(), stage: n.wait.Stage,
	}
	if o.carrying {
		o.stage = part.StageLink
	}
	if d := n.dev; d != nil {
		o.index, o.master, o.mtu, o.mac = d.Index, d.Master, d.MTU, d.MAC
		o.losses, o.failovers = d.Losses, d.carrier.Failovers()
		for _, index := range d.carrier.Idle() {
			o.idle += index
		}
	}
	return o
}

func (n *node) managed() bool  { return n.dev != nil && n.dev.claim.Managed() }
func (n *node) carrying() bool { return n.dev != nil && n.dev.carrier.Carrying() }
func (n *node) loopback() bool { return n.Name == model.Loopback }

func (n *node) isVRF() bool { return n.Traits.Table != model.TableMain }

// outsideVRF reports whether the link has yet to join its VRF, and so may have no address.
func (n *node) outsideVRF() bool {
	return n.master != nil && n.master.isVRF() && !n.inMaster() && !n.Pinned
}

// busy reports whether something of netup's is on the link, or runs for it.
func (n *node) busy() bool {
	return n.managed() || n.local.Bridge() != 0 || !n.policy.Empty() || n.hooks.Running() || n.hooks.Started()
}

// leaving reports whether the link is to be taken down, for good or in order to be made again.
func (n *node) leaving() bool { return !n.Active || n.builder.Rebuilding() }

// beingCleared reports whether netup is about to take what it has put on the link away.
func (n *node) beingCleared() bool { return n.leaving() && n.managed() }

// label is what people call the link.
func (n *node) label() string {
	if n.dev != nil && (n.Origin != part.Declared || n.Config.Matched()) {
		return n.dev.Name
	}
	return n.Name
}

func (n *node) kernelName() string {
	if n.dev == nil {
		return n.Name
	}
	return n.dev.Name
}

// link returns the kernel's link, or nil.
func (n *node) link() *observed.Link {
	if n.dev == nil {
		return nil
	}
	return n.dev.Link
}

func (n *node) lower() []*node { return withFirst(n.parent, n.members) }
func (n *node) upper() []*node { return withFirst(n.master, n.children) }

func withFirst(first *node, rest []*node) []*node {
	if first == nil {
		return rest
	}
	return append([]*node{first}, rest...)
}

// inMaster reports whether the kernel has the link under its configured master.
func (n *node) inMaster() bool {
	return n.dev != nil && n.master != nil && n.master.dev != nil && n.dev.Master == n.master.dev.Index
}

func (n *node) hasJoinedMember() bool { return slices.ContainsFunc(n.members, (*node).inMaster) }

func (n *node) hops() part.Hops {
	if n.dev == nil {
		return part.Hops{}
	}
	return n.dev.probes.Hops(n.dev.Link, n.carrying())
}

func (n *node) leases() part.Leases {
	if n.dev == nil {
		return part.Leases{}
	}
	leases := n.dev.sessions.Leases()
	leases.Use = n.Config.Leases
	return leases
}

func byOrder(a, b *node) int { return cmp.Or(roles.Compare(&a.Role, &b.Role), cmp.Compare(a.ID, b.ID)) }

// all returns the declared nodes in the plan's order, and then the others that have a device.
func (e *Engine) all() []*node {
	return slices.DeleteFunc(list.ValuesBy(e.nodes, byOrder), func(n *node) bool { return n.Origin != part.Declared && n.dev == nil })
}

func (e *Engine) find(name string) *node { return e.nodes[e.roles.Find(e.seen, name)] }

func (e *Engine) isBootDevice(n *node) bool {
	boot := e.plan.BootDevice
	return boot != "" && (boot == n.Name || (n.dev != nil && n.dev.IsPort() && boot == n.dev.OwnMAC().String()))
}
