package sim

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// target returns the link that a change is for, or nil if there is none.
func (k *linux) target(change kernel.Change) *link {
	switch c := change.(type) {
	case kernel.Create, kernel.ClearTable, kernel.AddRule, kernel.DelRule:
		return nil
	case kernel.SetSysctl:
		return k.byName(c.Link)
	case kernel.Delete:
		return k.byIndex(c.Index)
	case kernel.Refresh:
		return k.byIndex(c.Index)
	case kernel.Rename:
		return k.byIndex(c.Index)
	case kernel.SetUp:
		return k.byIndex(c.Index)
	case kernel.SetMTU:
		return k.byIndex(c.Index)
	case kernel.SetMAC:
		return k.byIndex(c.Index)
	case kernel.SetDescription:
		return k.byIndex(c.Index)
	case kernel.SetMaster:
		return k.byIndex(c.Index)
	case kernel.SetData:
		return k.byIndex(c.Index)
	case kernel.SetWireGuard:
		return k.byIndex(c.Index)
	case kernel.SetPeer:
		return k.byIndex(c.Index)
	case kernel.AddAddr:
		return k.byIndex(c.Addr.Index)
	case kernel.RestartDAD:
		return k.byIndex(c.Addrs[0].Index)
	case kernel.DelAddr:
		return k.byIndex(c.Addr.Index)
	case kernel.AddRoute:
		return k.byIndex(c.Route.Index)
	case kernel.DelRoute:
		return k.byIndex(c.Route.Index)
	case kernel.AddNeighbour:
		return k.byIndex(c.Index)
	case kernel.SetLocalMAC:
		return k.byIndex(c.Bridge)
	}
	panic(fmt.Sprintf("the model kernel lacks %T", change))
}

// apply keeps the promises of rtnl.Conn.Apply: removing what is not there succeeds, and the link is read back.
func (k *linux) apply(change kernel.Change) error {
	l := k.target(change)
	switch c := change.(type) {
	case kernel.Refresh:
		if l != nil {
			k.show(l)
		}
		return nil
	case kernel.Create:
		defer k.settle()
		return k.create(c)
	case kernel.SetLocalMAC:
		return l.setLocalMAC(c)
	case kernel.DelAddr:
		k.delAddr(l, c.Addr)
		return nil
	case kernel.AddRule:
		k.addRule(c.Rule, byNetup)
		return nil
	case kernel.DelRule:
		k.delRule(c.Rule)
		return nil
	case kernel.AddRoute:
		if c.Route.Type != model.Unicast {
			return k.addRouteFor(nil, c.Route, makerOf(c.Route), c.Lifetime)
		}
	case kernel.DelRoute:
		k.delRoute(c.Route)
		return nil
	case kernel.ClearTable:
		for _, r := range slices.Clone(k.routes) {
			if r.Table == c.Table && r.Protocol == kernel.ProtocolBoot && r.Type != model.Unicast {
				k.delRoute(r.Route)
			}
		}
		return nil
	case kernel.Delete:
		if l == nil {
			k.emit(kernel.LinkGone(c))
			return nil
		}
	case kernel.SetSysctl:
		if l == nil {
			return unix.ENOENT
		}
	}
	if l == nil {
		return unix.ENODEV
	}
	defer k.settle()
	return k.alter(l, change)
}

func (k *linux) alter(l *link, change kernel.Change) (err error) {
	switch c := change.(type) {
	case kernel.Delete:
		if l.nic != nil || l.Loopback {
			return unix.EOPNOTSUPP
		}
		k.remove(l)
		return nil
	case kernel.AddAddr:
		return k.addAddr(l, c.Addr, byNetup)
	case kernel.RestartDAD:
		for _, a := range c.Addrs {
			if !slices.ContainsFunc(k.routes, func(r *route) bool { return r.Source == a.Prefix.Addr() }) {
				k.delAddr(l, a)
				err = errors.Join(err, k.addAddr(l, a, byNetup))
			}
		}
		return err
	case kernel.AddRoute:
		return k.addRouteFor(l, c.Route, makerOf(c.Route), c.Lifetime)
	case kernel.AddNeighbour:
		k.confirm(l, c.Addr, c.MAC)
		return nil
	case kernel.SetSysctl:
		k.setSysctl(l, c.Sysctl)
		return nil
	case kernel.Rename:
		err = k.rename(l, c.Name)
	case kernel.SetUp:
		if c.Up && l.Kind == "vlan" && !k.byIndex(l.Parent).Up {
			return unix.ENETDOWN
		}
		k.setUp(l, c.Up)
	case kernel.SetMTU:
		err = k.setMTU(l, c.MTU)
	case kernel.SetMAC:
		l.MAC, l.ownMAC = c.MAC, true
	case kernel.SetDescription:
		l.Description = c.Text
	case kernel.SetMaster:
		err = k.setMaster(l, c.Master)
	case kernel.SetData:
		err = k.setData(l, c)
	case kernel.SetWireGuard:
		l.WireGuard = l.WireGuard.After(c)
	case kernel.SetPeer:
		k.setPeer(l, c)
	}
	k.derive(l)
	k.show(l)
	return err
}

func (k *linux) create(c kernel.Create) error {
	if c.Kind == "bond" && k.strayBond {
		k.strayBond = false
		_ = k.create(kernel.Create{Name: "bond0", Kind: "bond"}) // fails only if the name is taken
	}
	if k.byName(c.Name) != nil {
		return unix.EEXIST
	}
	made := kernel.Link{Name: c.Name, Kind: c.Kind, MAC: c.MAC}
	if c.Kind == "vlan" {
		parent := k.byIndex(c.Parent)
		if err := k.checkVLAN(parent, c); err != nil {
			return err
		}
		made.Parent, made.MTU = parent.Index, parent.MTU
	}
	if err := k.prepare(&made, c); err != nil {
		return err
	}
	l := k.add(made)
	l.ownMAC, l.options = !c.MAC.IsZero(), defaultOptions(c.Kind)
	if l.isTunnel() {
		l.Ethernet, l.NoARP, l.MAC, l.session = false, true, model.MAC{}, &session{}
		k.readWireGuard(l)
	}
	l.setOptions(c.Data)
	l.forceMonitor()
	return nil
}

func (k *linux) checkVLAN(parent *link, c kernel.Create) error {
	if parent == nil {
		return unix.ENODEV
	}
	for _, v := range k.vlans(parent) {
		if v.Kind == "vlan" && v.Data.Uint(unix.IFLA_VLAN_ID) == c.Data.Uint(unix.IFLA_VLAN_ID) {
			return unix.EEXIST
		}
	}
	return nil
}

func (k *linux) rename(l *link, name string) error {
	switch other := k.byName(name); {
	case l.Up:
		return unix.EBUSY
	case other != nil && other != l:
		return unix.EEXIST
	}
	l.Name = name
	return nil
}

// setUp takes a link's VLANs along in both directions. IPv4 routes go without an event.
func (k *linux) setUp(l *link, up bool) {
	if l.Up == up {
		return
	}
	if l.Up = up; !up {
		k.setCarrier(l, false)
		k.flushNeighbours(l)
		k.derive(l)
		k.show(l)
		k.flushRoutes(l, model.IPv4)
		k.flushIPv6(l)
	} else if l.Loopback {
		k.addLoopbackAddresses(l)
	} else {
		k.reviveRoutes(l)
	}
	for _, v := range k.vlans(l) {
		if v.Kind == "vlan" {
			k.setUp(v, up)
		}
	}
}

func (k *linux) setMTU(l *link, mtu int) error {
	switch {
	case mtu == l.MTU:
		return nil
	case mtu < 68 || mtu > maxMTU || l.nic != nil && mtu > nicMaxMTU:
		return unix.EINVAL
	case l.Parent != 0 && mtu > k.byIndex(l.Parent).MTU:
		return unix.ERANGE
	}
	if l.Kind == "bond" {
		for _, m := range k.members(l) {
			if err := k.setMTU(m, mtu); err != nil {
				return err
			}
		}
	}
	l.MTU, l.ownMTU = mtu, true
	if l.nic != nil && l.nic.ResetsOnMTU && l.Carrier {
		l.nic.reset(k)
	}
	return nil
}

func (k *linux) setSysctl(l *link, s model.Sysctl) {
	if l.sysctls == nil {
		l.sysctls = map[model.Sysctl]string{}
	}
	key := model.Sysctl{Family: s.Family, Key: s.Key}
	if l.sysctls[key] = s.Value; s.Value == "" {
		delete(l.sysctls, key)
	}
	if s.Key == "disable_ipv6" {
		if l.IPv6 = l.sysctl(model.IPv6, s.Key, "0") == "0"; !l.IPv6 {
			k.flushIPv6(l)
		}
	}
}
