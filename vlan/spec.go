package vlan

import (
	"encoding/binary"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
)

type spec struct {
	// values always has the id.
	values setting.Values
}

func (s *spec) Summary() []kind.Fact {
	return []kind.Fact{{Name: "id", Value: kind.Number(s.values.Get(id).Uint())}}
}

func (s *spec) Tag() (uint16, model.Option) {
	return uint16(s.values.Get(id).Uint()), s.values.Get(id).From
}

func previous(v kind.View) setting.Values {
	if p, ok := v.Previous.(*spec); ok {
		return p.values
	}
	return nil
}

// defaults has reorder-hdr, the one flag that a new VLAN has.
var defaults = setting.Defaults([]*setting.Option{protocol, flags[0]})

func (*spec) Traits() kind.Traits {
	return kind.Traits{Uplink: true, MAC: kind.Addressing{FromParent: true}, Defaults: defaults}
}

func (s *spec) Create(parent int) kernel.Create {
	data := kernel.Attrs("").With(id.Attr, s.values.Get(id).Wire)
	if v, ok := s.values.Lookup(protocol); ok {
		data = data.With(protocol.Attr, v.Wire)
	}
	return kernel.Create{Kind: kindName, Parent: parent, Data: data}
}

func (s *spec) Fits(v kind.View, parent int) bool {
	tag, tagWanted := protocol.Wanted(s.values, previous(v))
	return v.Self.Parent == parent && !id.Differs(v.Self.Data, s.values.Get(id)) && (!tagWanted || !protocol.Differs(v.Self.Data, tag))
}

func (s *spec) Tune(v kind.View) []kind.Step {
	var steps []kind.Step
	for bit, flag := range flags {
		want, ok := flag.Wanted(s.values, previous(v))
		// The attribute is a struct ifla_vlan_flags: the flags, and then a mask.
		have, _ := v.Self.Data.Get(flag.Attr)
		if !ok || len(have) < 4 || uint64(binary.NativeEndian.Uint32([]byte(have))>>bit&1) == want.Uint() {
			continue
		}
		want.Wire = kernel.Number(uint32(want.Uint())<<bit) + kernel.Number(uint32(1)<<bit)
		steps = append(steps, setting.Step(flag.Set(kindName, v.Self.Index, want)))
	}
	return steps
}

// Carries has no rule of its own: a VLAN is as good as its parent.
func (*spec) Carries(kind.View) kind.Verdict { return kind.Verdict{} }
