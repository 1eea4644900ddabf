package sim

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/core/world"
)

// raceLimit is how long a racing action waits for a call to race with.
const raceLimit = 500 * ms

func (s *run) schedule(a Action) {
	for len(s.racing) > 0 {
		s.actRacing()
	}
	if !a.Racing {
		s.act(a)
		return
	}
	s.racing = append(s.racing, a)
	s.after(raceLimit, func() {
		if len(s.racing) > 0 {
			s.actRacing()
		}
	})
}

func (s *run) race() {
	if len(s.racing) > 0 && s.dice.percent(40) {
		s.actRacing()
	}
}

func (s *run) actRacing() {
	a := s.racing[0]
	s.racing = s.racing[1:]
	s.act(a)
}

func (s *run) act(a Action) {
	s.log("== %s", a)
	if a.Verb != Fetch && a.Verb != Wait {
		s.lastAction = s.now
	}
	switch a.Verb {
	case Plug, Unplug, CableOut, CableIn, MoveAway, MoveBack, RenameAway, RenameBack:
		s.actOnNIC(a.Verb, s.nics[a.Which])
	case Reload, Restart, Stall, Overflow, IfDown, IfUp:
		s.actOnDaemon(a)
	case KillGateway, ReviveGateway:
		s.fabric[s.nics[a.Which].Switch].setGateways(s.now, a.Verb == ReviveGateway)
	case Fetch:
		s.fetch()
	case Wait:
		s.daemon.tell(0, s.daemon.startWait)
	case AddDocker:
		s.addDocker()
	default:
		if l := s.kernel.byName(s.Configs[s.wanted].Pick(a.Which).Name); l != nil && l.named {
			s.log("== that is %s", l.Name)
			s.meddle(a.Verb, l)
		}
	}
	s.kernel.settle()
}

// Pick returns the link that an Action's Which means.
func (c Config) Pick(which int) Want { return c.Links[which%len(c.Links)] }

// AwayName is what RenameAway calls the NIC.
func (n NIC) AwayName() string { return "old" + n.Name }

func (s *run) actOnNIC(verb Verb, n *nic) {
	k, l := s.kernel, n.link
	switch {
	case verb == CableOut || verb == CableIn:
		n.cabled = verb == CableIn
	case verb == MoveAway || verb == MoveBack:
		s.move(n.Switch, map[Verb]int{MoveAway: len(s.fabric) - 1, MoveBack: n.Switch}[verb])
	case verb == Plug && l == nil:
		s.plug(n)
	case verb == Plug || l == nil:
	case verb == Unplug:
		k.remove(l)
		n.link = nil
	case l.named:
		name := map[Verb]string{RenameAway: n.AwayName(), RenameBack: n.Name}[verb]
		if l.Name != name {
			k.setUp(l, false)
			l.Name = name
		}
	}
}

// move takes all the cables of a switch along, since a bond across two networks has no right behaviour.
func (s *run) move(home, to int) {
	for _, n := range s.nics {
		if n.Switch == home {
			n.to = s.fabric[to]
			n.reset(s.kernel)
		}
	}
}

func (s *run) plug(n *nic) {
	l := s.kernel.add(kernel.Link{Name: n.Name, Kind: n.Kind, NoARP: n.NoARP, MAC: n.MAC, PermanentMAC: n.MAC})
	l.nic, n.link, n.forwardsFrom, n.sent = n, l, clock.Never, [2][]clock.Instant{}
	l.foreign = !slices.ContainsFunc(s.Configs, func(c Config) bool {
		return slices.ContainsFunc(c.Links, func(w Want) bool { return w.Name == n.Name })
	})
	if l.named = n.Udev == 0; l.named {
		return
	}
	if n.Renamed {
		l.Name = "new" + n.Name
	}
	s.after(n.Udev, func() {
		if l.gone {
			return
		}
		s.log("udev has finished with %s", n.Name)
		l.Name, l.named = n.Name, true
		s.kernel.settle()
		d := s.daemon
		d.tell(0, func() { d.engine.DeviceChanged(l.Index) })
	})
}

func (s *run) actOnDaemon(a Action) {
	d := s.daemon
	switch a.Verb {
	case Reload:
		s.wanted = a.Which
		d.tell(0, d.reload)
	case Restart:
		s.wanted = a.Which
		d.stop()
		s.after(a.For, func() {
			if s.daemon.stopped {
				s.log("the daemon starts")
				s.start()
			}
		})
	case IfDown:
		name := s.Configs[s.wanted].Pick(a.Which).Name
		d.tell(0, func() {
			if d.engine.Hold(s.now, []string{name}, world.HoldDown) == nil {
				s.log("== that is %s", name)
				s.heldDown, d.wasRouted = append(s.heldDown, name), false
			}
		})
	case IfUp:
		s.after(ms, s.bringUp)
	default:
		d.stalledUntil = max(d.stalledUntil, s.now.Add(a.For))
		s.kernel.overflowed = s.kernel.overflowed || a.Verb == Overflow
	}
}

// bringUp lifts the holds, as soon as a daemon is there and knows the links.
func (s *run) bringUp() {
	if d := s.daemon; !d.stopped && s.now > d.stalledUntil {
		d.wake = s.now
		s.heldDown = slices.DeleteFunc(s.heldDown, func(name string) bool {
			return d.engine.Hold(s.now, []string{name}, world.HoldNone) == nil
		})
	}
	if s.now < s.calmFrom {
		s.after(min(raceLimit, s.calmFrom.Sub(s.now)), s.bringUp)
	}
}

// meddle does to a link what an administrator or another program might.
func (s *run) meddle(verb Verb, l *link) {
	k := s.kernel
	switch {
	case verb == SetDown:
		k.setUp(l, false)
	case verb == DeleteLink && l.nic == nil:
		k.remove(l)
	case (verb == FlushAddrs || verb == DelRoutes) && s.daemon.upHooks[l.Name] > 0:
		s.log("== left out: netup would have to take it for the hook's doing")
	case verb == FlushAddrs:
		for _, a := range slices.Clone(l.addrs) {
			if a.maker == byNetup {
				k.dropAddr(l, a)
			}
		}
	case verb == DelRoutes:
		for _, r := range slices.Clone(k.routes) {
			if r.Index == l.Index && r.maker == byNetup {
				k.delRoute(r.Route)
			}
		}
	case verb == AddVIP:
		s.addForeign(l, netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 19, byte(l.Index), 9}), 32))
	case verb == AddTap && l.Kind == "bridge":
		tap := k.add(kernel.Link{Name: fmt.Sprint("tap", k.lastIndex), Kind: "tun", Up: true, Master: l.Index, MTU: l.MTU})
		tap.MAC[0], tap.foreign, l.hadPort = 0xfe, true, true
	}
}

func (s *run) addDocker() {
	if s.kernel.create(kernel.Create{Name: "docker0", Kind: "bridge"}) == nil {
		l := s.kernel.byName("docker0")
		l.foreign, l.Up = true, true
		s.addForeign(l, netip.MustParsePrefix("172.17.0.1/16"))
	}
}

func (s *run) addForeign(l *link, p netip.Prefix) {
	s.kernel.settle()
	to := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(l.Index), 0, 0}), 16)
	err := s.kernel.addAddr(l, permanent(p, model.ScopeGlobal), byOthers)
	if err == nil {
		err = s.kernel.addRoute(l, kernel.Route{Index: l.Index, To: to, Protocol: kernel.ProtocolStatic}, byOthers)
	}
	s.log("%s gets %s and a route to %s%s", l.Name, p, to, outcome(err))
}

func (s *run) kernelSolicits(l *link) { s.transmit(l, l.MAC, wire.RouterSolicit{}) }
