package vlan

import (
	"encoding/binary"

	"github.com/netup/netup/internal/kernel"
	"github.com/netup/netup/internal/kind"
	"github.com/netup/netup/internal/setting"
)

type spec struct {
	id     setting.Value
	values setting.Values
}

func (s *spec) Summary() map[string]any { return map[string]any{"vlan_id": int(s.id.Uint())} }

func (s *spec) Create() kernel.Attrs {
	data := kernel.Attrs("").With(id.Attr, s.id.Wire)
	if v, ok := s.values[protocol]; ok {
		data = data.With(protocol.Attr, v.Wire)
	}
	return data
}

func (s *spec) Tune(v kind.View) []kind.Step {
	var previous setting.Values
	if p, ok := v.Previous.(*spec); ok {
		previous = p.values
	}
	data := v.Self.Data
	tag, tagWanted := protocol.Wanted(s.values, previous)
	if id.Differs(data, s.id) || tagWanted && protocol.Differs(data, tag) {
		return []kind.Step{{Rebuild: true, Interrupts: true}}
	}
	var steps []kind.Step
	for bit, flag := range flags {
		want, ok := flag.Wanted(s.values, previous)
		// The attribute is a struct ifla_vlan_flags: the flags, and then a mask.
		have, _ := data.Get(flag.Attr)
		if !ok || len(have) < 4 || uint64(binary.NativeEndian.Uint32([]byte(have))>>bit&1) == want.Uint() {
			continue
		}
		want.Wire = kernel.Number(uint32(want.Uint())<<bit) + kernel.Number(uint32(1)<<bit)
		steps = append(steps, setting.Step(flag.Set(kindName, v.Self.Index, want)))
	}
	return steps
}

// Join has nothing to do: a VLAN has no members.
func (*spec) Join(kind.View, kind.Port) []kind.Step { return nil }

// Carries has no rule of its own: a VLAN is as good as its parent.
func (*spec) Carries(kind.View) kind.Verdict { return kind.Verdict{} }

func (*spec) Passes(*kernel.Link) bool { return false }

// Address leaves the MAC to the kernel, which keeps it equal to the parent's.
func (*spec) Address() kind.Addressing { return kind.Addressing{} }
