// Package world is all that the engine sees of the machine. The daemon implements it with the
// real kernel, and the simulation with a model.
package world

import (
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/wire"
)

// World is called only from the engine's goroutine. No method waits for anything but the kernel,
// and none calls back into the engine.
type World interface {
	// Apply makes a change. Once it has succeeded, the next Poll shows its effect.
	Apply(kernel.Change) error
	// Poll returns the events since the last call, in order. The first call returns a Dump.
	Poll() []kernel.Event
	// Paths asks the kernel for every way that a new connection to the address may take. It sends no packet.
	Paths(netip.Addr) (kernel.Paths, error)
	// PathsOf is Paths for the outer packets of a tunnel.
	PathsOf(kernel.Flow) (kernel.Paths, error)
	// Neighbour reads the kernel's entry for a neighbour, and watches it: from now on each change gives
	// a NeighbourChanged, until ForgetNeighbour or the end of the link.
	Neighbour(index int, addr netip.Addr) (kernel.Neighbour, error)
	// ForgetNeighbour ends the watch. It leaves the kernel's entry alone.
	ForgetNeighbour(index int, addr netip.Addr)
	// Device says what udev and sysfs know of a link.
	Device(index int, name string) Device
	// Hardware is called only for a plan that picks links by more than netlink shows.
	Hardware(index int, name string) *match.Hardware

	// Listen replaces the set of packets that a link hears. The empty set frees its sockets.
	Listen(index int, what wire.Listen) error
	// Send sends from the given address, on a link that listens.
	Send(index int, from model.MAC, p wire.Packet) error

	// HasScripts reports whether the if-*.d folder of that phase holds a script that netup would run.
	HasScripts(model.Phase) bool
	// RunHooks starts a job, after all that was saved is written. Engine.HooksDone must follow.
	RunHooks(HookJob)
	// Publish starts to publish. Engine.Published must follow, for this or a later Seq.
	Publish(Publication)
	// LookUp starts to look a name up. Engine.LookedUp must follow.
	LookUp(Question)
	// Save stores a link's record, or forgets an empty one.
	Save(Record)
	// Report tells the log and the watchers of a change.
	Report(status.Event)
}

// Question asks for the addresses of a host.
type Question struct {
	Name string
	// Mark is that of a tunnel's outer packets, so that the question takes the same way.
	Mark uint32
}

// Device is what udev and sysfs know of a link.
type Device struct {
	// Ready is set once udev has finished with it, or if no udev runs.
	Ready         bool
	USB, Wireless bool
}

// HookJob is a list of hooks for one link. They run in order, and a failure does not stop the rest.
// A job with none waits for the hook that an earlier daemon left running for the link.
type HookJob struct {
	ID int
	// Link is the kernel's name for the link.
	Link  string
	Hooks []Hook
	// Urgent is set for a link that the boot waits for, or that may lead out. Its job goes before the others.
	Urgent bool
}

// Hook is a command of a stanza, or with no Command the scripts in the folder of that phase.
type Hook struct {
	Stanza  *model.Stanza
	Phase   model.Phase
	Command string
	// Pos is where the Command was written.
	Pos model.Pos
}

// HookProgress is what a running job is doing.
type HookProgress struct {
	// Text is the command, and the end of what it has printed.
	Text string
	// Private is set when only root may see that.
	Private bool
}

// HookFailure is a command or a script that failed or ran out of time.
type HookFailure struct {
	Phase   string `json:"phase"`
	Command string `json:"command"`
	Error   string `json:"error"`
	// Output is the end of what it printed, safe for a terminal.
	Output string `json:"output,omitempty"`
	// Private is set when only root may see the command and its output. Place tells the others which hook it is.
	Private bool   `json:"private,omitempty"`
	Place   string `json:"place,omitempty"`
}

// HookLimit is how long one command or script may run.
const HookLimit = 60 * time.Second

// Publication is all that netup tells the rest of the machine. Each replaces the one before.
type Publication struct {
	Seq int
	// DNS is in order of preference.
	DNS []LinkDNS
	// Hostname is set when the machine has none, or with ForceHostname in any case.
	Hostname      string
	ForceHostname bool
	// TimeServers are addresses and names, in order of preference.
	TimeServers []string
	// Leases are the DHCPv4 leases, by link index.
	Leases map[int]*proto.Lease
}

// LinkDNS is the resolver configuration from one source.
type LinkDNS struct {
	// Link is the kernel's name for the link. It is empty for the kernel arguments.
	Link string
	// VRF is the one that the link is in, or is.
	VRF string
	// Static is set for the dns-* options of the interfaces file.
	Static bool
	model.DNS
}
