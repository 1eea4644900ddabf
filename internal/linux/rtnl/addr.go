package rtnl

import (
	"cmp"
	"errors"
	"net/netip"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const confPromoteSecondaries = 20 // IPV4_DEVCONF_PROMOTE_SECONDARIES

func familyOf(ip netip.Addr) int {
	if ip.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func parseIP(b []byte) netip.Addr {
	ip, _ := netip.AddrFromSlice(b)
	return ip
}

func ipAttr(typ int, ip netip.Addr) *nl.RtAttr { return nl.NewRtAttr(typ, ip.AsSlice()) }

func parseAddr(body []byte) (kernel.Addr, bool) {
	h := nl.DeserializeIfAddrmsg(body)
	if h.Family != unix.AF_INET && h.Family != unix.AF_INET6 {
		return kernel.Addr{}, false
	}
	addr := kernel.Addr{Index: int(h.Index), Scope: model.Scope(h.Scope), Valid: kernel.Forever, Preferred: kernel.Forever}
	flags := uint32(h.Flags) | uint32Of(attribute(body[unix.SizeofIfAddrmsg:], unix.IFA_FLAGS))
	addr.NoSubnet = flags&unix.IFA_F_NOPREFIXROUTE != 0
	if h.Family == unix.AF_INET6 { // IPv4 has other meanings for these bits.
		addr.Tentative = h.Flags&unix.IFA_F_TENTATIVE != 0
		addr.Optimistic = h.Flags&unix.IFA_F_OPTIMISTIC != 0
		addr.DADFailed = h.Flags&unix.IFA_F_DADFAILED != 0
		addr.NoDAD = h.Flags&unix.IFA_F_NODAD != 0
		// SLAAC marks each address that it makes as temporary, or as the pattern for temporary ones.
		// One with NoSubnet is a program's, and not the kernel's.
		addr.Autoconfigured = flags&(unix.IFA_F_TEMPORARY|unix.IFA_F_MANAGETEMPADDR) != 0 && flags&unix.IFA_F_PERMANENT == 0 && !addr.NoSubnet
	} else {
		addr.Secondary = h.Flags&unix.IFA_F_SECONDARY != 0
	}
	var local, remote netip.Addr
	for typ, value := range attributes(body[unix.SizeofIfAddrmsg:]).all {
		switch typ {
		case unix.IFA_LOCAL:
			local = parseIP(value)
		case unix.IFA_ADDRESS:
			remote = parseIP(value)
		case unix.IFA_BROADCAST:
			addr.Broadcast = parseIP(value)
		case unix.IFA_LABEL:
			addr.Label = unix.ByteSliceToString(value)
		case unix.IFA_RT_PRIORITY:
			addr.Metric = uint32Of(value)
		case unix.IFA_CACHEINFO:
			info := nl.DeserializeIfaCacheInfo(value)
			addr.Valid, addr.Preferred = info.Valid, info.Prefered //nolint:misspell // The kernel's spelling.
		}
	}
	if !local.IsValid() {
		local = remote
	} else if remote != local {
		addr.Peer = remote
	}
	addr.Prefix = netip.PrefixFrom(local, int(h.Prefixlen))
	return addr, local.IsValid()
}

func (c *Conn) handleAddr(m message) {
	addr, ok := parseAddr(m.body)
	if !ok {
		return
	}
	if addr.Label == c.names[addr.Index] {
		addr.Label = ""
	}
	if ip := addr.Prefix.Addr(); ip.Is6() && ip.IsGlobalUnicast() {
		c.globalIPv6, addr.Optimistic = true, addr.Optimistic && c.delivers(addr)
	}
	if m.typ == unix.RTM_DELADDR {
		c.tracked.ipv4Stale = true
		c.emit(kernel.AddrGone{Addr: addr})
	} else {
		c.emit(kernel.AddrSeen{Addr: addr})
	}
}

func addrRequest(typ, flags int, addr kernel.Addr) (*nl.NetlinkRequest, *nl.IfAddrmsg) {
	local := addr.Prefix.Addr()
	h := nl.NewIfAddrmsg(familyOf(local))
	h.Index, h.Prefixlen = uint32(addr.Index), uint8(addr.Prefix.Bits())
	return request(typ, flags, h, ipAttr(unix.IFA_LOCAL, local), ipAttr(unix.IFA_ADDRESS, cmp.Or(addr.Peer, local))), h
}

func (c *Conn) addAddr(addr kernel.Addr) error {
	ip := addr.Prefix.Addr()
	req, h := addrRequest(unix.RTM_NEWADDR, unix.NLM_F_CREATE|unix.NLM_F_REPLACE, addr)
	h.Scope = uint8(addr.Scope)
	if addr.NoDAD && ip.Is6() {
		h.Flags = unix.IFA_F_NODAD
	} else if addr.Optimistic && ip.Is6() { // The kernel refuses both at once.
		h.Flags = unix.IFA_F_OPTIMISTIC
	}
	req.AddData(nl.NewRtAttr(unix.IFA_CACHEINFO, native.AppendUint64(
		native.AppendUint32(native.AppendUint32(nil, addr.Preferred), addr.Valid), 0)))
	if addr.NoSubnet {
		flags := int(h.Flags) | unix.IFA_F_NOPREFIXROUTE
		if addr.Prefix.Bits() == 64 && addr.Valid != kernel.Forever { // It stands for a SLAAC address, so use_tempaddr applies to it.
			flags |= unix.IFA_F_MANAGETEMPADDR
		}
		req.AddData(number(unix.IFA_FLAGS, flags))
	}
	if addr.Metric != 0 {
		req.AddData(nl.NewRtAttr(unix.IFA_RT_PRIORITY, native.AppendUint32(nil, addr.Metric)))
	}
	if addr.Broadcast.IsValid() {
		req.AddData(ipAttr(unix.IFA_BROADCAST, addr.Broadcast))
	}
	if addr.Label != "" && ip.Is4() {
		req.AddData(text(unix.IFA_LABEL, addr.Label))
	}
	if err := c.requests.do(req); err != nil {
		return err
	}
	if ip.Is6() { // An address that is optimistic, skips DAD or is still tentative has no event yet.
		c.readBack(request(unix.RTM_GETADDR, 0,
			indexHeader(unix.SizeofIfAddrmsg, unix.AF_INET6, addr.Index), ipAttr(unix.IFA_ADDRESS, ip)))
	} else if addr.Valid != kernel.Forever {
		return c.keepSecondaries(addr.Index)
	}
	return nil
}

// delivers reports whether the kernel takes packets for an IPv6 address as its own. It calls one optimistic
// before that: until a work queue has run, which sends an event, or all through DAD if that had to wait for carrier.
func (c *Conn) delivers(addr kernel.Addr) (local bool) {
	req := flow{to: addr.Prefix.Addr(), index: addr.Index}.request(unix.RTM_F_FIB_MATCH)
	err := c.lookups.ask(req, func(m message) { local = nl.DeserializeRtMsg(m.body).Type == unix.RTN_LOCAL })
	return err == nil && local
}

// restartDAD costs a dump of the IPv6 routes. An address that stays as it is only takes longer to work.
func (c *Conn) restartDAD(addrs []kernel.Addr) (err error) {
	var sources []netip.Addr
	unread := c.requests.ask(routeDump(unix.AF_INET6, 0), func(m message) {
		sources = list.Add(sources, parseIP(attribute(m.body[unix.SizeofRtMsg:], unix.RTA_PREFSRC)))
	})
	for _, addr := range addrs {
		if unread == nil && !slices.Contains(sources, addr.Prefix.Addr()) && c.delAddr(addr) == nil {
			err = errors.Join(err, c.addAddr(addr))
		}
	}
	return err
}

func (c *Conn) delAddr(addr kernel.Addr) error {
	if addr.Prefix.Addr().Is4() {
		if err := c.keepSecondaries(addr.Index); err != nil {
			return err
		}
	}
	req, _ := addrRequest(unix.RTM_DELADDR, 0, addr)
	return c.requests.do(req)
}

// keepSecondaries keeps the kernel from removing a subnet's other addresses along with its first.
func (c *Conn) keepSecondaries(index int) error {
	return c.requests.do(request(unix.RTM_SETLINK, 0, linkHeader(unix.AF_UNSPEC, index),
		nest(unix.IFLA_AF_SPEC, nest(unix.AF_INET, nest(unix.IFLA_INET_CONF, number(confPromoteSecondaries, 1))))))
}
