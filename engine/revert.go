package engine

import (
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Holdings returns what is netup's now, and how far each link has come.
func (e *Engine) Holdings() world.Holdings {
	h := world.Holdings{Links: map[string]world.Progress{}, Earlier: kernel.Earlier{Tables: e.seen.VRFs()}}
	for _, n := range e.all() {
		r, leases := e.records.Get(n.label()), n.leases()
		progress := world.Progress{
			Hold: r.Hold, Made: n.Active && n.Spec != nil, Up: n.Active && n.builder.Ready(),
			Leased4: leases.DHCP4 != nil, Leased6: leases.DHCP6.Address().IsValid(), HookRunning: n.hooks.Running(), HookFailed: len(n.hooks.Failures()) > 0,
		}
		h.Owned = append(h.Owned, n.policy.Keys()...)
		d := n.dev
		if d != nil {
			progress.OriginalMTU = d.mtu.Original()
		}
		if h.Links[n.kernelName()] = progress; d == nil {
			continue
		}
		h.Owned = append(h.Owned, d.ip.Keys(d.Name)...)
		if d.WireGuard != nil {
			for _, p := range d.WireGuard.Peers {
				h.Earlier.Peers = append(h.Earlier.Peers, kernel.PeerOf{Link: d.Name, Key: p.Key})
			}
		}
		kept := world.Record{Name: r.Name, LeaseMAC: d.MAC, DHCP4: leases.DHCP4, MAC: r.MAC, MACFrom: r.MACFrom, GivenMAC: r.GivenMAC, OriginalMAC: r.OriginalMAC}
		if leases.DHCP6.Address().IsValid() {
			kept.DHCP6 = leases.DHCP6
		}
		if !kept.Empty() {
			h.Records = append(h.Records, kept)
		}
	}
	return h
}

// Recall has links go back to the leases and the chosen MACs of earlier Holdings. It goes with the Configure of
// the plan of that time, and holds until the next Recall.
func (e *Engine) Recall(records []world.Record) {
	e.recalled = map[string]world.Record{}
	for _, earlier := range records {
		// A session takes up each recalled lease once, and may have had this very one in an earlier revert.
		earlier.DHCP4, earlier.DHCP6 = copyOf(earlier.DHCP4), copyOf(earlier.DHCP6)
		e.recalled[earlier.Name] = earlier
		n := e.find(earlier.Name)
		if r := e.records.Get(earlier.Name); !earlier.MAC.IsZero() && (r.MAC != earlier.MAC || r.MACFrom != earlier.MACFrom) {
			r.MAC, r.MACFrom = earlier.MAC, earlier.MACFrom
			if e.store(r); n != nil {
				n.mac.Recall(r)
			}
		}
		if n != nil && !earlier.GivenMAC.IsZero() {
			n.mac.Adopt(earlier)
		}
		if n != nil {
			e.dirty.push(n)
		}
	}
}

func copyOf(lease *proto.Lease) *proto.Lease {
	if lease == nil {
		return nil
	}
	return new(*lease)
}

// Reverted makes the engine forget what a trial has taught it. On the links that had no failed hook before, it drops the
// failures of the commands that done accepts: an up command that runs again may fail only because its work is still in place.
func (e *Engine) Reverted(before map[string]world.Progress, done func(command string) bool) {
	for _, n := range e.all() {
		then := before[n.kernelName()]
		if n.dev != nil && then.OriginalMTU != 0 {
			n.dev.mtu.Recall(then.OriginalMTU) // A daemon that started during the trial took the trial's for the link's own.
		}
		if then.Up && !then.HookFailed && len(n.hooks.Failures()) > 0 {
			n.hooks.Forgive(done)
			e.dirty.push(n)
		}
	}
}

// JobRuns reports whether a hook job has yet to end.
func (e *Engine) JobRuns(id int) bool { return e.jobs.running[id] != nil }

// strays warns of what other programs have put on a link that is about to be deleted.
func (e *Engine) strays(index int) (found []world.Difference) {
	warn := func(l *kernel.Link, format string) {
		text := fmt.Sprintf(format, e.seen.Link(index).Name)
		found = append(found, world.Difference{Link: model.Printable(l.Name), Text: model.Printable(text), Warning: true})
	}
	for _, port := range e.seen.Members(index) {
		if d := e.devices[port.Index]; d == nil || d.claim.Joined() != index {
			warn(port, "another program put it in %s, and it will be dropped from that")
		}
	}
	if e.seen.HasChild(index) {
		for _, l := range e.Links() {
			if d := e.devices[l.Index]; l.Parent == index && (d == nil || !d.claim.Managed()) {
				warn(&l, "another program made it on %s, and it will be deleted with that")
			}
		}
	}
	return found
}

// dropsKey reports whether a change replaces or removes a key that a WireGuard link has.
func (e *Engine) dropsKey(change kernel.Change) bool {
	switch c := change.(type) {
	case kernel.SetWireGuard:
		had := e.seen.Link(c.Index).WireGuard
		return c.PrivateKey.Known() && had != nil && had.PrivateKey.Known()
	case kernel.SetPeer:
		shared := func(p *kernel.Peer) bool {
			return p.Key == c.Peer.Key && strings.Trim(p.PresharedKey.Reveal(), "\x00") != ""
		}
		had := e.seen.Link(c.Index).WireGuard
		return c.Does&(kernel.SetPresharedKey|kernel.RemovePeer) != 0 && had != nil && slices.ContainsFunc(had.Peers, shared)
	}
	return false
}

// Links returns the kernel's links.
func (e *Engine) Links() (links []kernel.Link) {
	for _, index := range e.seen.Indexes() {
		links = append(links, e.seen.Link(index).Link)
	}
	return links
}
