package bridge

import (
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
)

var (
	_ kind.Rehearsed  = (*spec)(nil)
	_ kind.VLANFilter = (*spec)(nil)
)

func (s *spec) Driver() kind.Driver {
	if aware := s.values.Get(vlanAware); aware.Uint() != 0 {
		return kind.Driver{Feature: "a VLAN-aware bridge", Module: kindName, Probe: kernel.Attrs("").With(vlanAware.Attr, aware.Wire)}
	}
	return kind.Driver{Feature: "a bridge", Module: kindName}
}

// FarEnd makes no link: if the ports led to one network, there would be a loop.
func (*spec) FarEnd(int) kind.FarEnd { return kind.FarEnd{} }

func (s *spec) Filters() bool { return s.values.Get(vlanAware).Uint() != 0 }

func (s *spec) MemberVLANs(name string) []kernel.VLANRange {
	return s.vlans.of(&kernel.Link{Name: name})
}
