package paper

import (
	"cmp"
	"io/fs"
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/slices"
)

// Apply implements world.World.
func (w *World) Apply(change kernel.Change) error {
	switch c := change.(type) {
	case kernel.Create:
		return w.create(c)
	case kernel.Delete:
		w.delete(c.Index)
	case kernel.Rename:
		if w.state.Named(c.Name) != nil {
			return fs.ErrExist
		}
		w.change(c.Takes.Index, func(l *kernel.Link) {
			l.AltNames = slices.DeleteFunc(slices.Clone(l.AltNames), func(name string) bool { return name == c.Takes.Name })
		})
		w.change(c.Index, func(l *kernel.Link) { l.Name = c.Name })
		w.change(c.Returns.Index, func(l *kernel.Link) { l.AltNames = append(slices.Clone(l.AltNames), c.Returns.Name) })
	case kernel.SetUp:
		w.setUp(c.Index, c.Up)
	case kernel.SetMTU:
		w.setMTU(c.Index, c.MTU)
	case kernel.SetMAC:
		w.change(c.Index, func(l *kernel.Link) { l.MAC = c.MAC })
	case kernel.SetDescription:
		w.change(c.Index, func(l *kernel.Link) { l.Description = c.Text })
	case kernel.SetMaster:
		w.setMaster(c.Index, c.Master)
	case kernel.SetData:
		w.change(c.Index, func(l *kernel.Link) {
			if c.Port {
				l.PortData = merged(l.PortData, c.Data)
			} else {
				l.Data = merged(l.Data, c.Data)
			}
		})
	case kernel.SetVLANs:
		w.setVLANs(c)
	case kernel.SetFlood:
		w.change(c.Index, func(l *kernel.Link) {
			if l.Flood = slices.DeleteFunc(slices.Clone(l.Flood), func(a netip.Addr) bool { return a == c.To }); !c.Remove {
				l.Flood = list.Sorted(slices.Values(append(l.Flood, c.To)), netip.Addr.Compare)
			}
		})
	case kernel.SetWireGuard:
		w.change(c.Index, func(l *kernel.Link) { l.WireGuard = l.WireGuard.After(c) })
	case kernel.SetPeer:
		w.change(c.Index, func(l *kernel.Link) { l.WireGuard = l.WireGuard.After(c) })
	case kernel.SetSysctl:
		if l := w.state.Named(c.Link); l != nil && c.Key == "disable_ipv6" {
			w.change(l.Index, func(l *kernel.Link) { l.IPv6 = c.Value != "1" })
		}
	case kernel.AddAddr:
		w.addAddr(c.Addr)
	case kernel.DelAddr:
		w.delAddr(c.Addr)
	case kernel.AddRoute:
		w.tell(kernel.RouteSeen{Route: c.Route})
	case kernel.DelRoute:
		w.tell(kernel.RouteGone(c))
	case kernel.AddRule:
		w.tell(kernel.RuleSeen(c))
	case kernel.DelRule:
		w.tell(kernel.RuleGone(c))
	}
	return nil
}

func (w *World) change(index int, change func(*kernel.Link)) {
	if l := w.state.Link(index); l != nil {
		changed := l.Link
		change(&changed)
		was := l.MAC
		w.tell(kernel.LinkSeen{Link: changed})
		for _, child := range w.children(index) {
			if was != changed.MAC && child.MAC == was && w.traits(child.Name).MAC.FromParent {
				w.change(child.Index, func(l *kernel.Link) { l.MAC = changed.MAC })
			}
		}
	}
}

// firstBeside returns the link's oldest IPv4 address in the subnet of that one.
func (w *World) firstBeside(a kernel.Addr) (kernel.Addr, bool) {
	if l := w.state.Link(a.Index); l != nil && a.Prefix.Addr().Is4() {
		for _, other := range l.Addrs {
			if observed.Subnet(other) == observed.Subnet(a) {
				return other, true
			}
		}
	}
	return kernel.Addr{}, false
}

func (w *World) addAddr(a kernel.Addr) {
	first, found := w.firstBeside(a)
	a.Secondary = found && !observed.SameAddr(first, a)
	w.tell(kernel.AddrSeen{Addr: a})
}

// delAddr promotes the next address of the subnet.
func (w *World) delAddr(a kernel.Addr) {
	w.tell(kernel.AddrGone{Addr: a})
	if first, found := w.firstBeside(a); found && first.Secondary {
		w.addAddr(first)
	}
}

// setMTU also changes the members that the link controls, and the links on it that would be too large.
func (w *World) setMTU(index, mtu int) {
	w.change(index, func(l *kernel.Link) { l.MTU = mtu })
	if w.controls(index) {
		for _, m := range slices.Clone(w.state.Members(index)) {
			w.setMTU(m.Index, mtu)
		}
	}
	for _, l := range w.children(index) {
		if most := mtu - w.traits(l.Name).Overhead; l.MTU > most && !w.traits(l.Name).Fragments {
			w.setMTU(l.Index, most)
		}
	}
}

func (w *World) children(index int) (found []*observed.Link) {
	for _, other := range w.onParent[index] {
		if l := w.state.Link(other); l != nil {
			found = append(found, l)
		}
	}
	return found
}

func (w *World) controls(master int) bool {
	l := w.state.Link(master)
	return l != nil && w.traits(l.Name).ControlsMembers
}

func (w *World) create(c kernel.Create) error {
	if w.state.Named(c.Name) != nil || w.state.Named(c.Peer) != nil {
		return fs.ErrExist
	}
	w.last++
	traits := w.traits(c.Name)
	l := kernel.Link{
		Index: w.last, Name: c.Name, Kind: c.Kind, Parent: c.Parent, Ethernet: true, IPv6: true, MTU: 1500,
		MAC: madeUpMAC(w.last), Data: merged(traits.Defaults, c.Data), Table: traits.Table,
	}
	if c.Peer != "" {
		w.last++
		peer := l
		peer.Index, peer.Name, peer.MAC, peer.Peer, l.Peer = w.last, c.Peer, madeUpMAC(w.last), l.Index, w.last
		w.tell(kernel.LinkSeen{Link: peer})
	}
	if traits.Fragments {
		l.MTU -= traits.Overhead
	}
	if parent := w.state.Link(c.Parent); parent != nil {
		if l.MTU = parent.MTU - traits.Overhead; traits.MAC.FromParent {
			l.MAC = parent.MAC
		}
	}
	l.MAC = cmp.Or(c.MAC, l.MAC)
	w.onParent[l.Parent] = append(w.onParent[l.Parent], l.Index)
	w.tell(kernel.LinkSeen{Link: l})
	return nil
}

// MadeUp reports whether a MAC stands for one that the kernel will draw at random.
func MadeUp(mac model.MAC) bool { return model.MAC{mac[0], mac[1], mac[2]} == madeUpMAC(0) }

func madeUpMAC(index int) model.MAC {
	return model.MAC{2, 0xff, 0xff, byte(index >> 16), byte(index >> 8), byte(index)}
}

func (w *World) delete(index int) {
	for _, m := range slices.Clone(w.state.Members(index)) {
		w.setMaster(m.Index, 0)
	}
	for _, l := range w.children(index) {
		w.delete(l.Index)
	}
	l := w.state.Link(index)
	if w.tell(kernel.LinkGone{Index: index}); l != nil && w.state.Link(l.Peer) != nil {
		w.delete(l.Peer)
	}
}

// setUp takes it that a link which is set up gets carrier.
func (w *World) setUp(index int, up bool) {
	w.change(index, func(l *kernel.Link) { l.Up, l.Carrier = up, up })
	for _, child := range w.children(index) {
		if w.traits(child.Name).MAC.FromParent { // a VLAN goes up and down with its parent
			w.setUp(child.Index, up)
		}
	}
	if l := w.state.Link(index); l != nil && !up {
		for _, a := range slices.Clone(l.Addrs) {
			if a.Prefix.Addr().Is6() {
				w.tell(kernel.AddrGone{Addr: a})
			}
		}
	}
}

func (w *World) setMaster(index, master int) {
	l, m := w.state.Link(index), w.state.Link(master)
	if l == nil {
		return
	}
	if w.controls(l.Master) {
		if len(w.state.Members(l.Master)) == 1 { // a bond's address goes with its last member
			w.change(l.Master, func(l *kernel.Link) { l.MAC = madeUpMAC(l.Index) })
		}
		w.change(index, func(l *kernel.Link) { l.MAC, l.MTU = l.OwnMAC(), cmp.Or(w.ownMTUs[index], l.MTU) })
		w.setUp(index, false)
	}
	before := l.Table
	w.change(index, func(l *kernel.Link) {
		if l.Master, l.PortData, l.Table = master, "", model.TableMain; m != nil {
			l.PortData, l.Table = w.traits(m.Name).PortDefaults, m.Table
		}
	})
	if l.Table != before && l.Up { // that is how the kernel moves a link's routes to another table
		w.setUp(index, false)
		w.setUp(index, true)
	}
	if w.controls(master) {
		w.ownMTUs[index] = l.MTU
		w.change(index, func(l *kernel.Link) { l.PermanentMAC, l.MAC, l.MTU = l.OwnMAC(), m.MAC, m.MTU })
		w.setUp(index, true)
	}
}

// merged returns base with the attributes of over in place of its own.
func merged(base, over kernel.Attrs) kernel.Attrs {
	for typ, value := range base.All() {
		if _, replaced := over.Get(typ); !replaced {
			over = over.With(typ, value)
		}
	}
	return over
}

func (w *World) setVLANs(c kernel.SetVLANs) {
	l := w.state.Link(c.Index)
	if l == nil {
		return
	}
	byID := map[uint16]kernel.VLANRange{}
	put := func(ranges []kernel.VLANRange, remove bool) {
		for _, r := range ranges {
			for id := r.First; id <= r.Last; id++ {
				if byID[id] = (kernel.VLANRange{First: id, Last: id, PVID: r.PVID, Untagged: r.Untagged}); remove {
					delete(byID, id)
				}
			}
		}
	}
	put(l.VLANs, false)
	if !c.Remove && slices.ContainsFunc(c.VLANs, func(r kernel.VLANRange) bool { return r.PVID }) {
		for id, r := range byID {
			r.PVID = false // a port has only one
			byID[id] = r
		}
	}
	put(c.VLANs, c.Remove)
	seen := kernel.VLANsSeen{Index: c.Index}
	for _, id := range list.KeysBy(byID, cmp.Compare) {
		seen.VLANs = append(seen.VLANs, byID[id])
	}
	w.tell(seen)
}
