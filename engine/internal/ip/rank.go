package ip

import (
	"cmp"
	"hash/fnv"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
)

// The metrics that netup chooses. docs/online.md has them as a table.
const (
	bootMetric     = 5
	namedMetric    = 10
	everyNICMetric = 1000
	usbPenalty     = 5000
	// latePenalty is added to a lease that would take the default route from a link that works.
	latePenalty   = 10_000
	silentPenalty = part.SilentPenalty
)

// trustTime is how long an adopted route stays demoted, while no other gateway has answered yet.
const trustTime = 3 * time.Second

// Rank is a link's place among the routes that state no metric. It depends only on the plan and
// the link, so it is the same in every boot.
type Rank struct {
	// gateways counts the static gateways of each family that come before the link's.
	gateways [2]uint32
	lease    uint32
	// firstLease, unless zero, takes the place of namedMetric.
	firstLease uint32
}

// Ranks holds the places of a plan's links.
type Ranks struct {
	declared map[string]Rank
	// belowStated is the highest metric that ranks above every default route with a stated one.
	// Under ifupdown a lease has metric 0, so a link that states any metric is meant as a backup.
	belowStated uint32
}

// NewRanks ranks the links of a plan in their order.
func NewRanks(links []*model.Link) Ranks {
	ranks := Ranks{declared: map[string]Rank{}, belowStated: everyNICMetric - 1}
	stated := func(metric *uint32) {
		if metric != nil && *metric > 0 {
			ranks.belowStated = min(ranks.belowStated, *metric-1)
		}
	}
	next := Rank{lease: namedMetric}
	for _, l := range links {
		if l.IsTemplate() {
			continue
		}
		if l.DHCP4 || len(l.Gateways) > 0 || len(l.Routes) > 0 {
			next.firstLease = l.DHCP().FirstMetric
			ranks.declared[l.Name] = next
		}
		if l.DHCP4 {
			next.lease++
		}
		if l.DHCP4 && l.Leases[model.IPv4].GivesDefault() {
			stated(l.DHCP().Metric)
		}
		for _, r := range slices.Concat(l.Gateways, l.Routes) {
			if r.IsDefault() && r.To.Addr().Is4() {
				stated(r.Metric)
			}
			if r.IsDefault() && r.Metric == nil && l.Start != model.OnRequest {
				next.gateways[model.FamilyOf(r.To.Addr())]++
			}
		}
	}
	return ranks
}

// Of returns the place of a role. A role that is not declared has the name of its device.
func (r Ranks) Of(name string, origin part.Origin, bootDevice, usb bool) (rank Rank) {
	if origin == part.Declared {
		if rank = r.declared[name]; rank.firstLease != 0 {
			rank.lease += rank.firstLease - namedMetric
		} else {
			rank.lease = min(max(rank.lease, namedMetric), r.belowStated)
		}
	} else {
		// eth0 ranks above eth1. Among other names any order does, if it is always the same.
		stem := strings.TrimRight(name, "0123456789")
		number, _ := strconv.ParseUint(name[len(stem):], 10, 16)
		h := fnv.New32a()
		_, _ = h.Write([]byte(stem))
		rank.lease = everyNICMetric + h.Sum32()%3000 + uint32(number%1000)
	}
	switch {
	case bootDevice:
		rank.lease = min(bootMetric, r.belowStated)
	case usb:
		rank.lease += usbPenalty
	}
	return rank
}

// ranking is what a link's metrics depend on beyond its Rank.
type ranking struct {
	// metric is that of the lease's routes. It is chosen when the first lease comes, and final once that lease's gateway has answered.
	metric uint32
	final  bool
	// trustUntil spares an adopted default route from demotion while its gateway is asked again.
	trustUntil    clock.Instant
	adoptedLosses int
}

// ForgetRank lets the link be ranked afresh, as after a rename or once it has been down.
func (s *State) ForgetRank() { s.ranking = ranking{} }

// MayRerank reports whether the metric of the lease's routes still depends on the other links.
func (s *State) MayRerank() bool { return !s.final || s.metric >= latePenalty }

// Preference orders links by their leases, with those that have no default route last.
func (s *State) Preference(l *observed.Link) uint32 {
	if !l.HasDefault() {
		return s.metric + silentPenalty
	}
	return s.metric
}

func (s *State) leaseMetric(f Facts) uint32 {
	if m := f.Config.DHCP().Metric; m != nil {
		return *m
	}
	if s.metric = cmp.Or(s.metric, f.Rank.lease); f.Stranded && f.Hops.AnyAlive(f.Link.Defaults(model.IPv4)) {
		s.metric %= latePenalty // the route that it gave way to no longer works
	}
	if !s.final && f.Hops.AnyAlive(f.Link.Defaults(model.IPv4)) {
		s.final = true
		for _, inUse := range f.InUse {
			for s.metric <= inUse && inUse < silentPenalty-latePenalty {
				s.metric += latePenalty
			}
		}
	}
	return s.metric
}

// failsOver returns a test for what a route turns into when a gateway falls silent or comes back:
// the same route with another rank, or a lease's route through another of its routers.
func failsOver(r kernel.Route) func(kernel.Route) bool {
	return func(other kernel.Route) bool {
		sameLease := r.Protocol == kernel.ProtocolDHCP && other.Protocol == r.Protocol && other.Source == r.Source
		return other.To == r.To && other.Table == r.Table && !observed.SameRoute(r, other) &&
			other.Metric%silentPenalty == r.Metric%silentPenalty && (other.Via == r.Via || sameLease)
	}
}

// Routers returns the routers of a lease, in order.
func Routers(lease *proto.Lease) (routers []netip.Addr) {
	if i := slices.IndexFunc(lease.Routes, func(r model.Route) bool { return r.To.Bits() == 0 }); i >= 0 {
		routers = append(routers, lease.Routes[i].Via)
	}
	return append(routers, lease.SpareRouters...)
}

// chooseRouter sends a lease's default route to the first of its routers that is steady. It leaves
// the one in use only once that is dead, or for an earlier one.
func (s *State) chooseRouter(f Facts, r kernel.Route) kernel.Route {
	lease := f.Leases.DHCP4
	routers := append([]netip.Addr{r.Via}, lease.SpareRouters...)
	inUse := r.Via
	for _, owned := range s.routes {
		if owned.To == r.To && owned.Table == r.Table && owned.Protocol == r.Protocol && slices.Contains(routers, owned.Via) {
			inUse = owned.Via
		}
	}
	hop := func(router netip.Addr) part.Hop { return f.Hops.By(kernel.Route{To: r.To, Via: router}) }
	i := slices.IndexFunc(routers, func(router netip.Addr) bool { return hop(router).Steady || (router == inUse && !hop(router).Dead) })
	if i < 0 {
		i = slices.IndexFunc(routers, func(router netip.Addr) bool { return hop(router).Alive })
	}
	if r.Via = inUse; i >= 0 {
		r.Via = routers[i]
	}
	r.OnLink = r.Via.IsValid() && !lease.Address().Contains(r.Via)
	return r
}

// demotes reports whether a route should rank below the others to its destination: while its gateway is silent
// and another answers, and after that until it is steady. So does one whose link has no IPv6 address fit to send from.
func (s *State) demotes(f Facts, r kernel.Route, result *part.Result) bool {
	hop := f.Hops.By(r)
	sourceless := !IsSideRoute(r) && r.To.Addr().Is6() && !r.Source.IsValid() && f.Elsewhere[model.IPv6] == part.Steady && f.Link.Sourceless()
	if r.Metric >= kernel.Forever-silentPenalty || (hop.Steady && !sourceless) {
		return false
	}
	have, high := f.Link.Route(r)
	if high && have.Protocol != r.Protocol && have.Protocol != kernel.ProtocolRA && f.Config.HasCommand(model.PostUp) {
		return false // a hook has rewritten it, and a move would lose what it set
	}
	if sourceless {
		return true
	}
	r.Metric += silentPenalty
	low, family := !f.Link.Lacks(r), model.FamilyOf(r.To.Addr())
	best := max(f.Elsewhere[family], f.Hops.Best(f.Link.Defaults(family)))
	if IsSideRoute(r) {
		best, _ = f.rival(r)
	}
	if hop.Alive {
		return !high && best == part.Steady
	}
	// An adopted route keeps its rank until its gateway has had the time to answer.
	adopted := s.trustUntil != 0 && f.Link.Losses == s.adoptedLosses
	if adopted && high && !hop.Dead {
		return false
	}
	if f.Now < s.trustUntil && low && !high {
		result.WakeAt(s.trustUntil)
		return true
	}
	return best != part.Silent
}

// withdraws reports whether a lease's narrower route has to go for a while. No metric could make it give way to
// another link's default route. Only a default route's gateway counts, since any other would no longer be asked.
func withdraws(f Facts, r kernel.Route) bool {
	_, rivalled := f.rival(r)
	if r.Protocol != kernel.ProtocolDHCP || r.Table != model.TableMain || r.To.Bits() == 0 || !r.Via.IsValid() || f.Pinned || rivalled ||
		(f.Hops.Carrying && !slices.Contains(Routers(f.Leases.DHCP4), r.Via)) {
		return false
	}
	hop, elsewhere := f.Hops.Of(r.Via), f.Elsewhere[model.IPv4]
	return (hop.Dead && elsewhere != part.Silent) || (hop.Standing() == part.Recovering && elsewhere == part.Steady && f.Link.Lacks(r))
}
