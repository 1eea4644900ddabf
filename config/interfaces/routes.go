package interfaces

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// placedRoute is a route with the line that gives it.
type placedRoute struct {
	model.Route
	pos model.Pos
}

func (s *section) context() iproute.Context {
	return iproute.Context{Link: s.link.Name, Family: s.ipFamily(), Table: s.tableNamed}
}

// tableNamed reads iproute2's files only when a name needs them, since they then count among the configuration's own.
func (r *reader) tableNamed(name string) (uint32, error) {
	if r.tables == nil {
		r.tables = iproute.TableNames{}
		for _, pattern := range iproute.TableFiles {
			for _, path := range r.files.Glob(pattern) {
				r.readTableNames(path)
			}
		}
	}
	table, err := r.tables.Number(name)
	if err != nil && r.tablesFault != nil {
		return 0, fmt.Errorf("%w (%w)", err, r.tablesFault)
	}
	return table, err
}

func (r *reader) readTableNames(path string) {
	text, _, err := r.files.Read(path, min(maxTableText, maxText-r.text))
	if r.text += len(text); err == nil {
		text, err = input.Decode(text)
	}
	if r.tables.Add(text); err != nil {
		r.tablesFault = fmt.Errorf("cannot read %s: %w", path, err)
	}
}

func (s *section) route(o *model.Option) error {
	r, err := s.context().Route(strings.Fields(o.Value))
	if err == nil {
		s.ownRoutes = append(s.ownRoutes, placedRoute{r, o.Pos})
	}
	return err
}

// addRoutes gives the link routes of this stanza. One that is a gateway is ranked like any other, however it is written.
func (s *section) addRoutes(routes []placedRoute) {
	for _, r := range routes {
		if r.Label = s.label; !r.IsGateway() {
			s.routes = append(s.routes, r)
			continue
		}
		if r.OnLink = false; r.Metric == nil {
			r.Metric = s.metric
		}
		s.link.Gateways = append(s.link.Gateways, r.Route)
	}
}

// joinGateways makes one of the lines that have the same next hop and metric. Any of them may give its source or its MTU.
func joinGateways(all []model.Route) (joined []model.Route) {
	type key struct {
		via    netip.Addr
		metric int64
	}
	place := map[key]int{}
	for _, g := range all {
		k := key{g.Via, -1}
		if g.Metric != nil {
			k.metric = int64(*g.Metric)
		}
		if i, repeat := place[k]; repeat {
			joined[i].Source, joined[i].MTU = cmp.Or(g.Source, joined[i].Source), cmp.Or(g.MTU, joined[i].MTU)
		} else {
			place[k], joined = len(joined), append(joined, g)
		}
	}
	return joined
}

// settleRoutes drops repeats, and the routes that need an address of a family that has lost its last.
func (s *setup) settleRoutes(stranded [2]bool) {
	d, seen := s.link, map[string]bool{}
	onLink := s.onLinkPrefixes()
	for _, r := range s.routes {
		family, text := model.FamilyOf(r.To.Addr()), r.String()
		if seen[text] || stranded[family] && (r.Via.IsValid() || r.Source.IsValid()) {
			continue
		}
		d.Routes, seen[text] = append(d.Routes, r.Route), true
		// A lease or a command may add any subnet, and a stanza without addresses may leave them to the kernel arguments.
		known := len(d.Addresses) > 0 && !d.AsksLease(family) && !d.HasCommands()
		if known && r.Via.IsValid() && !r.OnLink && !iproute.Covers(onLink, r.Via) {
			s.warn(&r.pos, "route: the kernel will refuse the next hop %s, which is in no subnet of %s; correct it, or add onlink", r.Via, d.Name)
		}
	}
}

// onLinkPrefixes returns the set of prefixes in which the kernel looks for a next hop.
func (s *setup) onLinkPrefixes() map[netip.Prefix]bool {
	if len(s.routes) == 0 {
		return nil
	}
	prefixes := map[netip.Prefix]bool{netip.MustParsePrefix("fe80::/10"): true}
	for _, a := range s.link.Addresses {
		prefixes[a.Prefix.Masked()], prefixes[netip.PrefixFrom(a.Peer, a.Peer.BitLen())] = true, true
	}
	for _, r := range s.routes {
		if r.Type == model.Unicast && !r.Via.IsValid() {
			prefixes[r.To] = true
		}
	}
	return prefixes
}

func (s *section) leaseIgnore(o *model.Option) error {
	for word := range items(o.Value) {
		i, err := value.Choice(word, "gateway", "routes", "dns", "mtu", "ntp")
		if err != nil {
			s.fail(o, err)
			continue
		}
		use := &s.link.Leases[s.ipFamily()]
		*[]*bool{&use.IgnoreGateway, &use.IgnoreRoutes, &use.IgnoreDNS, &use.IgnoreMTU, &use.IgnoreNTP}[i] = true
	}
	return nil
}

func (s *section) leaseTable(o *model.Option) error {
	table, err := s.context().RouteTable(o.Value)
	if err == nil {
		s.link.Leases[s.ipFamily()].Table = table
	}
	return err
}

// hasRouteWords reports whether a gateway line goes on like an "ip route" command, into which ifupdown pastes it.
func hasRouteWords(words []string) bool {
	return len(words) > 1 && slices.ContainsFunc(words[1:], func(word string) bool { return !strings.ContainsAny(word, ".:") })
}
