// Package paper is a kernel that exists only in memory. A dry run lets a second engine work on
// it, and so lists what the very code of a reload would do.
//
// It takes every change, and no packet ever comes in.
package paper

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/core/world"
)

// Machine answers the questions that change nothing, which go to the real machine.
type Machine interface {
	Device(index int, name string) world.Device
	Hardware(index int, name string) *match.Hardware
	HasScripts(model.Phase) bool
}

// firstIndex is where the links that are made on paper begin.
const firstIndex = 1 << 29

// World implements world.World.
type World struct {
	Machine
	state  *observed.State
	events []kernel.Event
	// traits are those of the planned links, by name.
	traits func(name string) kind.Traits
	// ownMTUs are what members get back when they leave a master that controls them. The kernel does not show that.
	ownMTUs map[int]int
	// onParent holds the links that have ever stood on each.
	onParent map[int][]int
	// last is the index of the last link that was made.
	last int
	jobs []world.HookJob
}

// New returns a world that starts as the dump says.
func New(real Machine, dump kernel.Dump, ownMTUs map[int]int, traits func(name string) kind.Traits) *World {
	w := &World{Machine: real, state: observed.New(func(int) {}), traits: traits, ownMTUs: ownMTUs, onParent: map[int][]int{}, last: firstIndex}
	w.tell(dump)
	for _, index := range w.state.Indexes() {
		parent := w.state.Link(index).Parent
		w.onParent[parent] = append(w.onParent[parent], index)
	}
	return w
}

func (w *World) tell(event kernel.Event) {
	w.state.Apply(event)
	w.events = append(w.events, event)
}

// Poll implements world.World.
func (w *World) Poll() []kernel.Event {
	events := w.events
	w.events = nil
	return events
}

// Device implements world.World.
func (w *World) Device(index int, name string) world.Device {
	if index >= firstIndex {
		return world.Device{Ready: true}
	}
	return w.Machine.Device(index, name)
}

// Hardware implements world.World.
func (w *World) Hardware(index int, name string) *match.Hardware {
	if index >= firstIndex {
		return &match.Hardware{Ready: true}
	}
	return w.Machine.Hardware(index, name)
}

// RunHooks implements world.World. Nothing runs; Jobs returns the job.
func (w *World) RunHooks(job world.HookJob) { w.jobs = append(w.jobs, job) }

// Jobs returns the hook jobs that were started since the last call.
func (w *World) Jobs() []world.HookJob {
	jobs := w.jobs
	w.jobs = nil
	return jobs
}

// Paths implements world.World. No packet leaves.
func (*World) Paths(netip.Addr) (kernel.Paths, error) { return kernel.Paths{}, nil }

// PathsOf implements world.World.
func (*World) PathsOf(kernel.Flow) (kernel.Paths, error) { return kernel.Paths{}, nil }

// LookUp implements world.World. No answer comes.
func (*World) LookUp(world.Question) {}

// Neighbour implements world.World.
func (*World) Neighbour(int, netip.Addr) (kernel.Neighbour, error) { return kernel.Neighbour{}, nil }

// ForgetNeighbour implements world.World.
func (*World) ForgetNeighbour(int, netip.Addr) {}

// Listen implements world.World.
func (*World) Listen(int, wire.Listen) error { return nil }

// Send implements world.World.
func (*World) Send(int, model.MAC, wire.Packet) error { return nil }

// Publish implements world.World.
func (*World) Publish(world.Publication) {}

// Save implements world.World.
func (*World) Save(world.Record) {}

// Report implements world.World.
func (*World) Report(status.Event) {}
