package keyfile

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// form says how a key's value becomes a setting's.
type form uint8

const (
	asText form = iota
	asFlag
	// ifTrue is a flag whose false is the default.
	ifTrue
	asNumber
	// unlessZero is a number whose 0 asks for the default.
	unlessZero
	// hundredths is a time in hundredths of a second.
	hundredths
)

// mapping ties a key to a kind's setting. fallback is NetworkManager's default, where netup's is another.
type mapping struct {
	group, key, setting string
	form                form
	fallback            string
}

var mappings = []mapping{
	{bridge, "stp", "stp_state", asFlag, "true"},
	{bridge, "priority", "priority", asNumber, ""},
	{bridge, "forward-delay", "forward_delay", asNumber, ""},
	{bridge, "hello-time", "hello_time", unlessZero, ""},
	{bridge, "max-age", "max_age", unlessZero, ""},
	{bridge, "ageing-time", "ageing_time", asNumber, ""},
	{bridge, "group-forward-mask", "group_fwd_mask", asNumber, ""},
	{bridge, "multicast-snooping", "mcast_snooping", asFlag, ""},
	{bridge, "multicast-router", "mcast_router", asText, ""},
	{bridge, "multicast-querier", "mcast_querier", asFlag, ""},
	{bridge, "multicast-query-use-ifaddr", "mcast_query_use_ifaddr", asFlag, ""},
	{bridge, "multicast-hash-max", "mcast_hash_max", asNumber, ""},
	{bridge, "multicast-last-member-count", "mcast_last_member_cnt", asNumber, ""},
	{bridge, "multicast-startup-query-count", "mcast_startup_query_cnt", asNumber, ""},
	{bridge, "multicast-last-member-interval", "mcast_last_member_intvl", hundredths, ""},
	{bridge, "multicast-membership-interval", "mcast_membership_intvl", hundredths, ""},
	{bridge, "multicast-querier-interval", "mcast_querier_intvl", hundredths, ""},
	{bridge, "multicast-query-interval", "mcast_query_intvl", hundredths, ""},
	{bridge, "multicast-query-response-interval", "mcast_query_response_intvl", hundredths, ""},
	{bridge, "multicast-startup-query-interval", "mcast_startup_query_intvl", hundredths, ""},
	{bridge, "vlan-filtering", "vlan_filtering", asFlag, ""},
	{bridge, "vlan-protocol", "vlan_protocol", asText, ""},
	{bridge, "vlan-stats-enabled", "vlan_stats_enabled", asFlag, ""},

	{"bridge-port", "path-cost", "cost", unlessZero, "100"},
	{"bridge-port", "priority", "port_priority", asNumber, ""},
	{"bridge-port", "hairpin-mode", "hairpin", asFlag, ""},

	{"bond-port", "queue-id", "queue_id", unlessZero, ""},
	{"bond-port", "prio", "prio", unlessZero, ""},

	{vlan, "id", "id", asNumber, "0"},
	{vlan, "protocol", "protocol", asText, ""},

	{vrf, "table", "table", asNumber, ""},

	{vxlan, "id", "id", asNumber, "0"},
	{vxlan, "local", "local", asText, ""},
	{vxlan, "remote", "group", asText, ""},
	{vxlan, "destination-port", "port", unlessZero, "8472"},
	{vxlan, "tos", "tos", unlessZero, ""},
	{vxlan, "ttl", "ttl", unlessZero, ""},
	{vxlan, "ageing", "ageing", asNumber, ""},
	{vxlan, "limit", "limit", unlessZero, ""},
	{vxlan, "learning", "learning", asFlag, ""},
	{vxlan, "proxy", "proxy", ifTrue, ""},
	{vxlan, "rsc", "rsc", ifTrue, ""},
	{vxlan, "l2-miss", "l2miss", ifTrue, ""},
	{vxlan, "l3-miss", "l3miss", ifTrue, ""},

	{macvlan, "promiscuous", "promisc", asFlag, ""},

	{ipTunnel, "local", "local", asText, ""},
	{ipTunnel, "remote", "remote", asText, ""},
	{ipTunnel, "ttl", "ttl", asNumber, "0"},
	{ipTunnel, "tos", "tos", unlessZero, ""},
	{ipTunnel, "path-mtu-discovery", "pmtudisc", asFlag, ""},
	{ipTunnel, "input-key", "ikey", asText, ""},
	{ipTunnel, "output-key", "okey", asText, ""},
	{ipTunnel, "flow-label", "flowlabel", unlessZero, ""},
	{ipTunnel, "fwmark", "fwmark", unlessZero, ""},

	{wireGuard, "private-key", "private_key", asText, ""},
	{wireGuard, "listen-port", "listen_port", unlessZero, ""},
	{wireGuard, "fwmark", "fwmark", unlessZero, ""},
	{"wireguard-peer", "endpoint", "endpoint", asText, ""},
	{"wireguard-peer", "allowed-ips", "allowed_ips", asText, ""},
	{"wireguard-peer", "persistent-keepalive", "persistent_keepalive", unlessZero, ""},
	{"wireguard-peer", "preshared-key", "preshared_key", asText, ""},
}

// chooseKind refuses a type that netup cannot make.
func (p *profile) chooseKind(typ model.Option) {
	name := p.typ
	if p.typ == ipTunnel {
		if name, typ = tunnelKinds[p.tunnelMode()], p.group(ipTunnel).raw("mode"); name == "" {
			p.errorf(&typ, "the tunnel needs a mode; write a number under [ip-tunnel], such as mode=2 for GRE")
			p.link.Broken = true
			return
		}
	}
	if p.typ == macvlan && p.group(macvlan).flag("tap", false) {
		name, typ = "macvtap", p.group(macvlan).raw("tap")
	}
	if _, known := p.schemas[name]; !known || slices.Index(types, p.typ) > slices.Index(types, loopback) {
		p.problems = nil // What else is in the file is no matter of netup's.
		p.refuse(&typ, "connections of type "+value.Quote(name))
		return
	}
	p.link.Kind = name
}

func (p *profile) readKind() {
	if p.link.Kind == "" {
		return
	}
	g := p.group(p.typ)
	p.readMapped(g, g.name)
	switch p.typ {
	case bond:
		p.readBond(g)
	case bridge:
		p.readBridgeVLANs(g)
	case vlan:
		p.readVLAN(g)
	case vxlan:
		p.readVXLAN(g)
	case macvlan:
		p.readMACVLAN(g)
	case veth:
		p.readVeth(g)
	case ipTunnel:
		p.readTunnel(g)
	case wireGuard:
		p.readWireGuard(g)
	}
	if p.name == "" && !p.idle && !p.link.Broken {
		p.errorf(&model.Option{}, "the %s has no name; add interface-name=NAME under [connection]", p.typ)
		p.link.Broken = true
	}
}

// readPort reads what a member asks of its master.
func (p *profile) readPort() {
	if p.master == nil {
		for _, name := range []string{"bridge-port", "bond-port"} {
			p.group(name).skip()
		}
		return
	}
	g := p.group(p.master.typ + "-port")
	p.readMapped(g, g.name)
	if p.master.typ == bridge {
		p.readPortVLANs(g)
	}
}

// readMapped reads the keys that the mappings list under that name.
func (p *profile) readMapped(g *group, name string) {
	owner := p.link.Kind
	if master, isPort := strings.CutSuffix(name, "-port"); isPort {
		owner = master
	}
	for i := range mappings {
		m := &mappings[i]
		if m.group != name {
			continue
		}
		var o model.Option
		switch m.form {
		case asText:
			o = g.text(m.key)
		case asFlag:
			if o = g.raw(m.key); o.Value != "" {
				o.Value = strconv.FormatBool(g.flag(m.key, m.fallback == "true"))
			}
		case ifTrue:
			if g.flag(m.key, false) {
				o = p.with(g.raw(m.key), "true")
			}
		case hundredths:
			if n := g.number(m.key, 0, math.MaxInt32, -1); n >= 0 {
				o = g.raw(m.key)
				o.Value = strconv.FormatFloat(float64(n)/100, 'f', -1, 64)
			}
		default:
			if o = g.word(m.key); m.form == unlessZero && o.Value == "0" {
				o.Value = ""
			}
		}
		if o.Value == "" {
			o = model.Option{Name: g.name + "." + m.key, Value: m.fallback, Pos: p.link.Pos}
		}
		if o.Value != "" {
			p.setFor(owner, m.setting, o)
		}
	}
}

// set gives the link a setting of its own kind, which that checks.
func (p *profile) set(name string, o model.Option) { p.setFor(p.link.Kind, name, o) }

func (p *profile) setFor(kindName, name string, o model.Option) {
	key, known := p.schemas[kindName].Key(name)
	if !known {
		p.errorf(&o, "netup does not support %s here; remove the line", value.Quote(o.Value))
		return
	}
	p.link.Settings = append(p.link.Settings, key.Read(o)...)
}

// with returns a line with another value. For an absent line it stands at the profile's start.
func (p *profile) with(o model.Option, text string) model.Option {
	o.Value, o.Pos = text, cmp.Or(o.Pos, p.link.Pos)
	return o
}

func (p *profile) readVLAN(g *group) {
	const reorderHeaders = 1
	flags := g.number("flags", 0, 15, reorderHeaders)
	for bit, name := range []string{"reorder_hdr", "gvrp", "loose_binding", "mvrp"} {
		if (flags^reorderHeaders)>>bit&1 != 0 {
			p.set(name, p.with(g.raw("flags"), strconv.FormatInt(flags>>bit&1, 10)))
		}
	}
	if p.readParent(true); p.name != "" || p.idle || p.parentRef.Value == "" || p.parentName() == "" {
		return
	}
	i := slices.IndexFunc(p.link.Settings, func(s model.Setting) bool { return s.Key == "id" })
	id := "." + p.link.Settings[i].From.Value
	// NetworkManager cuts the parent's name short to make room for the id.
	parent := p.parentName()
	if name := parent[:max(min(len(parent), value.MaxLinkName-len(id)), 0)] + id; value.LinkName(name) == nil {
		p.name, p.link.Name = name, name
	}
}

func (p *profile) readMACVLAN(g *group) {
	modes := []string{1: "vepa", "bridge", "private", "passthru", "source"}
	if mode := g.number("mode", 0, int64(len(modes)-1), 0); mode > 0 {
		p.set("mode", p.with(g.raw("mode"), modes[mode]))
	}
	p.readParent(true)
}

func (p *profile) readVeth(g *group) {
	peer := g.text("peer")
	if peer.Value == "" {
		p.errorf(new(g.header()), "the veth has no other end; add peer=NAME under [veth]")
	}
	if p.link.Broken = peer.Value == "" || p.failed(&peer, value.LinkName(peer.Value)); !p.link.Broken {
		p.link.Peer = peer.Value
	}
}
