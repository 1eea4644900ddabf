package ip

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

// The metrics that netup chooses. docs/online.md has them as a table.
const (
	bootMetric     = 5
	namedMetric    = 10
	everyNICMetric = 1000
	usbPenalty     = 5000
	// latePenalty is added to a lease that would take the default route from a link that works.
	latePenalty = 10_000
	// silentPenalty is added to any default route whose gateway is silent while another answers.
	silentPenalty = 1_000_000
	// ipv6Metric is what the kernel makes of an IPv6 route with none.
	ipv6Metric = 1024
)

// An adopted gateway has this long, and this many requests, to answer before its route is demoted.
const (
	trustTime   = 3 * time.Second
	trustProbes = 5
	trustPoll   = 500 * time.Millisecond
)

// Rank is a link's place among the routes that state no metric. It depends only on the plan and
// the link, so it is the same in every boot.
type Rank struct {
	// gateways counts the static gateways of each family that come before the link's.
	gateways [2]uint32
	lease    uint32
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
		if l.Select != model.ByName && l.Select != model.ByMAC {
			continue
		}
		if l.DHCP4 || len(l.Gateways) > 0 || len(l.Routes) > 0 {
			ranks.declared[l.Name] = next
		}
		if l.DHCP4 {
			next.lease++
			stated(l.DHCP.Metric)
		}
		for _, r := range slices.Concat(l.Gateways, l.Routes) {
			if r.To == model.IPv4.Default() {
				stated(r.Metric)
			}
			if r.To.Bits() == 0 && r.Metric == nil && l.Start != model.OnRequest {
				next.gateways[model.FamilyOf(r.To.Addr())]++
			}
		}
	}
	return ranks
}

// Of returns the place of a role. A role that is not declared has the name of its device.
func (r Ranks) Of(name string, origin part.Origin, bootDevice, usb bool) (rank Rank) {
	if origin == part.Declared {
		rank = r.declared[name]
		rank.lease = min(max(rank.lease, namedMetric), r.belowStated)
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

// Unranked reports whether the metric of the lease's routes may still change.
func (s *State) Unranked() bool { return !s.final }

// Preference orders links by their leases, with those that have no default route last.
func (s *State) Preference(l *observed.Link) uint32 {
	if !l.HasDefault() {
		return s.metric + silentPenalty
	}
	return s.metric
}

func (s *State) leaseMetric(f Facts) uint32 {
	if m := f.Config.DHCP.Metric; m != nil {
		return *m
	}
	s.metric = cmp.Or(s.metric, f.Rank.lease)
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

// otherRank returns a test for the same route, demoted or no longer so.
func otherRank(r kernel.Route) func(kernel.Route) bool {
	return func(other kernel.Route) bool {
		return other.To == r.To && other.Via == r.Via && (other.Metric == r.Metric+silentPenalty || other.Metric+silentPenalty == r.Metric)
	}
}

// demotes reports whether a route should rank below the others, because its gateway is silent.
func (s *State) demotes(f Facts, r kernel.Route, result *part.Result) bool {
	if r.To.Bits() != 0 || r.Metric >= kernel.Forever-silentPenalty || f.Hops.Alive(r.Via) {
		return false
	}
	have, high := f.Link.Route(r)
	if high && have.Protocol != r.Protocol && f.Config.HasCommand(model.PostUp) {
		return false // a hook has rewritten it, and a move would lose what it set
	}
	// On a starved machine the time may be up before the gateway has really been asked.
	unasked := f.Hops.Carrying && f.Link.Losses == s.adoptedLosses && f.Hops.Of(r.Via).Asked < trustProbes
	if f.Now < s.trustUntil || (s.trustUntil != 0 && unasked) {
		// An adopted route keeps its rank while the gateways are asked again.
		r.Metric += silentPenalty
		if low := !f.Link.Lacks(r); (high && f.Hops.Carrying) || (low && !high) {
			result.WakeAt(max(s.trustUntil, f.Now.Add(trustPoll)))
			return !high
		}
	}
	family := model.FamilyOf(r.To.Addr())
	return f.AliveElsewhere[family] || f.Hops.AnyAlive(f.Link.Defaults(family))
}
