package main

import (
	"io"
	"maps"
	"net/netip"
	"reflect"
	"strconv"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
)

type planJSON struct {
	Links      map[string]map[string]any `json:"links"`
	DNS        []netip.Addr              `json:"dns"`
	Search     []string                  `json:"search,omitempty"`
	Hostname   string                    `json:"hostname,omitempty"`
	BootDevice string                    `json:"boot_device,omitempty"`
	Sources    []string                  `json:"sources,omitempty"`
	Files      []string                  `json:"files,omitempty"`
	Problems   []problemJSON             `json:"problems,omitempty"`
}

type problemJSON struct {
	Severity   string   `json:"severity"`
	File       string   `json:"file,omitempty"`
	Line       int      `json:"line,omitempty"`
	Argument   string   `json:"argument,omitempty"`
	Link       string   `json:"link,omitempty"`
	OtherLinks []string `json:"other_links,omitempty"`
	Text       string   `json:"text"`
}

func (c *checked) writeJSON(w io.Writer) error {
	plan := planJSON{Links: map[string]map[string]any{}, DNS: []netip.Addr{}, Hostname: c.Hostname, BootDevice: c.BootDevice, Sources: c.sources, Files: c.files}
	servers, search := c.dns()
	plan.DNS, plan.Search = append(plan.DNS, servers...), search
	for _, l := range c.Links {
		plan.Links[l.Name] = c.linkJSON(l)
	}
	for _, p := range c.Problems {
		plan.Problems = append(plan.Problems, problemJSON{p.Severity.String(), p.Pos.File, p.Pos.Line, p.Pos.Arg, p.Link, p.OtherLinks, p.Text})
	}
	return writeJSON(w, plan, "  ")
}

// linkJSON is a map because each kind adds keys of its own. False and empty values are left out.
func (c *checked) linkJSON(l *model.Link) map[string]any {
	keys := map[string]any{
		"kind":         kindOfLink(l),
		"source":       l.Source.String(),
		"match":        describeMatch(l.Match),
		"start":        c.start(l),
		"required":     c.required[l.Name],
		"broken":       l.Broken,
		"lower":        l.Lower(),
		"patterns":     l.MemberPatterns,
		"peers":        c.peers(l),
		"mtu":          statedMTU(l),
		"dhcp4":        l.DHCP4,
		"dhcp6":        l.IPv6 == model.IPv6DHCP,
		"ipv6":         ipv6Methods[l.IPv6].word,
		"addresses":    mapList(l.Addresses, func(a model.Address) netip.Prefix { return a.Prefix }),
		"gateways":     list.Unique(mapList(l.Gateways, func(r model.Route) netip.Addr { return r.Via })),
		"routes":       routesJSON(l, inMainTable),
		"lease_routes": mapList(l.LeaseRoutes, model.Route.String),
		"other_routes": routesJSON(l, func(r model.Route) bool { return !inMainTable(r) }),
		"rules":        mapList(l.Rules, model.Rule.String),
		"lease4":       leaseJSON{l.Leases[model.IPv4].Ignored(), l.Leases[model.IPv4].Table},
		"lease6":       leaseJSON{l.Leases[model.IPv6].Ignored(), l.Leases[model.IPv6].Table},
		"suggestions":  suggestionsJSON(l),
	}
	if !l.MAC.IsZero() {
		keys["mac"] = l.MAC
	}
	maps.DeleteFunc(keys, func(_ string, value any) bool {
		v := reflect.ValueOf(value)
		return v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
	})
	for _, fact := range c.summary(l) {
		keys[l.Kind+"_"+fact.Name] = fact.Value
	}
	return keys
}

type routeJSON struct {
	To     netip.Prefix `json:"to"`
	Via    netip.Addr   `json:"via,omitzero"`
	Type   string       `json:"type,omitempty"`
	Table  uint32       `json:"table,omitempty"`
	Source netip.Addr   `json:"src,omitzero"`
	Metric *uint32      `json:"metric,omitempty"`
	MTU    int          `json:"mtu,omitempty"`
	OnLink bool         `json:"onlink,omitempty"`
}

func inMainTable(r model.Route) bool { return r.Table == model.TableMain }

func routesJSON(l *model.Link, listed func(model.Route) bool) (all []routeJSON) {
	for _, r := range l.Routes {
		route := routeJSON{To: r.To, Via: r.Via, Table: r.Table, Source: r.Source, Metric: r.Metric, MTU: r.MTU, OnLink: r.OnLink}
		if r.Type != model.Unicast {
			route.Type = r.Type.String()
		}
		if listed(r) {
			all = append(all, route)
		}
	}
	return all
}

type leaseJSON struct {
	Ignore []string `json:"ignore,omitempty"`
	Table  uint32   `json:"table,omitempty"`
}

type suggestionJSON struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Option string `json:"option"`
}

func suggestionsJSON(l *model.Link) (all []suggestionJSON) {
	for _, stanza := range l.Ifupdown.Stanzas {
		for _, c := range stanza.Commands {
			if option := asOption(l, stanza, c); option != "" {
				all = append(all, suggestionJSON{c.Pos.File, c.Pos.Line, option})
			}
		}
	}
	return all
}

// statedMTU is the link's mtu option, even where it stands in an inet6 stanza and so holds for IPv6 alone.
func statedMTU(l *model.Link) int {
	for _, s := range l.Sysctls {
		if mtu, err := strconv.Atoi(s.Value); err == nil && l.MTU == 0 && s.Key == "mtu" {
			return mtu
		}
	}
	return l.MTU
}
