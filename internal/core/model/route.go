package model

import (
	"fmt"
	"net/netip"
	"strings"
)

// The kernel's own routing tables. The main one is zero here, so that it is the default; its number 254 is never used.
const (
	TableMain    uint32 = 0
	TableDefault uint32 = 253
	TableLocal   uint32 = 255
)

// RouteType says what a route or a rule does with a packet.
type RouteType uint8

// The route types. A Unicast rule looks the packet up in its table.
const (
	Unicast RouteType = iota
	Blackhole
	Unreachable
	Prohibit
)

func (t RouteType) String() string {
	return [...]string{"unicast", "blackhole", "unreachable", "prohibit"}[t]
}

// Route is there while the link that holds it is up. A Unicast route leaves by that link, and
// only such a route has a Via, a Source or an MTU.
type Route struct {
	To netip.Prefix `json:"to"`
	// Via is the zero Addr for an on-link route.
	Via netip.Addr `json:"via,omitzero"`

	// A stored lease has none of the fields below.

	// Metric is nil where netup chooses it.
	Metric *uint32   `json:"-"`
	Table  uint32    `json:"-"`
	Type   RouteType `json:"-"`
	// Source is the address that packets from this host get, unless it is zero.
	Source netip.Addr `json:"-"`
	// MTU is zero where the link's holds.
	MTU int `json:"-"`
	// OnLink says that Via is on the link even if it is in none of the link's subnets. Each of a link's Gateways is.
	OnLink bool `json:"-"`
	// Adjacent makes the route OnLink for as long as Via is in none of the link's subnets, as for rd.route=.
	Adjacent bool `json:"-"`
	// InMain says that the main table was asked for in so many words, so that the route stays there on a link in a VRF.
	InMain bool `json:"-"`
	// Label is the alias that the route belongs to.
	Label string `json:"-"`
}

// IsDefault reports whether it is a default route of the main table, by which packets leave.
func (r Route) IsDefault() bool { return r.To.Bits() == 0 && r.Table == TableMain && r.Type == Unicast }

// IsGateway reports whether it is a default route of the main table, with a next hop.
func (r Route) IsGateway() bool { return r.IsDefault() && r.Via.IsValid() }

// String returns the route in the words of "ip route".
func (r Route) String() string {
	var p phrase
	p.add(r.Type != Unicast, r.Type)
	p.add(true, r.To)
	p.add(r.Via.IsValid(), "via ", r.Via)
	return strings.Join(append(p, r.Details()...), " ")
}

// Details returns the parts of String that follow the next hop.
func (r Route) Details() []string {
	var p phrase
	p.add(r.Table != TableMain, "table ", r.Table)
	p.add(r.Source.IsValid(), "src ", r.Source)
	if r.Metric != nil {
		p.add(true, "metric ", *r.Metric)
	}
	p.add(r.MTU != 0, "mtu ", r.MTU)
	p.add(r.OnLink, "onlink")
	return p
}

// Rule is a routing policy rule. It is there while the link that holds it is up, but is not tied
// to that link's packets. A selector with its zero value matches every packet.
type Rule struct {
	Family Family
	// Priority is always set: the reader numbers the rules that state none.
	Priority uint32
	From, To netip.Prefix
	// IIF and OIF are names of links, which need not exist.
	IIF, OIF string
	// Mask is zero where all the bits of a Mark count.
	Mark, Mask uint32
	// Invert makes the rule take the packets that the selectors do not.
	Invert bool

	Type RouteType
	// Table is the one that a Unicast rule looks in.
	Table uint32
	// SkipDefault makes the search go on if all that the table has for the packet is a default route.
	SkipDefault bool
	// MovesLocal makes the rule take the place of the kernel's own for the local table, which has priority 0.
	MovesLocal bool
	// Label is the alias that the rule belongs to.
	Label string
}

// String returns the rule in the words of "ip rule".
func (r Rule) String() string {
	var p phrase
	p.add(true, "priority ", r.Priority)
	p.add(r.Invert, "not")
	p.add(r.From.IsValid(), "from ", r.From)
	p.add(!r.From.IsValid() && !r.To.IsValid(), "from ", r.Family.Default())
	p.add(r.To.IsValid(), "to ", r.To)
	p.add(r.IIF != "", "iif ", r.IIF)
	p.add(r.OIF != "", "oif ", r.OIF)
	p.add(r.Mask == 0 && r.Mark != 0, fmt.Sprintf("fwmark %#x", r.Mark))
	p.add(r.Mask != 0, fmt.Sprintf("fwmark %#x/%#x", r.Mark, r.Mask))
	p.add(r.Type != Unicast, r.Type)
	p.add(r.Type == Unicast && r.Table == TableMain, "table main")
	p.add(r.Type == Unicast && r.Table != TableMain, "table ", r.Table)
	p.add(r.SkipDefault, "suppress_prefixlength 0")
	p.add(r.MovesLocal, "in place of priority 0")
	return strings.Join(p, " ")
}

// phrase collects the parts of a line.
type phrase []string

func (p *phrase) add(present bool, part ...any) {
	if present {
		*p = append(*p, fmt.Sprint(part...))
	}
}

// LeaseUse says what netup takes of one family's lease, beside its addresses. For IPv6 it covers
// router advertisements too. The zero LeaseUse takes all.
type LeaseUse struct {
	// IgnoreGateway is for the default route, and IgnoreRoutes for the others that the lease lists.
	IgnoreGateway, IgnoreRoutes bool
	// IgnoreDNS is for the name servers and the search domains.
	IgnoreDNS bool
	// IgnoreSearch is for the search domains alone, and IgnoreHostname for the machine's name.
	IgnoreSearch, IgnoreHostname bool
	IgnoreMTU                    bool
	// IgnoreNTP is for the time servers.
	IgnoreNTP bool
	// Table gets the routes, the default one included.
	Table uint32
	// SubnetMetric is that of the kernel's route to a DHCPv4 address's subnet.
	SubnetMetric uint32
}

// Ignores reports whether a route that the lease lists is left out.
func (u LeaseUse) Ignores(r Route) bool {
	if r.To.Bits() == 0 {
		return u.IgnoreGateway
	}
	return u.IgnoreRoutes
}

// GivesDefault reports whether the lease's default route goes into the main table.
func (u LeaseUse) GivesDefault() bool { return !u.IgnoreGateway && u.Table == TableMain }

// Ignored returns a word for each thing that is ignored.
func (u LeaseUse) Ignored() []string {
	var p phrase
	p.add(u.IgnoreGateway, "gateway")
	p.add(u.IgnoreRoutes, "routes")
	p.add(u.IgnoreDNS, "dns")
	p.add(u.IgnoreSearch && !u.IgnoreDNS, "search")
	p.add(u.IgnoreHostname, "hostname")
	p.add(u.IgnoreMTU, "mtu")
	p.add(u.IgnoreNTP, "ntp")
	return p
}
