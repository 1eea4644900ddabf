// Package replay checks the simulation's model against a real kernel. It plays a scenario on
// both, the second time with the real daemon in namespaces, and compares the end states.
package replay

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/linux/rtnl"
	"github.com/netup/netup/test/internal/lab"
	"github.com/netup/netup/test/sim"
)

// Seeds replays the first scenarios that need bonds or VLANs, or the first that need neither.
func Seeds(t *testing.T, count int, stacked bool) {
	for seed := uint64(1); count > 0; seed++ {
		if sc := sim.GeneratePlain(seed); needsModules(sc) == stacked {
			count--
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				if !stacked { // the guest has one slow processor
					t.Parallel()
				}
				compare(t, sc, stacked)
			})
		}
	}
}

func needsModules(sc *sim.Scenario) bool {
	return slices.ContainsFunc(sc.Configs, func(c sim.Config) bool {
		return slices.ContainsFunc(c.Links, func(w sim.Want) bool { return w.Kind == "bond" || w.Kind == "vlan" })
	})
}

func compare(t *testing.T, sc *sim.Scenario, vlans bool) {
	trace := sim.NewTrace(sc)
	want, violation := sim.Play(sc, trace)
	if violation != nil {
		t.Fatalf("%v\n%s", violation, trace)
	}
	s := newStage(t, sc, vlans)
	s.play()
	var difference string
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s\n%s", difference, trace)
		}
	})
	lab.Eventually(t, "the kernel ends as the model does", func() bool {
		difference = want.Difference(s.state(), "model ", "kernel")
		return difference == ""
	})
	t.Logf("%d actions, and both end with %v", len(sc.Actions), slices.Sorted(maps.Keys(want)))
}

// stage is a scenario on a real kernel.
type stage struct {
	*testing.T
	*sim.Scenario
	machine  *lab.Machine
	networks []*lab.Network
	nics     []nic
	daemon   *lab.Daemon
	wanted   sim.Config
}

type nic struct {
	port     *lab.Port
	name     string
	uncabled bool
}

func newStage(t *testing.T, sc *sim.Scenario, vlans bool) *stage {
	s := &stage{T: t, Scenario: sc, machine: lab.NewMachine(t)}
	s.machine.Probe = func() error { return nil }
	for _, sw := range sc.Switches[:len(sc.Switches)-1] {
		untagged := sw.Segments[0]
		network := lab.NewNetwork(t, lab.Subnet{Gateway4: untagged.Host4(sim.GatewayHost), Gateway6: untagged.Host6(sim.GatewayHost)})
		for id := 1; vlans && id < len(sw.Segments); id++ {
			name := fmt.Sprint("vlan", id)
			network.Run("ip", "link", "add", name, "link", lab.Bridge, "up", "type", "vlan", "id", fmt.Sprint(id))
			network.AddAddress(name, sw.Segments[id].Host4(sim.GatewayHost))
			network.AddAddress(name, sw.Segments[id].Host6(sim.GatewayHost))
		}
		s.networks = append(s.networks, network)
	}
	for _, n := range sc.NICs {
		s.nics = append(s.nics, nic{uncabled: n.Uncabled})
	}
	s.configure(0)
	return s
}

// play keeps the order of the actions, and their times as far as the machine can. The end state must depend on neither.
func (s *stage) play() {
	began, startAt := time.Now(), time.Duration(0)
	for _, a := range s.Actions {
		if s.daemon == nil && a.At > startAt {
			s.start()
		}
		time.Sleep(time.Until(began.Add(a.At)))
		if s.act(a); a.Verb == sim.Restart {
			startAt = a.At + a.For
		}
	}
	if s.daemon == nil {
		s.start()
	}
}

func (s *stage) start() {
	s.daemon = s.machine.StartNetup("--no-hooks")
	s.machine.Status()
}

func (s *stage) configure(which int) {
	s.wanted = s.Configs[which]
	s.machine.Configure(s.wanted.File)
}

// act lets a command fail whose link is not there, since the model then does nothing either.
func (s *stage) act(a sim.Action) {
	switch link := s.wanted.Pick(a.Which); a.Verb {
	case sim.Reload:
		if s.configure(a.Which); s.daemon != nil {
			s.machine.Run("netup", "reload")
		}
	case sim.Restart:
		if s.configure(a.Which); s.daemon != nil {
			s.daemon.Stop()
			s.daemon = nil
		}
	case sim.SetDown:
		s.machine.Try("ip", "link", "set", link.Name, "down")
	case sim.DeleteLink:
		if link.Kind != "" {
			s.machine.Try("ip", "link", "delete", link.Name)
		}
	case sim.FlushAddrs:
		s.machine.Try("ip", "address", "flush", "dev", link.Name, "scope", "global")
	case sim.DelRoutes:
		s.machine.Try("ip", "route", "flush", "dev", link.Name, "proto", "static")
	default:
		s.actOnNIC(a.Verb, s.NICs[a.Which], &s.nics[a.Which])
	}
}

func (s *stage) actOnNIC(verb sim.Verb, spec sim.NIC, n *nic) {
	if verb == sim.CableOut || verb == sim.CableIn {
		n.uncabled = verb == sim.CableOut
	}
	if verb == sim.Plug && n.port == nil {
		network := s.networks[spec.Switch]
		n.port, n.name = network.Plug(s.machine, spec.Name, lab.WithMAC(spec.MAC[:]), lab.NoCarrier), spec.Name
		// A bridge over two of the switch's ports would otherwise make a loop.
		network.Run("bridge", "link", "set", "dev", n.port.Name, "isolated", "on")
	}
	switch {
	case n.port == nil:
	case verb == sim.Unplug:
		n.port.Unplug()
		n.port = nil
	case verb == sim.RenameAway || verb == sim.RenameBack:
		// netup may set the link up again in between, and older kernels then refuse.
		name := map[sim.Verb]string{sim.RenameAway: spec.AwayName(), sim.RenameBack: spec.Name}[verb]
		lab.Eventually(s, "the NIC takes its new name", func() bool {
			link := s.machine.Link(n.name)
			return n.name == name || s.machine.Netlink.LinkSetDown(link) == nil && s.machine.Netlink.LinkSetName(link, name) == nil
		})
		n.name = name
	default:
		n.port.SetCarrier(!n.uncabled)
	}
}

func (s *stage) state() sim.State {
	seen := observed.New(func(int) {})
	err := s.machine.Do(func() error {
		conn, err := rtnl.Open()
		if err != nil {
			return err
		}
		defer conn.Close()
		for _, event := range conn.Poll() {
			seen.Apply(event)
		}
		return nil
	})
	if err != nil {
		s.Fatal(err)
	}
	name := func(index int) string {
		if l := seen.Link(index); l != nil {
			return l.Name
		}
		return ""
	}
	var links []sim.Snapshot
	for _, index := range seen.Indexes() {
		l := seen.Link(index)
		snap := sim.Snapshot{Link: l.Link, ParentName: name(l.Parent), MasterName: name(l.Master), Routes: l.Routes()}
		snap.Addrs = slices.DeleteFunc(l.Addrs, func(a kernel.Addr) bool { return a.Prefix.Addr().IsLinkLocalUnicast() })
		if snap.Kind == "veth" {
			snap.Kind = "" // it stands in for hardware
		}
		links = append(links, snap)
	}
	return s.StateOf(links)
}
