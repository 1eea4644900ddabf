package rtnl

import (
	"cmp"
	"errors"
	"net/netip"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// flow is what a lookup knows of a packet. Only to must be given.
type flow struct {
	to, from netip.Addr
	index    int
	mark     uint32
	// tcp is set for a connection, since a rule may go by the protocol.
	tcp bool
}

// refusals are the errors with which a lookup says that no packet would leave.
var refusals = map[unix.Errno]kernel.Outcome{
	unix.ENETUNREACH: kernel.NoRoute, unix.EHOSTUNREACH: kernel.Rejected, unix.EINVAL: kernel.Blackholed, unix.EACCES: kernel.Prohibited,
	unix.EOPNOTSUPP: kernel.NoRoute, // a kernel without IPv6
}

// Paths asks the kernel for every way that a new connection to the address may take. It sends no packet.
func (c *Conn) Paths(ip netip.Addr) (kernel.Paths, error) {
	f, err := c.flowTo(ip)
	if err != nil {
		return kernel.Paths{}, err
	}
	return outcomeOf(c.paths(f))
}

// PathsOf is Paths for the outer packets of a tunnel.
func (c *Conn) PathsOf(f kernel.Flow) (kernel.Paths, error) {
	// Unlike IPv4, IPv6 finds a route from an address that the host lacks.
	if f.From.Is6() && !f.From.IsLinkLocalUnicast() {
		if _, local, _ := c.resolve(flow{to: f.From, index: f.Index}); !local {
			if _, local, _ = c.resolve(flow{to: f.From}); !local {
				return kernel.Paths{}, nil
			}
		}
	}
	return outcomeOf(c.paths(flow{to: f.To, from: f.From, index: f.Index, mark: f.Mark}))
}

func outcomeOf(paths kernel.Paths, err error) (kernel.Paths, error) {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		if outcome, refused := refusals[errno]; refused {
			return kernel.Paths{Outcome: outcome}, nil
		}
	}
	return paths, err
}

// paths does as connect does: one lookup picks the source, and a second, with that source, the route.
func (c *Conn) paths(f flow) (kernel.Paths, error) {
	chosen, local, err := c.resolve(f)
	chosen.Source = cmp.Or(f.from, chosen.Source)
	// IPv6 picks a source even without a route, and a rule may lead on from there. That search visits every link.
	if err != nil && f.to.Is6() && c.globalIPv6 && f.tcp {
		if f.from = c.connectedSource(f); f.from.IsValid() {
			chosen, local, err = c.resolve(f)
			chosen.Source = f.from
		}
	}
	if err != nil {
		return kernel.Paths{}, err
	}
	if local {
		return kernel.Paths{Outcome: kernel.Local}, nil
	}
	first, err := c.candidates(f)
	if err != nil {
		return kernel.Paths{}, err
	}
	for i, hop := range first {
		if first[i].Source = chosen.Source; len(first) > 1 && !f.from.IsValid() {
			first[i].Source = c.sourceFor(f.to, hop)
		}
	}
	hops, err := c.withSources(f, first)
	if err != nil || len(hops) == 0 {
		return kernel.Paths{}, err
	}
	return kernel.Paths{Outcome: kernel.Forwarded, Hops: hops}, nil
}

// withSources makes the second lookup, for each source that the first may pick.
func (c *Conn) withSources(f flow, first []kernel.Route) (hops []kernel.Route, err error) {
	add := func(hop kernel.Route) {
		if !slices.ContainsFunc(hops, func(h kernel.Route) bool { return sameHop(h, hop) }) {
			hops = append(hops, hop)
		}
	}
	var asked []netip.Addr
	for _, hop := range first {
		if f.to.Is6() { // An IPv6 connection keeps the first answer until any route changes.
			add(hop)
		}
		if f.from = hop.Source; slices.Contains(asked, f.from) {
			continue
		}
		asked = append(asked, f.from)
		second, err := c.candidates(f)
		if err != nil {
			return nil, err
		}
		for _, next := range second {
			if i := slices.IndexFunc(first, func(h kernel.Route) bool { return sameHop(h, next) }); i >= 0 {
				next.Source = first[i].Source
			} else {
				next.Source = f.from
			}
			add(next)
		}
	}
	return hops, nil
}

func sameHop(a, b kernel.Route) bool {
	return a.Index == b.Index && a.Via == b.Via && slotOf(a) == slotOf(b)
}

// candidates returns the next hops of the route that matches, and of those that may take its place at any
// moment: the kernel switches among gateways of equal rank as their neighbour entries change.
func (c *Conn) candidates(f flow) ([]kernel.Route, error) {
	hops, err := c.match(f)
	if err != nil || len(hops) == 0 || !hops[0].Via.IsValid() {
		return hops, err
	}
	key := slotOf(hops[0])
	if f.to.Is4() && len(hops) > 1 { // IPv4 stays with a multipath route.
		return hops, nil
	}
	if f.to.Is4() && len(c.tracked.slots[key]) > 1 && c.tracked.ipv4Stale {
		if err := c.dropStaleIPv4(); err != nil {
			return nil, err
		}
	}
	var preference int8
	if t := c.tracked.find(hops[0]); t != nil {
		preference = t.Preference
	}
	for _, t := range c.tracked.slots[key] {
		if !t.Via.IsValid() || t.expired || t.Preference < preference || slices.ContainsFunc(hops, t.Is) {
			continue
		}
		// The kernel may have been told to ignore the routes of a link without carrier.
		if own, err := c.match(flow{f.to, f.from, t.Index, f.mark, f.tcp}); err == nil && len(own) > 0 && slotOf(own[0]) == key {
			hops = append(hops, t.Route)
		}
	}
	return hops, nil
}

// sourceFor returns the source that the kernel picks if it chooses that one of several next hops.
func (c *Conn) sourceFor(to netip.Addr, hop kernel.Route) netip.Addr {
	if hop.Source.IsValid() {
		return hop.Source
	}
	if hop.Via.Is4() { // IPv4 prefers an address in the gateway's subnet.
		to = hop.Via
	}
	route, _, _ := c.resolve(flow{to: to, index: hop.Index, tcp: true}) // Without a route there is no source.
	return route.Source
}

func (c *Conn) flowTo(ip netip.Addr) (f flow, err error) {
	f.to, f.tcp = ip.Unmap().WithZone(""), true
	if ip.Zone() != "" {
		f.index, err = c.indexByName(ip.Zone())
	}
	return f, err
}

// resolve returns the one next hop and source that the kernel picks now, and whether the address is its own.
func (c *Conn) resolve(f flow) (route kernel.Route, local bool, err error) {
	err = c.requests.ask(f.request(0), func(m message) {
		local = nl.DeserializeRtMsg(m.body).Type == unix.RTN_LOCAL
		if _, hops := parseRoute(m.body); len(hops) > 0 {
			route = hops[0]
		}
	})
	return route, local, err
}

// match returns the next hops of the table entry that the kernel picks now.
func (c *Conn) match(f flow) (hops []kernel.Route, err error) {
	flags := uint32(unix.RTM_F_FIB_MATCH)
	if f.to.Is4() { // Without it, IPv4 calls every table the main one. IPv6 refuses it.
		flags |= unix.RTM_F_LOOKUP_TABLE
	}
	err = c.requests.ask(f.request(flags), func(m message) { hops = c.hopsOf(m.body) })
	return hops, err
}

func (f flow) request(flags uint32) *nl.NetlinkRequest {
	h := &nl.RtMsg{RtMsg: unix.RtMsg{Family: uint8(familyOf(f.to)), Dst_len: uint8(f.to.BitLen()), Flags: flags}}
	req := request(unix.RTM_GETROUTE, 0, h, ipAttr(unix.RTA_DST, f.to))
	if f.tcp {
		req.AddData(nl.NewRtAttr(unix.RTA_IP_PROTO, []byte{unix.IPPROTO_TCP}))
	}
	if f.mark != 0 {
		req.AddData(nl.NewRtAttr(unix.RTA_MARK, nl.Uint32Attr(f.mark)))
	}
	if f.from.IsValid() {
		h.Src_len = h.Dst_len
		req.AddData(ipAttr(unix.RTA_SRC, f.from))
	}
	if f.index != 0 {
		req.AddData(number(unix.RTA_OIF, f.index))
	}
	return req
}
