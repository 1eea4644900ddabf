package config

import (
	"slices"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
)

// WithLastWorking returns s, but with each link as worked has it that an error in s would leave
// without its address or gateway. It returns s itself if there is none.
func (s *Sources) WithLastWorking(worked *Sources) *Sources {
	now, before := s.Plan().Config, s.WithFiles(worked).Plan().Config
	r := rescue{
		now: byName(now), before: byName(before), started: unasked(now), masterOf: map[string]string{},
		errors: slices.DeleteFunc(slices.Clone(now.Problems), func(p model.Problem) bool { return p.Severity != model.Error || p.LeftAlone || p.Pos.Arg != "" }),
	}
	for _, l := range now.Links {
		for _, member := range l.Members {
			r.masterOf[member] = l.Name
		}
	}
	wasStarted := unasked(before)
	for _, l := range before.Links {
		if wasStarted[l.Name] && l.Select != model.EveryNIC && (l.Addressed() || l.HasCommand(model.PostUp)) && !r.movedAway(l) {
			r.check(l)
		}
	}
	if len(r.names) == 0 {
		return s
	}
	return s.borrow(r.names, worked, true)
}

// rescue collects the links that must be as they were.
type rescue struct {
	now, before map[string]*model.Link
	// started, masterOf and errors are of now.
	started  map[string]bool
	masterOf map[string]string
	errors   []model.Problem
	names    []string
}

// check looks at a link that worked, and at all that it stood on.
func (r *rescue) check(was *model.Link) {
	if r.blamed(was) && r.crippled(was) {
		r.restore(was)
		// A new master that was to take the link over would only hold its address a second time.
		for m := r.masterOf[was.Name]; m != "" && r.before[m] == nil && len(r.now[m].Members) == 1 && r.harmed(m); m = r.masterOf[m] {
			r.names = list.Add(r.names, m)
		}
		return
	}
	for _, lower := range was.Lower() {
		if is := r.now[was.Name]; is != nil && slices.Contains(is.Lower(), lower) {
			r.check(r.before[lower])
		}
	}
}

// restore takes a link, with those below it that would not serve it as they are now.
func (r *rescue) restore(was *model.Link) {
	r.names = list.Add(r.names, was.Name)
	for _, name := range was.Lower() {
		if is := r.now[name]; is == nil || is.Broken || name != was.Parent && r.masterOf[name] != was.Name {
			r.restore(r.before[name])
		} else {
			r.check(r.before[name])
		}
	}
}

func (r *rescue) harmed(name string) bool {
	return slices.ContainsFunc(r.errors, func(p model.Problem) bool { return p.Harms(name) })
}

// blamed reports whether an error is about the link, one that it stood on, or one that now has it or its members.
func (r *rescue) blamed(was *model.Link) bool {
	return slices.ContainsFunc(append([]string{was.Name}, was.Lower()...), func(name string) bool {
		for ; name != ""; name = r.masterOf[name] {
			if r.harmed(name) {
				return true
			}
		}
		return false
	})
}

// movedAway reports whether the link has become a member of one that has addresses, and no error.
func (r *rescue) movedAway(was *model.Link) bool {
	for name := r.masterOf[was.Name]; name != "" && !r.now[name].Broken; name = r.masterOf[name] {
		if is := r.now[name]; r.started[name] && is.Addressed() && r.before[name] == nil && !hasLess(is, was) {
			return true
		}
	}
	return false
}

func (r *rescue) crippled(was *model.Link) bool {
	is := r.now[was.Name]
	if is == nil || is.Broken || !r.started[is.Name] {
		return true
	}
	cutOff := was.Kind != "" && is.Kind == "" || was.TakesMembers() && !is.TakesMembers()
	return cutOff || hasLess(is, was)
}

// hasLess reports whether a link has fewer addresses or ways out than it had. Other ones are an edit, not a loss.
func hasLess(is, was *model.Link) bool {
	for _, f := range model.Families {
		if addressCount(is, f) < addressCount(was, f) || hasGateway(was, f) && !hasGateway(is, f) {
			return true
		}
	}
	for _, a := range was.Addresses {
		// A misspelt netmask leaves the address, in a subnet that may not hold the gateway.
		if slices.ContainsFunc(is.Addresses, func(b model.Address) bool { return b.Prefix.Addr() == a.Prefix.Addr() && b.Prefix != a.Prefix }) {
			return true
		}
	}
	// Without a gateway of its own, a link may get it from any of its commands.
	return !hasGateway(is, model.IPv4) && !hasGateway(is, model.IPv6) && upCommands(is) < upCommands(was)
}

func leases(l *model.Link, f model.Family) bool {
	return f == model.IPv4 && l.DHCP4 || f == model.IPv6 && l.Autoconfigures()
}

func addressCount(l *model.Link, f model.Family) (n int) {
	if leases(l, f) {
		n++
	}
	for _, a := range l.Addresses {
		if model.FamilyOf(a.Prefix.Addr()) == f && !l.Idle(a.Label) {
			n++
		}
	}
	return n
}

func hasGateway(l *model.Link, f model.Family) bool {
	return leases(l, f) || slices.ContainsFunc(slices.Concat(l.Gateways, l.Routes), func(r model.Route) bool { return r.To == f.Default() && !l.Idle(r.Label) })
}

func upCommands(l *model.Link) (n int) {
	for _, s := range l.Ifupdown.Stanzas {
		for _, c := range s.Commands {
			if c.Phase <= model.PostUp {
				n++
			}
		}
	}
	return n
}
