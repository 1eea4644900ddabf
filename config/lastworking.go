package config

import (
	"path/filepath"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// WithLastWorking returns s, but with each link as worked has it that an error in s would leave
// without its address or gateway. It returns s itself if there is none.
func (s *Sources) WithLastWorking(worked *Sources) *Sources {
	now, before := s.Plan().Config, s.WithFiles(worked).Plan().Config
	r := rescue{
		now: byName(now), before: byName(before), started: startedAtBoot(now), newAbove: map[string][]*model.Link{},
		errors: slices.DeleteFunc(slices.Clone(now.Problems), func(p model.Problem) bool { return p.Severity != model.Error || p.LeftAlone || p.Pos.Arg != "" }),
	}
	for _, l := range now.Links {
		for _, lower := range l.Lower() {
			if was := r.before[l.Name]; was == nil || !slices.Contains(was.Lower(), lower) {
				r.newAbove[lower] = append(r.newAbove[lower], l)
			}
		}
	}
	wasStarted := startedAtBoot(before)
	for _, l := range before.Links {
		if wasStarted[l.Name] && (l.Select != model.EveryNIC || l.Source < model.Arguments) && (l.Addressed() || l.HasCommand(model.PostUp)) && !r.replaced(l) {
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
	// started and errors are of now.
	started map[string]bool
	errors  []model.Problem
	// newAbove holds the links that stand on each link now, and did not before.
	newAbove map[string][]*model.Link
	names    []string
}

// check looks at a link that worked, and at what it still stands on.
func (r *rescue) check(was *model.Link) {
	if r.blamed(was) && r.crippled(was) {
		r.restore(was)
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
	if vrf := was.Ifupdown.Master; was.Addressed() && vrf != "" && (r.now[vrf] == nil || r.now[vrf].Broken) {
		r.names = list.Add(r.names, vrf)
	}
	// A new link that was to take over may have the same address, and must not come up beside it.
	for _, heir := range r.heirs(was.Name) {
		if r.before[heir.Name] == nil && r.harmed(heir.Name) {
			r.names = list.Add(r.names, heir.Name)
		}
	}
	for _, name := range was.Lower() {
		if is, upper := r.now[name], r.now[was.Name]; is == nil || is.Broken || upper == nil || !slices.Contains(upper.Lower(), name) {
			r.restore(r.before[name])
		} else {
			r.check(r.before[name])
		}
	}
}

// heirs returns all that is newly built on a link, however high.
func (r *rescue) heirs(name string) (all []*model.Link) {
	for _, upper := range r.newAbove[name] {
		all = append(append(all, upper), r.heirs(upper.Name)...)
	}
	return all
}

func (r *rescue) harmed(name string) bool {
	return slices.ContainsFunc(r.errors, func(p model.Problem) bool { return p.Harms(name) || isInFileOf(&p, r.before[name]) })
}

// isInFileOf reports whether a problem is in the file, or a drop-in of the file, that gave a link, which may be nil.
// A fault in a match leaves no link for the problem to name.
func isInFileOf(p *model.Problem, l *model.Link) bool {
	if l == nil || l.Source != model.Keyfiles && l.Source != model.Networkd {
		return false
	}
	name := filepath.Base(l.Pos.File)
	return filepath.Base(p.Pos.File) == name || filepath.Base(filepath.Dir(p.Pos.File)) == name+".d"
}

// blamed reports whether an error is about the link, one that it stood on, or one that is newly built on either.
func (r *rescue) blamed(was *model.Link) bool {
	return slices.ContainsFunc(append([]string{was.Name}, was.Lower()...), func(name string) bool {
		return r.harmed(name) || slices.ContainsFunc(r.heirs(name), func(heir *model.Link) bool { return r.harmed(heir.Name) })
	})
}

// replaced reports whether the edit has moved the link's addresses to another on the same NICs, which will come up.
func (r *rescue) replaced(was *model.Link) bool {
	return slices.ContainsFunc(append([]string{was.Name}, was.Lower()...), func(name string) bool {
		return slices.ContainsFunc(r.heirs(name), func(heir *model.Link) bool {
			// A new VLAN takes nothing away from its parent, so a parent with an error of its own is not replaced.
			beside := heir.Parent != "" && r.harmed(was.Name)
			return !beside && r.started[heir.Name] && !heir.Broken && heir.Addressed() && !hasLess(heir, was)
		})
	})
}

func (r *rescue) crippled(was *model.Link) bool {
	is := r.now[was.Name]
	if is == nil || is.Broken || !r.started[is.Name] {
		return true
	}
	cutOff := was.Kind != "" && is.Kind == "" || was.TakesMembers() && !is.TakesMembers()
	// In a tunnel that has keys, nearly any error may cost a key, a peer or an endpoint.
	return cutOff || hasLess(is, was) || was.HasSecret() && r.harmed(was.Name)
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

func addressCount(l *model.Link, f model.Family) (n int) {
	if l.AsksLease(f) {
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
	return l.AsksLease(f) || slices.ContainsFunc(slices.Concat(l.Gateways, l.Routes), func(r model.Route) bool { return r.To == f.Default() && !l.Idle(r.Label) })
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
