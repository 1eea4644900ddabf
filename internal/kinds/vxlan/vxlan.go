// Package vxlan is the link kind of VXLAN tunnels that have one network id each.
package vxlan

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// Kind reads and builds VXLANs.
var Kind vxlanKind

var _ kind.Expander = Kind

const kindName = "vxlan"

type vxlanKind struct{}

func (vxlanKind) Schema() kind.Schema {
	return kind.Schema{Name: kindName, Keys: setting.Keys(kindName, allOptions())}
}

func (vxlanKind) Resolve(link *model.Link, _ kind.Neighbours) (kind.Spec, []model.Problem) {
	r := &setting.Reader{Kind: kindName, Link: link}
	s := &spec{}
	sound := r.Require(&s.values, id)
	// With one of these wrong, the frames would go to another network.
	for _, o := range []*setting.Option{port, local, group} {
		sound = r.Read(&s.values, o, link) && sound
	}
	for _, o := range slices.Concat([]*setting.Option{checksum, remotes, purge}, extras, tunable) {
		r.Read(&s.values, o, link)
	}
	if !s.readEnds(r) || !sound {
		return nil, r.Problems
	}
	s.readRemotes(r)
	if s.family == model.IPv6 && s.values.Get(checksum).Uint() == 0 {
		r.Drop(&s.values, checksum, "over IPv6, which needs the checksum")
	}
	if s.family == model.IPv4 && s.values.Get(label).Uint() != 0 {
		r.Drop(&s.values, label, "over IPv4")
	}
	return s, r.Problems
}

// readEnds reports whether the kernel can make a tunnel between the local address and the group.
func (s *spec) readEnds(r *setting.Reader) bool {
	s.local, s.group = addrOf(s.values.Get(local).Wire), addrOf(s.values.Get(group).Wire)
	if s.local.IsValid() && s.group.IsValid() && s.local.Is4() != s.group.Is4() {
		r.Errorf(new(s.values.Get(group).From), "%s is not of the family of the local address %s; use one family for both", s.group, s.local)
		return false
	}
	for _, o := range []*setting.Option{local, group} {
		addr := addrOf(s.values.Get(o).Wire)
		if r.Link.Parent == "" && (addr.IsMulticast() || addr.Is6() && addr.IsLinkLocalUnicast()) {
			r.Errorf(new(s.values.Get(o).From), "%s means something only on one link; name that with %s", addr, physdev)
			return false
		}
	}
	return true
}

// readRemotes also settles the family, which is that of the first address that the tunnel has.
func (s *spec) readRemotes(r *setting.Reader) {
	given := s.values.Get(remotes)
	all := []netip.Addr{s.local, s.group}
	for _, word := range value.Words(given.Wire) {
		all = append(all, netip.MustParseAddr(word))
	}
	if i := slices.IndexFunc(all, netip.Addr.IsValid); i >= 0 {
		s.family = model.FamilyOf(all[i])
	}
	for _, addr := range all[2:] {
		switch {
		case model.FamilyOf(addr) != s.family:
			r.Errorf(&given.From, "%s is not an %s address, as the tunnel's others are; use one family for all", addr, s.family)
		case addr == s.local:
			r.Warnf(&given.From, "%s is left out, since it is the tunnel's own address", addr)
		case addr != s.group && !slices.Contains(s.remotes, addr):
			s.remotes = append(s.remotes, addr)
		}
	}
}
