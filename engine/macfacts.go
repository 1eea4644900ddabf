package engine

import (
	"cmp"

	"github.com/netup/netup/engine/internal/mac"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

func (e *Engine) macFacts(n *node) mac.Facts {
	f := mac.Facts{
		Config: n.Config, Source: n.Traits.MAC, Stored: e.records.Get(n.label()),
		HooksRan: n.hooks.Started(), Pinned: n.Pinned, AnyMembers: n.AnyMembers, Rand: e.start.Rand,
	}
	if d := n.dev; d != nil {
		f.Link = &d.Link.Link
		if m := e.seen.Link(d.Master); m != nil {
			f.Master, f.Governed = &m.Link, !n.inMaster() || n.master.Traits.ControlsMembers
		}
	}
	if p := n.parent; p != nil && p.dev != nil {
		f.Inherited = p.dev.MAC
	}
	for _, m := range n.members {
		f.Members = append(f.Members, m.asMember())
		if e.isBootDevice(m) && !e.inService(n) {
			f.Boot = m.lentMAC()
		}
	}
	if source := e.nodes[e.roles.Planned(f.Source.CopyOf)]; source != nil {
		f.Copied = source.lentMAC()
	} else if l := e.seen.Named(f.Source.CopyOf); l != nil {
		f.Copied = l.OwnMAC()
	}
	return f
}

// inService reports whether the link, or one above it, has an address.
func (e *Engine) inService(n *node) bool {
	return (n.dev != nil && len(n.dev.ip.Addresses()) > 0 && n.hasJoinedMember()) || n.leases().DHCP4 != nil || slices.ContainsFunc(n.upper(), e.inService)
}

func (n *node) asMember() mac.Member {
	return mac.Member{
		Name: n.Name, MAC: n.lentMAC(), Active: n.Active, Joined: n.inMaster(), Chosen: n.Spec != nil || !n.Config.MAC.IsZero(),
		Drawn: n.Spec != nil && !n.Traits.Uplink && n.Config.MAC.IsZero(),
	}
}

// macFinal reports whether the link has the address that it will keep.
func (n *node) macFinal() bool {
	switch {
	case n.dev == nil:
		return false
	case n.Spec == nil:
		return true
	case n.parent != nil && n.Traits.MAC.FromParent:
		return !n.Config.MAC.IsZero() || n.parent.macFinal()
	}
	return !n.mac.Pending() && (!n.mac.Lost(n.dev.MAC) || n.hasJoinedMember())
}

// lentMAC is the address that the link can give to its master, or zero if it has none yet.
func (n *node) lentMAC() model.MAC {
	switch {
	case !n.macFinal():
		return model.MAC{}
	case !n.Config.MAC.IsZero():
		return n.Config.MAC
	case n.Spec != nil:
		return n.dev.MAC
	}
	return cmp.Or(n.dev.PermanentMAC, n.mac.Original(), n.dev.MAC)
}

// localMAC returns the entry that a bridge below the link needs for its MAC, or else zero.
func (n *node) localMAC() (entry kernel.SetLocalMAC) {
	lower := n.parent
	if !n.Traits.MAC.BesideParent || lower == nil {
		return entry
	}
	var vlan uint16
	if tagged, ok := lower.Spec.(kind.Tagged); ok && lower.parent != nil {
		vlan, _ = tagged.Tag()
		lower = lower.parent
	}
	if bridge, ok := lower.Spec.(kind.VLANFilter); ok && lower.dev != nil {
		if entry = (kernel.SetLocalMAC{Bridge: lower.dev.Index, MAC: n.dev.MAC}); bridge.Filters() {
			entry.VLAN = vlan
		}
	}
	return entry
}
