package networkd

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// placedRoute is a route with its section.
type placedRoute struct {
	model.Route
	pos model.Pos
}

// routes reads Gateway= under [Network], and each [Route].
func (s *section) routes() {
	var all []placedRoute
	for _, one := range append(s.shortForms(s.entries, "Gateway"), s.each("Route")...) {
		if r, static := one.route(); static {
			all = append(all, placedRoute{r, one.pos})
		}
	}
	if s.flag("DefaultRouteOnDevice", false) {
		all = append(all, placedRoute{Route: model.Route{To: model.IPv4.Default()}})
	}
	l, onLink, seen := s.link, s.onLinkPrefixes(all), map[string]int{}
	for i := range all {
		r := &all[i].Route
		if r.Via.IsValid() && !r.OnLink && !iproute.Covers(onLink, r.Via) {
			family := model.FamilyOf(r.Via)
			if r.Adjacent = true; len(l.Addresses) > 0 && !l.AsksLease(family) {
				s.warnf(&all[i].pos, "the gateway %s is in no subnet of the link, and netup takes it to be on the link; correct it, or add GatewayOnLink=yes under [Route]", r.Via)
			}
		}
		if r.IsGateway() {
			r.OnLink, r.Adjacent = false, false
		}
		switch seen[r.String()]++; {
		case seen[r.String()] > 1:
		case r.IsGateway():
			l.Gateways = append(l.Gateways, *r)
		default:
			l.Routes = append(l.Routes, *r)
		}
	}
}

// onLinkPrefixes returns the set of prefixes in which the kernel looks for a next hop.
func (v *view) onLinkPrefixes(routes []placedRoute) map[netip.Prefix]bool {
	prefixes := map[netip.Prefix]bool{netip.MustParsePrefix("fe80::/10"): true}
	for i := range v.link.Addresses {
		a := &v.link.Addresses[i]
		subnet := netip.PrefixFrom(cmp.Or(a.Peer, a.Prefix.Addr()), a.Prefix.Bits()).Masked()
		prefixes[subnet] = prefixes[subnet] || !a.NoSubnet
	}
	for i := range routes {
		if r := &routes[i]; r.Type == model.Unicast && !r.Via.IsValid() {
			prefixes[r.To] = true
		}
	}
	return prefixes
}

const routeTypes = "unicast blackhole unreachable prohibit"

// routeType returns the type of a route or a rule. known is false for one that netup lacks.
func (s *section) routeType(others string) (t model.RouteType, known bool) {
	word := s.choice("Type", routeTypes+" "+others)
	before, _, known := strings.Cut(routeTypes, word)
	return model.RouteType(strings.Count(before, " ")), known || word == "table"
}

// route reads one. It reports false for one that is left out, or that it has given to the link's leases.
func (s *section) route() (r model.Route, static bool) {
	var leased string
	s.parse("Gateway", func(text string) (err error) {
		if hasWord("_dhcp4 _dhcp _ipv6ra", text) {
			leased = text
		} else if r.Via, err = value.Addr(text); r.Via.IsMulticast() {
			err = fmt.Errorf("%s is not the address of a host", value.Quote(text))
		}
		return err
	})
	if all := s.lines("Gateway"); len(all) > 1 {
		s.warnf(&all[1].Pos, "%s replaces the gateway above it; give each a [Route] section of its own", written(&all[1]))
	}
	r.To, r.Metric, r.MTU = s.prefix("Destination").Masked(), s.number("Metric"), s.mtu("MTUBytes")
	s.parse("PreferredSource", func(text string) (err error) { r.Source, err = value.Addr(text); return err })
	r.OnLink = s.flag("GatewayOnLink GatewayOnlink", false)
	var stated, known bool
	r.Table, stated = s.table("Table")
	r.InMain = stated && r.Table == model.TableMain
	r.Type, known = s.routeType("local broadcast anycast multicast throw nat xresolve")
	s.parse("Scope", func(text string) error { _, err := parseScope(text); return err }) // netup works it out.
	from, lacking := s.prefix("Source"), s.last("MultiPathRoute NextHop")
	s.checkSpelling("Route")

	some := cmp.Or(r.To.Addr(), from.Addr(), r.Source, r.Via)
	if leased == "_ipv6ra" || leased == "" && !some.IsValid() && strings.Contains(lacking.Value, ":") {
		some = cmp.Or(some, netip.IPv6Unspecified())
	}
	family := model.FamilyOf(cmp.Or(some, netip.IPv4Unspecified()))
	r.To = cmp.Or(r.To, family.Default())
	if r.Via.IsUnspecified() {
		r.Via = netip.Addr{}
	}
	if r.Source.IsUnspecified() {
		r.Source = netip.Addr{}
	}
	if r.OnLink = r.OnLink && r.Via.IsValid(); family == model.IPv6 && r.Metric != nil && *r.Metric == 0 {
		r.Metric = nil // The kernel takes zero for "none".
	}
	switch {
	case !known:
		lacking = s.last("Type")
	case from.Bits() > 0 && family == model.IPv6: // The kernel ignores an IPv4 route's.
		lacking = s.last("Source")
	case r.Via.Is6() && family == model.IPv4:
		lacking = s.last("Gateway")
	}
	switch {
	case s.failed:
	case lacking.Name != "":
		s.leaveOut(&r, lacking)
	case !some.IsValid() && leased == "":
		s.errorf(&s.pos, "[Route] has neither Destination= nor Gateway=; add one, or remove the section")
	case r.Via.Is4() && family == model.IPv6 || r.Source.IsValid() && model.FamilyOf(r.Source) != family ||
		leased == "_dhcp4" && family == model.IPv6 || leased == "_ipv6ra" && family == model.IPv4:
		s.errorf(&s.pos, "[Route] has both IPv4 and IPv6 addresses; keep to one family")
	case r.Type != model.Unicast && (r.Via.IsValid() || leased != ""):
		s.fail(new(s.last("Gateway")), errors.New("a route of this type sends nothing; remove the line"))
	case leased != "":
		s.leaseRoute(r, family)
	case r.Type != model.Unicast:
		r.Source, r.MTU = netip.Addr{}, 0
		return r, true
	default:
		return r, true
	}
	return r, false
}

// leaveOut reports a route that netup cannot make. Without its default route the machine would be cut off, so that is an error.
func (s *section) leaveOut(r *model.Route, cause model.Option) {
	severity := model.Warning
	if r.To.Bits() == 0 && r.Table == model.TableMain {
		severity = model.Error
	}
	s.report(severity, &cause.Pos, s.link.Name, "%s: the route to %s is not applied%s", written(&cause), r.To, noSuchRoute)
}

const noSuchRoute = ", since netup makes no such route; add it with another tool"

// LosesRoute reports whether a problem is about a route that networkd makes and netup does not.
func LosesRoute(p *model.Problem) bool { return strings.HasSuffix(p.Text, noSuchRoute) }

// leaseRoute takes a route through the router that a lease or an advertisement names.
func (s *section) leaseRoute(r model.Route, family model.Family) {
	l, o := s.link, s.last("Gateway")
	switch use := &l.Leases[family]; {
	case family == model.IPv4 && !l.DHCP4:
		s.warnf(&o.Pos, "%s has no effect without DHCP=ipv4", written(&o))
	case family == model.IPv6 && !l.Autoconfigures():
		s.warnf(&o.Pos, "%s has no effect without IPv6AcceptRA=yes", written(&o))
	case r.IsDefault() && use.Table == model.TableMain && (r.Metric == nil || family == model.IPv4 && use.IgnoreGateway):
		// This is the lease's own default route, which netup ranks and moves off a dead router.
		if use.IgnoreGateway = false; r.Metric != nil {
			l.EditDHCP().Metric = r.Metric
		}
	default:
		l.LeaseRoutes = append(l.LeaseRoutes, r)
	}
}
