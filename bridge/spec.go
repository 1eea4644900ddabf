package bridge

import (
	"cmp"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/pattern"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
)

type spec struct {
	// values always has stp.
	values  setting.Values
	perPort setting.PerPort
	vlans   vlanPlan
	address kind.Addressing

	// listed holds the ports that are named, in sorted order.
	listed   []string
	patterns []*pattern.Pattern
}

// noSpec stands for the configuration before the first.
var noSpec spec

func previous(v kind.View) *spec {
	if p, ok := v.Previous.(*spec); ok {
		return p
	}
	return &noSpec
}

func (s *spec) Summary() []kind.Fact {
	return []kind.Fact{
		{Name: "stp", Value: kind.Flag(s.values.Get(stp).Uint() != 0)},
		{Name: "vlan_aware", Value: kind.Flag(s.values.Get(vlanAware).Uint() != 0)},
	}
}

var defaults, portDefaults = setting.Defaults(options), setting.Defaults(portOptions)

func (s *spec) Traits() kind.Traits {
	return kind.Traits{Uplink: len(s.listed)+len(s.patterns) > 0, MAC: s.address, Defaults: defaults, PortDefaults: portDefaults}
}

// Create sets the forward delay, which nearly every file states, and so saves a call for each bridge. Without spanning
// tree the kernel takes any delay. It may refuse other options, which must not keep the bridge from being made.
func (s *spec) Create(int) kernel.Create {
	c := kernel.Create{Kind: kindName}
	if delay, stated := s.values.Lookup(forwardDelay); stated && s.values.Get(stp).Uint() == 0 {
		c.Data = c.Data.With(forwardDelay.Attr, delay.Wire)
	}
	return c
}

// Fits takes any bridge: every option can change later.
func (*spec) Fits(kind.View, int) bool { return true }

func (s *spec) Tune(v kind.View) []kind.Step {
	before := previous(v)
	// The VLANs go first, so that they are in place when filtering starts.
	steps := vlanSteps(v, v.Self, s.vlans.self, before.vlans.self)
	for _, o := range options {
		want, ok := o.Wanted(s.values, before.values)
		if !ok || !o.Differs(v.Self.Data, want) || hidden(o, v.Self.Data) {
			continue
		}
		step := setting.Step(o.Set(kindName, v.Self.Index, want))
		movesVLANs := o == vlanAware || o == vlanProtocol || o == defaultPVID && v.Self.Data.Uint(unix.IFLA_BR_VLAN_FILTERING) != 0
		step.Interrupts = v.Self.Carrier && (movesVLANs || o == stp && want.Uint() != 0)
		steps = append(steps, step)
	}
	return steps
}

// hidden reports whether the kernel shows spanning tree's value in place of the bridge's own.
func hidden(o *setting.Option, data kernel.Attrs) bool {
	switch o {
	case forwardDelay, hello, maxAge:
		return data.Uint(unix.IFLA_BR_ROOT_PORT) != 0 // they are the root bridge's
	case ageing:
		return data.Uint(unix.IFLA_BR_TOPOLOGY_CHANGE) != 0
	}
	return false
}

func (s *spec) Join(v kind.View, port kind.Port) []kind.Step {
	if port.Master != v.Self.Index {
		return []kind.Step{setting.Step(kernel.SetMaster{Index: port.Index, Master: v.Self.Index})}
	}
	old := previous(v)
	steps := vlanSteps(v, port, s.vlans.of(port.Link), old.vlans.of(port.Link))
	now, before := s.perPort.Of(port.Name, port.AltNames), old.perPort.Of(port.Name, port.AltNames)
	for _, o := range portOptions {
		if want, ok := o.Wanted(now, before); ok && o.Differs(port.PortData, want) {
			set := o.Set(kindName, port.Index, want)
			set.Port = true
			steps = append(steps, setting.Step(set))
		}
	}
	return steps
}

// The states of a port.
const (
	listening = iota + 1
	learning
	forwarding
	blocking
)

func (s *spec) Carries(v kind.View) kind.Verdict {
	verdict := kind.Verdict{Code: reason.NoForwardingPort, Text: "no forwarding port"}
	lacking := setting.Lacking(options, s.values, v.Self.Data)
	for _, port := range v.Members {
		if !port.Carrier || !s.counts(port) {
			continue
		}
		switch port.PortData.Uint(unix.IFLA_BRPORT_STATE) {
		case forwarding:
			ports := setting.Lacking(portOptions, s.perPort.Of(port.Name, port.AltNames), port.PortData)
			return kind.Verdict{Note: cmp.Or(lacking, ports)}
		case listening, learning:
			verdict.Note = "spanning tree holds " + port.Name + " back for twice bridge-fd"
		case blocking:
			verdict.Note = cmp.Or(verdict.Note, "spanning tree blocks "+port.Name)
		}
	}
	verdict.Note = cmp.Or(verdict.Note, lacking)
	return verdict
}

func (s *spec) Passes(port *kernel.Link) bool {
	return port.Carrier && port.PortData.Uint(unix.IFLA_BRPORT_STATE) == forwarding && s.counts(port)
}

// counts keeps a virtual machine's tap from standing in for the uplink.
func (s *spec) counts(port *kernel.Link) bool {
	if len(s.listed) == 0 && len(s.patterns) == 0 || s.lists(port.Name) {
		return true
	}
	return slices.ContainsFunc(port.AltNames, s.lists) ||
		slices.ContainsFunc(s.patterns, func(p *pattern.Pattern) bool { return p.MatchString(port.Name) })
}

func (s *spec) lists(name string) bool {
	_, found := slices.BinarySearch(s.listed, name)
	return found
}
