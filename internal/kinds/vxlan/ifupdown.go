package vxlan

import (
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

const physdev = "vxlan-physdev"

func (vxlanKind) Dialect() kind.Dialect {
	const manyIDs = "a VXLAN device with several ids"
	return kind.Dialect{
		Spellings:    setting.Spellings(kindName, allOptions()),
		ParentOption: physdev,
		OnLoopback:   local.Spellings,
		Refused: map[string]string{
			"bridge-vlan-vni-map": manyIDs, "vxlan-vnifilter": manyIDs, "vxlan-mcastgrp-map": manyIDs, "vxlan-remoteip-map": manyIDs,
		},
	}
}

func (vxlanKind) Recognise(_ string, options model.Options) (shape kind.Shape, ok bool) {
	shape.Parent, _ = options.Last(physdev)
	// As in ifupdown2, a tunnel learns no addresses when its bridge port does not: a controller supplies both.
	if o, given := options.Last("bridge-learning"); given {
		if on, err := value.Bool(o.Value); err == nil && !on {
			shape.Implied = learning.Key(kindName).Read(model.Option{Name: learning.Spellings[0], Value: o.Value})
		}
	}
	return shape, options.Has(id.Spellings[0]) || kind.Uses(options, kindName)
}
