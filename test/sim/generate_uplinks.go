package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/model"
)

// GenerateUplinks returns a scenario about ways out: up to three plain NICs, some on one subnet, whose gateways fail in silence.
func GenerateUplinks(seed uint64) *Scenario {
	g := generator{dice: dice{rand.New(rand.NewPCG(seed, 2))}, Scenario: &Scenario{Seed: seed}}
	var links []Want
	for i := range pick(g.dice, 1, 2, 2, 2, 3) {
		if i == 0 || g.percent(70) {
			g.Switches = append(g.Switches, Switch{Blocked: pick(g.dice, 0, 0, 0, 4*time.Second), Segments: [3]Segment{g.uplinkSegment(byte(10 * i))}})
		}
		sw := len(g.Switches) - 1
		n := NIC{Name: fmt.Sprint("eth", i), MAC: model.MAC{2, 0, 0, 0, 0, byte(i + 1)}, Switch: sw}
		g.NICs = append(g.NICs, n)
		links = append(links, Want{Name: n.Name, Hotplug: g.percent(20), Segment: g.Switches[sw].Segments[0], IP: g.uplinkIP(byte(10 + i))})
	}
	if g.Configs = []Config{FileOf(links...)}; g.percent(20) {
		g.Configs[0] = everyNIC(g.Scenario)
	}
	g.plugAll()
	horizon := pick(g.dice, 10*time.Second, time.Minute, 3*time.Minute)
	for range g.IntN(7) {
		g.addUplinkFault(horizon)
	}
	slices.SortStableFunc(g.Actions, func(a, b Action) int { return cmp.Compare(a.At, b.At) })
	return g.Scenario
}

func (g generator) uplinkSegment(id byte) Segment {
	return Segment{
		ID: id, Busy: g.percent(60), Dead: g.percent(10), Deaf: g.percent(10), Second: g.percent(25), Loss: pick(g.dice, 0, 0, 0, 0.1),
		DHCP: pick(g.dice, WithRouter, WithRouter, WithRouter, SingleAddress, NoServer), Lease: time.Hour,
		Router: pick(g.dice, NoRouter, NoRouter, SLAAC),
	}
}

func (g generator) uplinkIP(host byte) IP {
	ip := IP{V4: pick(g.dice, Static, Static, DHCP), V6: pick(g.dice, "", "", Static, Auto), Host: host, Gateway: true}
	if ip.V6 != "" && g.percent(30) {
		ip.V4 = ""
	}
	if ip.V4 == Static && g.percent(35) {
		ip.Routing, ip.Hook = pick(g.dice, InMainTable, InOtherTable, BySource), pick(g.dice, 0, 2*time.Second)
		ip.Gateway = ip.Routing == BySource
	}
	return ip
}

// addUplinkFault adds a fault with its end, and often a caller or a connection in the middle of it.
func (g generator) addUplinkFault(horizon time.Duration) {
	within := func(limit time.Duration) time.Duration { return 1 + time.Duration(g.Int64N(int64(limit))) }
	at, length, nic := within(horizon), within(horizon/2), g.IntN(len(g.NICs))
	switch g.IntN(6) {
	case 0:
		g.Actions = append(g.Actions, Action{At: at, Verb: Restart, For: g.span(length + time.Second)})
	case 1:
		g.Actions = append(g.Actions, Action{At: at, Verb: CableOut, Which: nic}, Action{At: at + length, Verb: CableIn, Which: nic})
	default:
		g.Actions = append(g.Actions, Action{At: at, Verb: KillGateway, Which: nic}, Action{At: at + length, Verb: ReviveGateway, Which: nic})
	}
	for _, verb := range []Verb{Wait, Fetch} {
		if g.percent(60) {
			g.Actions = append(g.Actions, Action{At: at + within(length), Verb: verb})
		}
	}
}
