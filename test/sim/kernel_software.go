package sim

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// This file models VRFs, macvlans, veth pairs and dummy links.

// port reports whether a bond or a bridge takes the link's frames.
func (l *link) port() bool { return l.Master != 0 && l.Table == 0 }

// prepare fills in what a new link of these kinds gets from the request, or refuses it.
func (k *linux) prepare(made *kernel.Link, c kernel.Create) error {
	switch parent := k.byIndex(c.Parent); c.Kind {
	case "vrf":
		made.Table, made.NoARP = uint32(c.Data.Uint(unix.IFLA_VRF_TABLE)), true
	case "dummy":
		made.NoARP = true
	case "macvlan":
		if parent == nil {
			return unix.ENODEV
		}
		if parent.port() {
			return unix.EBUSY
		}
		made.Parent, made.MTU = parent.Index, parent.MTU
	case "veth":
		if k.byName(c.Peer) != nil {
			return unix.EEXIST
		}
		made.Peer = k.add(kernel.Link{Name: c.Peer, Kind: c.Kind, Peer: k.lastIndex + 2}).Index
	}
	return nil
}

// hasMacvlan reports whether the link's frames already have a taker, so that it cannot be a port.
func (k *linux) hasMacvlan(l *link) bool {
	return slices.ContainsFunc(k.vlans(l), func(child *link) bool { return child.Kind == "macvlan" })
}

// setLocalMAC takes nil for a bridge that has gone. The model has no VLAN-aware bridge.
func (l *link) setLocalMAC(c kernel.SetLocalMAC) error {
	switch {
	case l == nil && c.Remove:
		return nil
	case l == nil:
		return unix.ENODEV
	case l.Kind != "bridge" || c.VLAN != 0:
		return unix.EINVAL
	}
	if l.localMACs = slices.DeleteFunc(l.localMACs, func(mac model.MAC) bool { return mac == c.MAC }); !c.Remove {
		l.localMACs = append(l.localMACs, c.MAC)
	}
	return nil
}

// moveToTable sets the link down and up again, by which the kernel moves the routes of its addresses.
func (k *linux) moveToTable(l *link, master int, table uint32) {
	up := l.Up
	k.setUp(l, false)
	l.Master, l.Table = master, table
	k.setUp(l, up)
}
