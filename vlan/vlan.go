// Package vlan is the link kind of 802.1Q and 802.1ad VLANs.
package vlan

import (
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
)

// Kind reads and builds VLANs.
var Kind vlanKind

var _ kind.Ifupdown = Kind

const (
	kindName = "vlan"
	maxID    = 4094
)

var (
	// id also takes 0, the priority tag, which iSCSI and FCoE firmware use.
	id       = setting.Row("id", "vlan-id", unix.IFLA_VLAN_ID, setting.Int[uint16](0, maxID), "")
	protocol = setting.Row("protocol", "vlan-protocol", unix.IFLA_VLAN_PROTOCOL, setting.VLANProtocol(), "802.1q")

	// flags share one attribute. The index of each is its bit.
	flags = []*setting.Option{
		setting.Row("reorder_hdr", "vlan-reorder-hdr", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "yes"),
		setting.Row("gvrp", "vlan-gvrp", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "no"),
		setting.Row("loose_binding", "vlan-loose-binding", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "no"),
		setting.Row("mvrp", "vlan-mvrp", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "no"),
		setting.Row("bridge_binding", "vlan-bridge-binding", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "no"),
	}
)

type vlanKind struct{}

func (vlanKind) Schema() kind.Schema {
	return kind.Schema{Name: kindName, Keys: setting.Keys(kindName, append(flags, id, protocol))}
}

func (vlanKind) Resolve(link *model.Link, _ kind.Neighbours) (kind.Spec, []model.Problem) {
	r := setting.Reader{Kind: kindName, Link: link}
	s := &spec{}
	sound := r.Require(&s.values, id)
	// With the wrong tag, the link would be on another network.
	sound = r.Read(&s.values, protocol, link) && sound
	for _, flag := range flags {
		r.Read(&s.values, flag, link)
	}
	if !sound {
		return nil, r.Problems
	}
	return s, r.Problems
}
