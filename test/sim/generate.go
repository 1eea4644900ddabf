package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/model"
)

const ms = time.Millisecond

type dice struct{ *rand.Rand }

func (d dice) percent(n int) bool { return d.IntN(100) < n }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// span returns a time from a microsecond up to limit. Short ones are as likely as long ones, since that is where races are.
func (d dice) span(limit time.Duration) time.Duration {
	return time.Microsecond + time.Duration(d.Int64N(int64(limit>>pick(d, 0, 0, 1, 3, 6, 12))))
}

// stack is the configuration of the NICs on one switch.
type stack struct {
	nics []string
	// bond is the mode, and vlan the id, or zero for none. The VLAN is above the bridge if it is tagged.
	bond                string
	vlan                int
	bridge, tagged, stp bool
	mtu                 int
	hotplug             bool
	// untagged is for the parent of the VLAN.
	top, untagged IP
	// macvlan is above all these, and vrf takes the topmost link. pair and dummy stand beside them.
	macvlan, vrf, pair, dummy bool
}

type generator struct {
	dice
	*Scenario
	// arguments limits the stacks to what the kernel arguments can say, and plain to what needs no server.
	arguments, plain bool
	// software adds VRFs, macvlans, veth pairs and dummy links.
	software bool
}

// Generate returns the scenario of a seed.
func Generate(seed uint64) *Scenario { return generate(seed, generator{}) }

// GenerateSoftware returns a scenario that also has VRFs, macvlans, veth pairs and dummy links.
func GenerateSoftware(seed uint64) *Scenario { return generate(seed, generator{software: true}) }

// GeneratePlain returns a scenario that a real kernel can replay in seconds. It has only static addresses.
func GeneratePlain(seed uint64) *Scenario { return generate(seed, generator{plain: true}) }

func generate(seed uint64, g generator) *Scenario {
	g.dice, g.Scenario = dice{rand.New(rand.NewPCG(seed, 0))}, &Scenario{Seed: seed}
	g.addHardware()
	g.addConfigs()
	g.addActions()
	if !g.plain {
		g.Loss, g.Failures, g.StrayBond = pick(g.dice, 0, 0, 0.1, 0.3), pick(g.dice, 0, 0, 0.03, 0.2), g.percent(30)
	}
	return g.Scenario
}

// addHardware adds one more switch than is used, for a cable to be moved to.
func (g generator) addHardware() {
	used := pick(g.dice, 1, 1, 2, 2, 3)
	for i := range used + 1 {
		sw := Switch{LACP: g.percent(70), Blocked: pick(g.dice, 0, 0, 0, 300*ms, 4*time.Second)}
		for id := range sw.Segments {
			sw.Segments[id] = g.segment(byte(10*i+id), i < used)
		}
		if g.plain {
			sw.LACP, sw.Blocked = false, 0
		}
		g.Switches = append(g.Switches, sw)
		for range pick(g.dice, 1, 2) * bit(i < used) {
			n := NIC{Name: fmt.Sprint("eth", len(g.NICs)), MAC: model.MAC{2, 0, 0, byte(g.IntN(256)), 0, byte(len(g.NICs) + 1)}, Switch: i}
			if !g.plain {
				n.Udev, n.Renamed = pick(g.dice, 0, g.span(2*time.Second)), g.percent(30)
				n.USB, n.ResetsOnMTU = g.percent(10), g.percent(20)
			}
			n.Missing, n.Uncabled = g.percent(2), g.percent(5)
			g.NICs = append(g.NICs, n)
		}
	}
}

func (g generator) segment(id byte, home bool) Segment {
	if g.plain {
		return Segment{ID: id}
	}
	s := Segment{
		ID: id, Dead: g.percent(5), Busy: g.percent(60),
		DHCP:  pick(g.dice, WithRouter, WithRouter, WithRouter, WithRouter, WithRouter, WithRouter, SingleAddress, WithoutRouter, NoServer),
		Lease: pick(g.dice, 40*time.Second, time.Hour, time.Hour), Slow: pick(g.dice, 0, 0, 0, 50*ms, 3*time.Second),
	}
	if home {
		s.Router, s.MTU = pick(g.dice, NoRouter, SLAAC, SLAAC, Managed), pick(g.dice, 0, 0, 0, 1400)
	}
	return s
}

func (g generator) addConfigs() {
	g.arguments = !g.plain && !g.software && g.percent(15)
	stacks := make([]stack, len(g.Switches)-1)
	if g.plain || g.percent(85) {
		for i := range stacks {
			stacks[i] = g.stack(i)
		}
	}
	for range pick(g.dice, 1, 1, 2, 3) {
		g.Configs = append(g.Configs, g.config(stacks))
		i := g.IntN(len(stacks))
		stacks[i] = g.edit(stacks[i], i)
	}
}

func (g generator) stack(sw int) stack {
	s := stack{vlan: pick(g.dice, 0, 0, 1, 2), bridge: g.percent(35), top: g.ip(sw)}
	for _, n := range g.NICs {
		if n.Switch == sw {
			s.nics = append(s.nics, n.Name)
		}
	}
	if g.percent(20 + 50*(len(s.nics)-1)) {
		s.bond = pick(g.dice, "active-backup", "802.3ad", "802.3ad", "balance-rr")
	}
	if !g.arguments {
		s.tagged, s.stp, s.mtu, s.hotplug = g.percent(30), g.percent(30), pick(g.dice, 0, 0, 0, 1400, 9000), g.percent(15)
		if g.percent(25) {
			s.untagged = g.ip(sw)
		}
	}
	if g.software {
		s.macvlan, s.vrf, s.pair, s.dummy = g.percent(40), g.percent(50), g.percent(30), g.percent(20)
	}
	return s
}

func (g generator) ip(sw int) IP {
	ip := IP{V4: pick(g.dice, Static, DHCP), Host: byte(10 + g.IntN(2)), Gateway: true}
	if g.arguments {
		return ip
	}
	ip.Gateway, ip.Alias, ip.Hook = g.percent(80), g.percent(15), pick(g.dice, 0, 0, 0, 10*ms, 2*time.Second)
	if ip.V6 = pick(g.dice, "", "", "", "", Static, Auto, DHCP); ip.V6 != "" && g.percent(30) {
		ip.V4, ip.Alias = "", false
	}
	if g.plain {
		ip.V4, ip.V6, ip.Hook = Static, pick(g.dice, "", Static), 0
	}
	return ip
}

// edit changes one thing, as an administrator would, or all.
func (g generator) edit(s stack, sw int) stack {
	fresh := g.stack(sw)
	if len(s.nics) == 0 {
		return fresh
	}
	if g.software && g.percent(50) {
		s.macvlan, s.vrf, s.pair, s.dummy = fresh.macvlan, fresh.vrf, fresh.pair, fresh.dummy
		return s
	}
	switch g.IntN(9) {
	case 0:
		s.top = fresh.top
	case 1:
		s.top.Host ^= 1
	case 2:
		s.bond = fresh.bond
	case 3:
		s.vlan = fresh.vlan
	case 4:
		s.bridge = !s.bridge
	case 5:
		s.mtu, s.stp = fresh.mtu, fresh.stp
	case 6:
		s.nics = s.nics[bit(!g.plain || len(s.nics) > 1):]
	default:
		return fresh
	}
	return s
}

func (g generator) config(stacks []stack) Config {
	var links []Want
	for i, s := range stacks {
		links = append(links, s.links(i, g.Switches[i])...)
	}
	if len(links) == 0 {
		return everyNIC(g.Scenario)
	}
	if !g.arguments {
		return FileOf(links...)
	}
	c := Config{Links: links}
	for _, w := range links {
		c.Cmdline += w.arguments()
	}
	return c
}

func everyNIC(s *Scenario) Config {
	c := Config{EveryNIC: true}
	for _, n := range s.NICs {
		c.Links = append(c.Links, Want{Name: n.Name, Hotplug: true, Segment: s.Switches[n.Switch].Segments[0], IP: IP{V4: DHCP, V6: Auto}})
	}
	return c
}

// links returns the stack's links from the bottom up.
func (s stack) links(number int, sw Switch) (links []Want) {
	if len(s.nics) == 0 {
		return nil
	}
	if s.bond == "" && (!s.bridge || !s.tagged && s.vlan != 0) {
		s.nics = s.nics[:1]
	}
	for _, name := range s.nics {
		links = append(links, Want{Name: name, Segment: sw.Segments[0]})
	}
	top := 0 // the links from here on have nothing above them yet
	join := func(master Want) {
		for i := top; i < len(links); i++ {
			links[i].Master, master.Members, master.Segment = master.Name, append(master.Members, links[i].Name), links[i].Segment
		}
		top, links = len(links), append(links, master)
	}
	bridge := Want{Name: fmt.Sprint("br", number), Kind: "bridge", STP: s.stp}
	if s.bond != "" {
		join(Want{Name: fmt.Sprint("bond", number), Kind: "bond", BondMode: s.bond})
	}
	if s.bridge && s.tagged {
		join(bridge)
	}
	if parent := links[top].Name; s.vlan != 0 {
		links[top].IP = s.untagged
		top, links = len(links), append(links, Want{Name: fmt.Sprint(parent, ".", s.vlan), Kind: "vlan", Parent: parent, VLAN: s.vlan, Segment: sw.Segments[s.vlan]})
	}
	if s.bridge && !s.tagged {
		join(bridge)
	}
	if s.macvlan {
		top, links = len(links), append(links, Want{Name: fmt.Sprint("mv", number), Kind: "macvlan", Parent: links[top].Name, Segment: links[top].Segment})
	}
	links[top].IP, links[top].MTU, links[top].Hotplug = s.top, s.mtu, s.hotplug
	if s.vrf {
		links[top].VRF = fmt.Sprint("vrf", number)
		links = append(links, Want{Name: links[top].VRF, Kind: "vrf", Hotplug: s.hotplug})
	}
	if left, right := fmt.Sprint("left", number), fmt.Sprint("right", number); s.pair {
		links = append(links, Want{Name: left, Kind: "veth", Peer: right}, Want{Name: right, Kind: "veth", Peer: left, VRF: links[top].VRF})
	}
	if s.dummy {
		links = append(links, Want{Name: fmt.Sprint("dummy", number), Kind: "dummy"})
	}
	return links
}

func (g generator) addActions() {
	horizon := pick(g.dice, time.Second, 5*time.Second, 15*time.Second, 40*time.Second)
	if g.plain {
		horizon = 3 * time.Second
	}
	for i, n := range g.NICs {
		if !n.Missing {
			g.Actions = append(g.Actions, Action{At: pick(g.dice, 0, g.span(horizon)), Verb: Plug, Which: i})
		}
	}
	for range g.IntN(9) {
		g.addFault(horizon)
	}
	for i := 1; i < len(g.Configs); i++ {
		g.Actions = append(g.Actions, Action{At: g.span(horizon), Verb: pick(g.dice, Reload, Reload, Restart), Which: i})
	}
	// A link's name is all that ties it to a former configuration, so netup cannot clear one that is renamed between two daemons.
	if len(g.Configs) > 1 && slices.ContainsFunc(g.Actions, func(a Action) bool { return a.Verb == Restart }) {
		g.Actions = slices.DeleteFunc(g.Actions, func(a Action) bool { return a.Verb == RenameAway || a.Verb == RenameBack })
	}
	slices.SortStableFunc(g.Actions, func(a, b Action) int { return cmp.Compare(a.At, b.At) })
}

// addFault adds a fault, and what ends it if it does not end by itself.
func (g generator) addFault(horizon time.Duration) {
	faults := [][2]Verb{{Unplug, Plug}, {CableOut, CableIn}, {RenameAway, RenameBack}, {Restart}, {SetDown}, {DeleteLink}, {FlushAddrs}, {DelRoutes}}
	if !g.plain {
		faults = append(faults, [][2]Verb{
			{Unplug, Plug}, {CableOut, CableIn}, {CableOut, CableIn}, {MoveAway, MoveBack}, {IfDown, IfUp},
			{Reload}, {Restart}, {Stall}, {Overflow}, {Overflow}, {AddDocker}, {AddVIP}, {AddTap},
		}...)
	}
	fault, length := pick(g.dice, faults...), g.span(horizon/2)
	a := Action{At: g.span(horizon), Verb: fault[0], Which: g.IntN(60)}
	switch a.Verb {
	case Reload:
		a.Which %= len(g.Configs)
	case Restart, Stall, Overflow:
		a.Which, a.For = a.Which%len(g.Configs), length
	case Unplug, CableOut, MoveAway, RenameAway:
		if a.Which %= len(g.NICs); g.NICs[a.Which].Missing || g.NICs[a.Which].Uncabled {
			return
		}
		fallthrough
	case SetDown, DeleteLink, FlushAddrs, DelRoutes:
		a.Racing = !g.plain && g.percent(30)
	default:
	}
	if g.Actions = append(g.Actions, a); fault[1] != "" {
		g.Actions = append(g.Actions, Action{At: a.At + length, Verb: fault[1], Which: a.Which})
	}
}
