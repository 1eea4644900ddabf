package keyfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// routeTuning are the route options that do not change where a packet goes.
var routeTuning = strings.Fields(`advmss cwnd initcwnd initrwnd quickack rto_min window
	lock-advmss lock-cwnd lock-initcwnd lock-initrwnd lock-mtu lock-window`)

// context has no names for tables, as NetworkManager has none.
func (f *family) context() iproute.Context {
	return iproute.Context{Family: f.version, Table: func(name string) (uint32, error) {
		return 0, fmt.Errorf("%s is not a number; NetworkManager knows no names of tables", value.Quote(name))
	}}
}

// readTable leaves the link alone after a bad value, since its routes would end up in the main table.
func (f *family) readTable() {
	if o := f.word("route-table"); o.Value != "" {
		var err error
		if f.table, err = f.context().RouteTable(o.Value); f.failed(&o, err) {
			f.link.Broken = true
		}
	}
}

func (f *family) readRoutes() (routes []model.Route) {
	f.raw("route1_options")
	for _, e := range f.numbered("route", "routes") {
		var options model.Option
		if beside := f.byKey[e.key+"_options"]; beside != nil {
			beside.taken, options = true, f.bare(beside.Option)
		}
		r, ok := f.readRoute(f.bare(e.Option))
		for _, item := range value.Words(options.Value) {
			ok = !f.failed(&options, f.routeOption(&r, f.with(options, item))) && ok
		}
		if r.Type != model.Unicast {
			r = model.Route{To: r.To, Metric: r.Metric, Table: r.Table, InMain: r.InMain, Type: r.Type}
		}
		if r.OnLink = r.OnLink && r.Via.IsValid(); ok {
			routes = append(routes, r)
		}
	}
	return routes
}

func (f *family) readRoute(o model.Option) (model.Route, bool) {
	to, rest, ok := f.fields(o, [2]int{24, 128}[f.version], 2)
	r := model.Route{To: to.Masked(), Table: f.table}
	if !ok {
		return r, false
	}
	via, metric := rest[0], rest[1]
	// Old releases left out the empty gateway of an IPv6 route.
	if f.version == model.IPv6 && metric == "" && strings.Trim(via, "0123456789") == "" {
		via, metric = "", via
	}
	if via != "" {
		if _, err := f.address(via); f.failed(&o, err) {
			return r, false
		}
		r.Via = f.nextHop(f.with(o, via))
	}
	if metric != "" {
		n, err := value.Int[uint32](metric, 0, math.MaxUint32)
		if err != nil {
			f.errorf(&o, "the metric %v", err)
			return r, false
		}
		r.Metric = &n
	}
	return r, true
}

// routeOption takes up one KEY=VALUE. After an error the route is left out, since it would take other packets than are meant.
func (f *family) routeOption(r *model.Route, o model.Option) (err error) {
	key, val, _ := strings.Cut(o.Value, "=")
	switch key {
	case "table":
		if val != "0" {
			r.Table, err = f.context().RouteTable(val)
			r.InMain = r.Table == model.TableMain
		}
	case "onlink":
		r.OnLink, err = value.Bool(cmp.Or(val, "true"))
	case "src":
		r.Source, err = f.address(val)
	case "mtu":
		if val != "0" {
			r.MTU, err = value.Int(val, 68, 65520)
		}
	case "type":
		var i int
		if i, err = value.Choice(val, "unicast", "blackhole", "unreachable", "prohibit"); err != nil {
			err = fmt.Errorf("netup does not support this type of route: %w", err)
		}
		r.Type = model.RouteType(i)
	case "scope":
		if implied := [2]string{"253", "0"}[min(r.Via.BitLen(), 1)]; val != implied {
			f.notApplied(&o, "netup lets the gateway decide the scope")
		}
	case "weight":
		if val != "0" {
			f.notApplied(&o, "netup does not spread traffic over routes, and uses the first that works")
		}
	case "from", "tos":
		if val != "0" {
			err = fmt.Errorf("netup does not support %s, and leaves the route out; use a routing-rule and a table", value.Quote(o.Value))
		}
	default:
		if !slices.Contains(routeTuning, key) {
			return fmt.Errorf("unknown option %s, so the route is left out%s", value.Quote(key), value.Hint(key, "table", "onlink", "src", "mtu", "type"))
		}
		f.notApplied(&o, "netup does not tune TCP by route")
	}
	return err
}

func (f *family) addRoutes(routes []model.Route) {
	for _, r := range routes {
		if r.IsGateway() {
			f.link.Gateways = append(f.link.Gateways, r)
		} else {
			r.Adjacent = r.Via.IsValid() && !r.Via.IsLinkLocalUnicast() // NetworkManager takes every gateway to be on the link.
			f.link.Routes = append(f.link.Routes, r)
		}
	}
}

func (f *family) readRules() {
	for _, e := range f.numbered("routing-rule") {
		o := f.bare(e.Option)
		if rule, err := f.parseRule(unescape.Replace(o.Value)); !f.failed(&o, err) {
			f.link.Rules = append(f.link.Rules, rule)
		}
	}
}

// parseRule bridges the differences from "ip rule": an action follows the word "type" and may
// have a table beside it, and the main table needs no mention.
func (f *family) parseRule(text string) (model.Rule, error) {
	words := slices.DeleteFunc(strings.Fields(text), func(w string) bool { return w == "type" })
	find := func(choices ...string) int {
		return slices.IndexFunc(words, func(w string) bool { return slices.Contains(choices, w) })
	}
	suppress := find("suppress_prefixlength", "sup_pl")
	skipDefault := suppress >= 0 && suppress+1 < len(words) && words[suppress+1] == "0"
	if skipDefault {
		words = slices.Delete(words, suppress, suppress+2)
	}
	if i := find("tos", "dsfield", "ipproto", "sport", "dport", "uidrange", "suppress_prefixlength", "sup_pl", "goto", "nop"); i >= 0 {
		return model.Rule{}, fmt.Errorf("netup does not support %q in a rule, and leaves the rule out; mark the packets in the firewall, and use fwmark", words[i])
	}
	switch table, drops := find("table", "lookup"), find("blackhole", "unreachable", "prohibit") >= 0; {
	case table < 0 && !drops:
		words = slices.Insert(words, 0, "table", "main")
	case table >= 0 && drops:
		words = slices.Delete(words, table, min(table+2, len(words)))
	}
	rule, hasPriority, err := f.context().Rule(words)
	rule.SkipDefault = skipDefault && rule.Type == model.Unicast
	switch {
	case err != nil:
		cause, _, _ := strings.Cut(err.Error(), "; use an up command")
		err = errors.New(cause + "; the rule is left out")
	case !hasPriority:
		err = errors.New(`NetworkManager drops a rule that has no priority; begin it with "priority" and a number`)
	case rule.Family != f.version:
		err = fmt.Errorf("the rule is for %s; move it to the other group", rule.Family)
	}
	return rule, err
}

// defaultMetric is NetworkManager's for a type.
func defaultMetric(typ string) int64 {
	switch typ {
	case wireGuard:
		return 50
	case bond:
		return 300
	case vlan:
		return 400
	case macvlan:
		return 410
	case bridge:
		return 425
	case vrf:
		return 470
	case vxlan:
		return 500
	case dummy:
		return 550
	case ipTunnel:
		return 675
	}
	return 100
}

// giveMetrics ranks the routes that state no metric. NetworkManager numbers the links of one type as it starts
// them; by name, the order is the same in every boot. The NICs of a template are left to netup's own ranks.
func giveMetrics(chosen []*profile) {
	byName := slices.Clone(chosen)
	list.Sort(byName, func(a, b *profile) int {
		return cmp.Or(cmp.Compare(b.link.Start, a.link.Start), cmp.Compare(a.link.Name, b.link.Name))
	})
	next, taken := map[string]int64{}, map[int64]bool{}
	for _, p := range byName {
		fallback := int64(-1)
		for i := range p.families {
			f := &p.families[i]
			if f.group == nil || !p.link.Asks(f.version) && len(p.link.Routes)+len(p.link.Gateways) == 0 {
				continue
			}
			if f.metric < 0 && fallback < 0 && !p.link.IsTemplate() && p.typ != loopback {
				for fallback = max(defaultMetric(p.typ), next[p.typ]); taken[fallback]; {
					fallback++
				}
				next[p.typ], taken[fallback] = fallback, true
			}
			if f.metric < 0 {
				f.metric = fallback
			}
			if f.metric >= 0 {
				f.applyMetric(p.link)
			}
		}
	}
}

func (f *family) applyMetric(l *model.Link) {
	metric := uint32(f.metric)
	for _, routes := range [][]model.Route{l.Gateways, l.Routes} {
		for i, r := range routes {
			if r.Metric == nil && model.FamilyOf(r.To.Addr()) == f.version {
				routes[i].Metric = &metric
			}
		}
	}
	for i, a := range l.Addresses {
		if model.FamilyOf(a.Prefix.Addr()) == f.version {
			l.Addresses[i].Metric = metric
		}
	}
	switch {
	case !l.AsksLease(f.version):
	case f.version == model.IPv4:
		l.EditDHCP().Metric, l.Leases[model.IPv4].SubnetMetric = &metric, metric
	case metric > 0:
		l.Leases[model.IPv6].SubnetMetric = metric
		l.Sysctls = append(l.Sysctls, model.Sysctl{Family: model.IPv6, Key: "ra_defrtr_metric", Value: fmt.Sprint(metric)})
	}
}
