package sim

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/world"
)

// State is an end state: a line for each configured link.
type State map[string]string

// Snapshot is a link with what netup has put on it, in the model or in a real kernel.
type Snapshot struct {
	kernel.Link
	ParentName, MasterName string
	Addrs                  []kernel.Addr
	Routes                 []kernel.Route
}

// A lease that comes after the machine is online is ranked down by a multiple of latePenalty, by design.
const latePenalty, silentPenalty = 10_000, 1_000_000

// line describes a link without what may depend on the past, by design: its index, the
// host part of a lease, the rank of a lease that came late or before an edit, and an MTU that
// nothing asks for, where a VLAN has inherited it or an earlier configuration has set it.
func (s *Scenario) line(w Want, snap Snapshot) string {
	edited, final := len(s.Configs) > 1, s.Final()
	inherited := w.Parent != "" || slices.ContainsFunc(w.Members, func(m string) bool { return final.link(m).Kind == "vlan" })
	if w.MTU == 0 && (edited || inherited) {
		snap.MTU = 0
	}
	for i := range snap.Addrs {
		if a := &snap.Addrs[i]; a.Valid != kernel.Forever {
			ip := a.Prefix.Addr()
			a.Prefix = netip.PrefixFrom(netip.PrefixFrom(ip, ip.BitLen()-8).Masked().Addr(), a.Prefix.Bits())
		}
	}
	// Temporary routes follow the routers' advertisements and the faults of the moment.
	snap.Routes = slices.DeleteFunc(snap.Routes, func(r kernel.Route) bool { return r.Protocol == kernel.ProtocolDetour })
	for i := range snap.Routes {
		snap.Routes[i].Table = min(snap.Routes[i].Table, 1) // A VRF keeps the number that it was first given.
		switch r := &snap.Routes[i]; {
		case r.Protocol == kernel.ProtocolDHCP && edited:
			r.Metric -= r.Metric % silentPenalty
		case r.Protocol == kernel.ProtocolDHCP:
			r.Metric -= r.Metric % silentPenalty / latePenalty * latePenalty
		case r.Via.Is6():
			r.Metric %= silentPenalty // this depends on the kernel's own routes, so unusedWay checks it
		}
	}
	return snap.String()
}

func (s Snapshot) String() string {
	var parts []string
	for _, a := range s.Addrs {
		parts = append(parts, strings.TrimSpace(a.Prefix.String()+" "+a.Label))
	}
	for _, r := range s.Routes {
		parts = append(parts, r.String())
	}
	slices.Sort(parts)
	return fmt.Sprintf("kind %q parent %q master %q up %t carrier %t mtu %d [%s]",
		s.Kind, s.ParentName, s.MasterName, s.Up, s.Carrier, s.MTU, strings.Join(parts, ", "))
}

func (s *run) snapshot(l *link, keep func(maker, netip.Addr) bool) Snapshot {
	snap := Snapshot{Link: l.Link, ParentName: s.nameOf(l.Parent), MasterName: s.nameOf(l.Master)}
	for _, a := range l.addrs {
		if keep(a.maker, a.ip()) {
			snap.Addrs = append(snap.Addrs, a.Addr)
		}
	}
	for _, r := range s.kernel.routes {
		if r.Index == l.Index && keep(r.maker, r.Via) {
			snap.Routes = append(snap.Routes, r.Route)
		}
	}
	return snap
}

func (s *run) state() State {
	var links []Snapshot
	for _, w := range s.Final().Links {
		if l := s.kernel.byName(w.Name); l != nil {
			snap := s.snapshot(l, func(by maker, ip netip.Addr) bool { return by == byNetup && !s.strayLease(w, ip) })
			snap.Carrier = s.kernel.carries(l) // a foreign port gives a bridge carrier too
			if !snap.Carrier {
				// A lease outlives carrier, so whether there is one depends on the past.
				snap.Addrs = slices.DeleteFunc(snap.Addrs, func(a kernel.Addr) bool { return a.Valid != kernel.Forever })
				snap.Routes = slices.DeleteFunc(snap.Routes, func(r kernel.Route) bool { return r.Protocol == kernel.ProtocolDHCP })
			}
			links = append(links, snap)
		}
	}
	return s.StateOf(links)
}

// macs returns the address of each link of the end state. A first boot takes that of the first member to arrive, so these
// are compared only with the next boot of the same machine.
func (s *run) macs() State {
	macs := State{}
	for name := range s.state() {
		if !s.Final().link(name).standsAlone() { // The kernel draws theirs at random.
			macs[name] = "mac " + s.kernel.byName(name).MAC.String()
		}
	}
	return macs
}

// storedMACs returns what the next boot would know of the addresses that netup has chosen.
func (s *run) storedMACs() map[string]world.Record {
	stored := map[string]world.Record{}
	for name, r := range s.records {
		if r = r.Lasting(); !r.MAC.IsZero() {
			stored[name] = world.Record{Name: name, MAC: r.MAC, MACFrom: r.MACFrom}
		}
	}
	return stored
}

// StateOf returns the end state of the configured links that have a device.
func (s *Scenario) StateOf(links []Snapshot) State {
	state, final := State{}, s.Final()
	find := func(name string) int { return slices.IndexFunc(links, func(l Snapshot) bool { return l.Name == name }) }
	for _, w := range final.Links {
		if i := find(w.Name); i >= 0 && final.hasDevice(w, func(name string) bool { return find(name) >= 0 }) {
			state[w.Name] = s.line(w, links[i])
		}
	}
	return state
}

// Difference describes the first link that differs, or returns "".
func (s State) Difference(other State, ours, theirs string) string {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if s[name] != other[name] {
			return fmt.Sprintf("%s differs\n  %s: %s\n  %s: %s", name, ours, s[name], theirs, other[name])
		}
	}
	if len(s) != len(other) {
		return fmt.Sprintf("the links differ\n  %s: %v\n  %s: %v", ours, s, theirs, other)
	}
	return ""
}
