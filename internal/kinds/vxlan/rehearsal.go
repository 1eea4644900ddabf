package vxlan

import "github.com/netup/netup/internal/core/kind"

var _ kind.Rehearsed = (*spec)(nil)

func (*spec) Driver() kind.Driver { return kind.Driver{Feature: "a VXLAN", Module: kindName} }

// FarEnd joins the multicast group, or else plays the first remote.
func (s *spec) FarEnd(parent int) kind.FarEnd {
	far := spec{values: s.values, family: s.family}
	switch {
	case s.group.IsMulticast():
		far.group = s.group
		return kind.FarEnd{Create: far.Create(parent), Description: "a member of the group " + s.group.String(), Peer: s.group, Local: s.local}
	case s.group.IsValid():
		far.local = s.group
	case len(s.remotes) > 0:
		far.local = s.remotes[0]
	default:
		return kind.FarEnd{Create: far.Create(parent), Local: s.local} // A routing daemon is to add the remotes.
	}
	return kind.FarEnd{Create: far.Create(parent), Description: "a tunnel end at " + far.local.String(), Peer: far.local, Local: s.local}
}
