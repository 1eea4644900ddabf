package vxlan

import (
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

const (
	physdev = "vxlan-physdev"
	evpn    = "vxlan-evpn"
)

func (vxlanKind) Dialect() kind.Dialect {
	const manyIDs = "a VXLAN device with several ids"
	return kind.Dialect{
		Spellings:    setting.Spellings(kindName, allOptions()),
		ParentOption: physdev,
		Shorthands:   []string{evpn},
		OnLoopback:   local.Spellings,
		Refused: map[string]string{
			"bridge-vlan-vni-map": manyIDs, "vxlan-vni": manyIDs, "vxlan-vnifilter": manyIDs, "vxlan-mcastgrp-map": manyIDs, "vxlan-remoteip-map": manyIDs,
		},
	}
}

func (vxlanKind) Recognise(_ string, options model.Options) (shape kind.Shape, ok bool) {
	var bound bool
	if shape.Parent, bound = options.Last(physdev); !bound && (options.Has("vxlan-mcastgrp") || options.Has("vxlan-mcastgrp6")) {
		shape.Parent.Value = kind.MulticastDummy
	}
	// As in ifupdown2, a tunnel learns no addresses when its bridge port does not: a controller supplies both.
	if o, given := options.Last("bridge-learning"); given {
		if on, err := value.Bool(o.Value); err == nil && !on {
			shape.Implied = learning.Read(kindName, model.Option{Name: learning.Spellings[0], Value: o.Value})
		}
	}
	return shape, options.Has(id.Spellings[0]) || kind.Uses(options, kindName)
}

// Expand reads ifupdown-ng's vxlan-evpn, which readies a bridge port for a routing daemon.
func (vxlanKind) Expand(name string, options model.Options) []kind.Stanza {
	o, _ := options.Last(evpn)
	s := kind.Stanza{Name: name, Options: model.Options{{Name: "bridge-arp-nd-suppress", Value: o.Value, Pos: o.Pos}}}
	if on, _ := value.Bool(o.Value); on { // the option above reports a bad value
		s.Options = append(s.Options, model.Option{Name: "bridge-learning", Value: "off", Pos: o.Pos}, model.Option{Name: "ipv6-addrgen", Value: "off", Pos: o.Pos})
	}
	return []kind.Stanza{s}
}
