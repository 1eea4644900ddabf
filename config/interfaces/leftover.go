package interfaces

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/pattern"
	"github.com/netup/netup/internal/core/slices"
)

// findMasters notes, for each link, the started link that takes it as a member.
func (r *reader) findMasters() {
	for _, d := range r.order {
		if !d.started || r.grammar.routes(d.Kind) {
			continue
		}
		for _, name := range d.Members {
			r.drafts[name].takenBy = d
		}
		if len(d.MemberPatterns) > 0 {
			r.collectors = append(r.collectors, d)
		}
	}
}

// collectorOf returns the started link with a pattern that fits d, or nil.
func (r *reader) collectorOf(d *draft) *draft {
	fits := func(p *pattern.Pattern) bool { return p.MatchString(d.Name) }
	for _, master := range r.collectors {
		if master != d && r.afford(d.Pos, len(master.MemberPatterns)) && slices.ContainsFunc(master.MemberPatterns, fits) {
			return master
		}
	}
	return nil
}

// addressOptions are the options that give a link a place in an IP network.
var addressOptions = []string{
	"address", "netmask", "gateway", "pointopoint", "dns-nameservers", "dns-search", "route", "rule", "lease-ignore", "lease-table",
}

// checkMember finds what is left of the time before a link became a member: a stanza with
// addresses that no line starts. ifupdown never runs it. Applied, it would give the member a
// route on which no answer can arrive.
func (s *section) checkMember() {
	d := s.link
	leases := s.method == dhcp || s.method == auto || s.uses(dhcp)
	if s.label != "" || d.Name == model.Loopback || s.method == manual || !leases && !s.options.Has("address") {
		return
	}
	master := d.takenBy
	if master == nil && !d.started && len(d.Members) == 0 {
		master = s.collectorOf(d)
	}
	switch {
	case master == nil:
	case s.part.start == model.OnRequest:
		s.leftover = true
		s.warn(&s.pos, "%s is a member of %s, and no auto line starts this stanza, so its addresses, routes, DHCP and DNS are ignored; write manual", d.Name, master.Name)
	default:
		s.warn(&s.pos, "%s is a member of %s, which takes its frames, so an address here gets no answers; move it to %[2]s, and write manual here", d.Name, master.Name)
	}
}
