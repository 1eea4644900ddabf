package engine

import (
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/world"
)

// node is a role in the wanted network. A device fills it, once there is one.
type node struct {
	name           string
	cfg            *model.Link
	spec, previous kind.Spec
	origin         origin
	order          int

	parent, master    *node
	children, members []*node
	// base is bottom's answer, once it has been asked under this plan.
	base *node
	// copies take their MAC from this link.
	copies []*node
	// minMTU is what the links above need.
	minMTU int
	// gatewayRank is how many static gateways of each family come before this link's.
	gatewayRank [2]uint32
	// leaseRank is how many DHCP links come before this one.
	leaseRank uint32

	active bool
	// retired is set when the plan no longer has the link, and dropped once it is also cleared away.
	retired, dropped bool
	// rebuild is set while the link is taken apart in order to be made again.
	rebuild bool
	// shedding is set while a master whose members are all replaced may still have an old one.
	shedding bool

	dev *device
	// built is set once netup has made the link, on the parent with index builtOn.
	built   bool
	builtOn int
	// prepared is set while the link is built and up, so that others can stand on it.
	prepared bool
	carrying bool
	mac      chosenMAC
	hooks    hookState
	attempts []attempt

	wake  clock.Instant
	timer int
	wait  wait
	notes []string
	shown outward
	judgement
	timeline client.Timeline
}

// origin says why a node exists.
type origin uint8

const (
	// declared nodes are in the plan by name or MAC. All others live only as long as their device.
	declared origin = iota
	matched
	patternMember
	everyNIC
	// foreign nodes watch a link that netup does not manage, or clear one that it no longer does.
	foreign
)

// device is a kernel link, with all that netup has put on it. It stays the same when a rename or
// a reload gives the link another role, so what the new role does not want is simply removed.
type device struct {
	*observed.Link
	node *node
	info world.Device

	// engaged is set while netup manages the link, and made if it is also netup's to delete.
	engaged, made bool
	// pinned links carry the root file system.
	pinned bool
	// joined is the master that netup put the link under.
	joined int
	addrs  []ownedAddr
	routes []kernel.Route
	// syncedDowns is the link's count of downs when addrs and routes were last put in place.
	syncedDowns int
	// routeLingers is set while an unwanted route stays because its successor cannot be added.
	routeLingers bool
	// mtuEpoch is the state in which the IPv6 MTU was written.
	mtuEpoch mtuEpoch
	// sysctls are those that this daemon has written, and claimed also those of the daemons before it.
	sysctls, claimed []model.Sysctl
	// ownMTU is the configured MTU, and firstMTU the one to go back to without it.
	ownMTU, firstMTU int
	// mtuDue is set while the kernel refuses the wanted MTU.
	mtuDue    bool
	described bool

	losses int
	// legs are the links that its frames leave by, and failovers counts their changes.
	legs      []leg
	failovers int
	refreshed bool
	pollAt    clock.Instant

	talk
}

// outward is all that a node's neighbours depend on.
type outward struct {
	index, master, mtu       int
	losses, failovers        int
	mac                      model.MAC
	prepared, carrying, busy bool
	settled, shedding        bool
	stage                    stage
}

func (n *node) outward() outward {
	o := outward{prepared: n.prepared, carrying: n.carrying, busy: n.busy(), settled: n.macSettled(), shedding: n.shedding, stage: n.wait.stage}
	if n.carrying {
		o.stage = stageLink
	}
	if d := n.dev; d != nil {
		o.index, o.master, o.mtu, o.mac = d.Index, d.Master, d.MTU, d.MAC
		o.losses, o.failovers = d.Losses, d.failovers
	}
	return o
}

// busy reports whether something of netup's is on the link, or runs for it.
func (n *node) busy() bool {
	return (n.dev != nil && n.dev.engaged) || n.hooks.job != nil || len(n.hooks.ledger) > 0
}

// label is what people call the link.
func (n *node) label() string {
	if n.dev != nil && (n.origin != declared || n.cfg.Select != model.ByName) {
		return n.dev.Name
	}
	return n.name
}

func (n *node) wakeAt(t clock.Instant) { n.wake = min(n.wake, t) }

func (n *node) loopback() bool { return n.name == model.Loopback }

// autoconfigures reports whether the link asks routers or DHCPv6 for its IPv6 addresses.
func (n *node) autoconfigures() bool {
	return n.cfg.IPv6 != model.IPv6Unasked && n.cfg.IPv6 != model.IPv6LinkLocal
}

func (n *node) lower() []*node {
	if n.parent != nil {
		return append([]*node{n.parent}, n.members...)
	}
	return n.members
}

func (n *node) upper() []*node {
	if n.master != nil {
		return append([]*node{n.master}, n.children...)
	}
	return n.children
}

func (n *node) standsOn(other *node) bool {
	return n == other || slices.ContainsFunc(n.lower(), func(l *node) bool { return l.standsOn(other) })
}

// inMaster reports whether the kernel has the link under its configured master.
func (n *node) inMaster() bool {
	return n.dev != nil && n.master != nil && n.master.dev != nil && n.dev.Master == n.master.dev.Index
}

func (d *device) port() kind.Port { return kind.Port{Link: &d.Link.Link, VLANs: d.VLANs} }

func (e *Engine) view(n *node) kind.View {
	return kind.View{Self: n.dev.port(), Members: e.seen.Members(n.dev.Index), Previous: n.previous}
}
