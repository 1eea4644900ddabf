// Package kinds registers the link kinds.
package kinds

import (
	"github.com/netup/netup/bond"
	"github.com/netup/netup/bridge"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/kinds/dummy"
	"github.com/netup/netup/internal/kinds/macvlan"
	"github.com/netup/netup/internal/kinds/tunnel"
	"github.com/netup/netup/internal/kinds/veth"
	"github.com/netup/netup/internal/kinds/vrf"
	"github.com/netup/netup/internal/kinds/vxlan"
	"github.com/netup/netup/internal/kinds/wireguard"
	"github.com/netup/netup/vlan"
)

// All returns the kinds in order of recognition: br0.20 with ports is a bridge, not a VLAN.
func All() []kind.Kind {
	return append(tunnel.Kinds(),
		bridge.Kind,
		bond.Kind,
		vxlan.Kind,
		wireguard.Kind,
		vrf.Kind,
		veth.Kind,
		dummy.Kind,
		macvlan.Kind,
		vlan.Kind,
	)
}
