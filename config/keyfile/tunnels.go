package keyfile

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// tunnelKinds are the kernel's names for the modes of [ip-tunnel], by NetworkManager's numbers.
var tunnelKinds = []string{1: "ipip", "gre", "sit", "isatap", "vti", "ip6tnl", "ip6tnl", "ip6gre", "vti6", "gretap", "ip6gretap"}

const ip6ip6, ipip6 = 6, 7

func (p *profile) tunnelMode() int64 {
	return p.group(ipTunnel).number("mode", 1, int64(len(tunnelKinds)-1), 0)
}

func (p *profile) readTunnel(g *group) {
	p.readMTU(g)
	p.readParent(false)
	switch p.tunnelMode() {
	case ip6ip6:
		p.set("mode", p.with(g.raw("mode"), "ip6ip6"))
	case ipip6:
		p.set("mode", p.with(g.raw("mode"), "ipip6"))
	}
	const ignoreLimit, copyClass, copyLabel = 1, 2, 4
	flags, limit := g.number("flags", 0, math.MaxUint32, 0), g.word("encapsulation-limit")
	if !strings.HasPrefix(p.link.Kind, "ip6") {
		return
	}
	if flags&ignoreLimit != 0 {
		limit.Value = "none"
	}
	p.set("encap_limit", p.with(limit, cmp.Or(limit.Value, "0")))
	if flags&copyClass != 0 {
		p.set("tos", p.with(g.raw("flags"), "inherit"))
	}
	if flags&copyLabel != 0 {
		p.set("flowlabel", p.with(g.raw("flags"), "inherit"))
	}
	if flags&^(ignoreLimit|copyClass|copyLabel) != 0 {
		p.notApplied(new(g.raw("flags")), "netup takes only the flags 1, 2 and 4")
	}
}

func (p *profile) readVXLAN(g *group) {
	p.readParent(false)
	if low, high := g.number("source-port-min", 0, math.MaxUint16, 0), g.number("source-port-max", 0, math.MaxUint16, 0); high > 0 {
		p.set("port_range", p.with(g.raw("source-port-max"), fmt.Sprint(low, "-", high)))
	}
}

const peerPrefix = "wireguard-peer."

func (p *profile) readWireGuard(g *group) {
	p.readMTU(g)
	const inFile, notRequired = 0, 4
	if flags := g.number("private-key-flags", 0, 7, inFile); flags&^notRequired != inFile {
		p.refuse(new(g.raw("private-key-flags")), "a key that a secret agent keeps")
	}
	for _, peer := range p.groups {
		key, isPeer := strings.CutPrefix(peer.name, peerPrefix)
		if !isPeer {
			continue
		}
		p.set("public_key", model.Option{Name: "[wireguard-peer]", Value: key, Pos: peer.pos})
		p.readMapped(peer, "wireguard-peer")
		peer.raw("preshared-key-flags")
	}
}

// routePeers says where the routes to the peers' allowed IPs go. It needs the metrics, and
// its settings stand first, since after a peer they would be that peer's.
func (p *profile) routePeers() {
	g, v4, v6 := p.group(wireGuard), &p.families[model.IPv4], &p.families[model.IPv6]
	o, table := g.raw("peer-routes"), "auto"
	switch {
	case !p.peerRoutes || v4.group == nil:
		return
	case cmp.Or(v4.table, v6.table) != model.TableMain:
		table = fmt.Sprint(cmp.Or(v4.table, v6.table))
	case !p.autoDefault:
		table = "main"
	}
	peers := p.link.Settings
	p.link.Settings = nil
	p.set("route_table", p.with(o, table))
	metric := cmp.Or(max(v4.metric, 0), max(v6.metric, 0), defaultMetric(wireGuard))
	p.set("route_metric", p.with(o, fmt.Sprint(metric)))
	p.link.Settings = append(p.link.Settings, peers...)
}

// readPeerRouting decides which of the allowed IPs get routes.
func (p *profile) readPeerRouting(g *group) {
	p.peerRoutes, p.autoDefault = g.flag("peer-routes", true), true
	var narrower []model.Route
	var everything [2]bool
	for i := range p.link.Settings {
		s := &p.link.Settings[i]
		if s.Key != "allowed_ips" {
			continue
		}
		var kept []string
		for _, word := range value.Words(s.Value) {
			to, err := netip.ParsePrefix(word)
			if addr, bare := netip.ParseAddr(word); bare == nil {
				to, err = netip.PrefixFrom(addr, addr.BitLen()), nil
			}
			f := &p.families[model.FamilyOf(to.Addr())]
			switch {
			case err != nil:
			case f.version == model.IPv6 && f.method == disabled:
				continue // No such packet can cross the link.
			case to.Bits() == 0:
				everything[f.version] = true
			default:
				narrower = append(narrower, model.Route{To: to.Masked(), Table: f.table})
			}
			kept = append(kept, word)
		}
		s.Value = strings.Join(kept, " ")
	}
	var declined, wanted bool
	for _, version := range model.Families {
		choice := g.number([2]string{"ip4-auto-default-route", "ip6-auto-default-route"}[version], -1, 1, -1)
		if everything[version] && p.families[version].neverDefault {
			declined = true
		} else if everything[version] {
			wanted, p.autoDefault = true, p.autoDefault && choice != 0 && (choice > 0 || len(p.link.Gateways) == 0)
		}
	}
	// The kind routes all of the allowed IPs or none.
	if p.peerRoutes && declined && wanted {
		p.refuse(new(g.header()), "a default route through the peers in one family, and never-default in the other")
	} else if p.peerRoutes && declined {
		p.peerRoutes, p.link.Routes = false, append(p.link.Routes, narrower...)
	}
}
