package engine

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"

	"github.com/netup/netup/engine/internal/acquire"
	"github.com/netup/netup/engine/internal/ledger"
	"github.com/netup/netup/engine/internal/paper"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// maxRounds ends a dry run that would otherwise not come to rest.
const maxRounds = 100_000

// DryRun lists what Configure would change, and changes nothing. It starts a second engine on a
// paper copy of the kernel, as if after a restart, gives that the plan, and notes its steps.
func (e *Engine) DryRun(now clock.Instant, plan *kind.Plan) []world.Difference {
	plan = e.fitToKernel(plan)
	ownMTUs := map[int]int{}
	for index, d := range e.devices {
		ownMTUs[index] = d.mtu.Own()
	}
	w := paper.New(e.world, e.seen.Dump(), ownMTUs, func(name string) kind.Traits {
		if spec := cmp.Or(plan.Specs[name], e.plan.Specs[name]); spec != nil {
			return spec.Traits()
		}
		return kind.Traits{}
	})
	dry := e.copyOn(now, w)
	var found []world.Difference
	add := func(link, text string, interrupts bool) {
		found = append(found, world.Difference{Link: link, Text: model.Printable(text), Interrupts: interrupts})
	}
	warned := map[string]bool{}
	dry.onStep = func(link string, s part.Step) {
		// A renewal, or a move between ranks, follows from the network and not from the plan.
		if _, reads := s.Changes[0].(kernel.Refresh); reads || s.Routine {
			return
		}
		for _, change := range s.Changes {
			subject, text := dry.describe(link, change)
			// The links above may still be in use then, where their down hooks take longer than on paper.
			down, sets := change.(kernel.SetUp)
			add(subject, text, s.Interrupts || (sets && !down.Up && e.seen.HasChild(down.Index)))
			if !warned[subject] && dry.dropsKey(change) {
				warned[subject] = true
				text := "netup stores no key, so a revert cannot bring back the earlier one if netup or the machine has restarted"
				found = append(found, world.Difference{Link: subject, Text: text, Warning: true})
			}
			if deletion, ok := change.(kernel.Delete); ok {
				found = append(found, dry.strays(deletion.Index)...)
			}
		}
	}
	dry.Configure(now, plan)
	for range maxRounds {
		dry.Step(now)
		jobs := w.Jobs()
		if len(jobs) == 0 && dry.quiet() {
			break
		}
		for _, job := range jobs {
			n := dry.jobs.running[job.ID]
			for _, h := range job.Hooks {
				whole, public := ledger.DescribeRun(h)
				if add(n.label(), whole, h.Phase >= model.PreDown && h.Command != ""); h.Stanza.Private || e.private(n) {
					found[len(found)-1].PublicText = public
				}
				found[len(found)-1].Hook = &h
			}
			if n.Config.MadeByHook && job.Hooks[0].Phase == model.PreUp && n.dev == nil {
				_ = w.Apply(kernel.Create{Name: n.Name}) // it fails only if the link is there
			}
			dry.HooksDone(now, job.ID, nil)
		}
	}
	for _, n := range dry.all() {
		for _, d := range e.consequences(n) {
			add(n.label(), d.Text, d.Interrupts)
		}
	}
	return found
}

// copyOn returns an engine in the state of this one, on another world.
func (e *Engine) copyOn(now clock.Instant, w world.World) *Engine {
	start := e.start
	start.Records, start.History, start.Damaged, start.HooksRunning = e.records.All(), e.History(), false, nil
	start.Rand, start.DUID = rand.New(rand.NewPCG(0, 0)), func(mac model.MAC) []byte { return mac[:] }
	// Only what this engine has pinned is pinned, though it may have other leases by now.
	config := *e.plan.Config
	config.Boot.NetRoot = false
	dry := New(w, start)
	dry.line.OnPaper = true
	dry.Configure(now, &kind.Plan{Config: &config, Specs: e.plan.Specs})
	for index, d := range dry.devices {
		if real := e.devices[index]; real != nil {
			// The kernel does not show these, and no record holds them.
			d.claim, d.mtu, d.sysctls = real.claim, real.mtu, real.sysctls
			d.node.builder, d.node.mac = real.node.builder, real.node.mac
			d.ip.Inherit(&real.ip)
			if real.node.Pinned {
				dry.roles.Pin(index)
			}
		}
	}
	for _, n := range e.all() {
		if copied := dry.find(n.Name); copied != nil {
			copied.tries, copied.local = n.tries, n.local
		}
	}
	dry.running = true
	return dry
}

// describe returns the link that a change is for, and what it does. A master's step may move its members.
func (e *Engine) describe(link string, change kernel.Change) (subject, text string) {
	if c, ok := change.(kernel.SetMAC); ok && paper.MadeUp(c.MAC) {
		return link, "take the hwaddress of a link that is made anew"
	}
	c, ok := change.(kernel.SetMaster)
	member := e.seen.Link(c.Index)
	master := e.seen.Link(c.Master)
	switch {
	case !ok || member == nil:
	case master != nil:
		return member.Name, "join " + master.Name
	case e.seen.Link(member.Master) != nil:
		return member.Name, "leave " + e.seen.Link(member.Master).Name
	}
	return link, change.String()
}

// consequences lists what becomes of a link of the dry run beyond its steps: that depends on the
// network or on a device, and so does not happen on paper.
func (e *Engine) consequences(n *node) (found []world.Difference) {
	before := &node{Role: roles.Role{Config: &model.Link{}, Traits: &roles.Hardware}}
	if old := e.find(n.label()); old != nil && old.Active {
		before = old
	}
	if !n.Active {
		return nil
	}
	if n.dev == nil && !before.Active {
		found = append(found, world.Difference{Text: "bring up, but " + n.wait.Text})
	}
	found = append(found, newNames(before.Spec, n.Spec)...)
	inUse := before.carrying() && (before.Config.Addressed() || len(before.children) > 0)
	for _, c := range acquire.Compare(before.Config, n.Config) {
		found = append(found, world.Difference{Text: c.Text, Interrupts: c.Interrupts && inUse})
	}
	leases := before.leases()
	learnt := leases.DNS()
	if leases.Use = n.Config.Leases; !reflect.DeepEqual(before.Config.DNS, n.Config.DNS) || !reflect.DeepEqual(learnt, leases.DNS()) {
		found = append(found, world.Difference{Text: "publish other DNS settings"})
	}
	return found
}

// newNames lists the endpoints' names that a reload brings. What they lead to cannot be known on paper.
func newNames(before, now kind.Spec) (found []world.Difference) {
	known := map[kind.Endpoint]bool{}
	for i, spec := range []kind.Spec{before, now} {
		shakes, ok := spec.(kind.Handshaking)
		if !ok {
			continue
		}
		for _, e := range shakes.Endpoints() {
			if i > 0 && e.Name != "" && !known[e] {
				found = append(found, world.Difference{Text: fmt.Sprintf("look up %s for the peer %s", e.Name, e.Peer)})
			}
			known[e] = true
		}
	}
	return found
}
