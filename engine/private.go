package engine

import (
	"strings"

	"github.com/netup/netup/engine/internal/ledger"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/world"
)

// Every text that the engine keeps or reports is fit for any user. What a private file says is
// added only to the answers that root alone gets.

// Conceal makes every hook and problem private, for as long as a file is more private than when it was read.
func (e *Engine) Conceal(now clock.Instant, all bool) {
	if all != e.concealed {
		e.now, e.concealed = now, all
		for _, n := range e.all() {
			e.dirty.push(n)
		}
	}
}

// private reports whether all the link's hooks are private, also those that ran before its file became so.
func (e *Engine) private(n *node) bool {
	return e.concealed || slices.ContainsFunc(n.Config.Ifupdown.Stanzas, func(s *model.Stanza) bool { return s.Private })
}

func (e *Engine) publicFailure(n *node, f world.HookFailure) string {
	if f.Private || e.private(n) {
		return ledger.DescribePublicly(f)
	}
	return ledger.Describe(f)
}

func (e *Engine) publicProblem(p model.Problem) model.Problem {
	p.Private = p.Private || e.concealed && p.Pos.File != ""
	return p.Public()
}

// RootStatus is Status with what private files say.
func (e *Engine) RootStatus(now clock.Instant) *status.Status {
	s := e.Status(now)
	for i, p := range e.plan.Problems {
		s.Problems[i] = p.String()
	}
	whole := map[string]*strings.Replacer{}
	for _, n := range e.all() {
		if pairs := e.hiddenTexts(n); len(pairs) > 0 {
			whole[n.label()] = strings.NewReplacer(pairs...)
			revealNotes(s.Links[n.label()].Notes, pairs)
		}
	}
	reveal := func(link string, text *string) {
		if r := whole[link]; r != nil {
			*text = r.Replace(*text)
		}
	}
	revealed := func(chain []status.Reason) []status.Reason {
		chain = slices.Clone(chain)
		for i := range chain {
			reveal(chain[i].Link, &chain[i].Text)
		}
		return chain
	}
	s.Reasons = revealed(s.Reasons)
	for i := range s.Alerts {
		reveal(s.Alerts[i].Link, &s.Alerts[i].Text)
	}
	for name, l := range s.Links {
		l.Reasons = revealed(l.Reasons)
		s.Links[name] = l
	}
	return s
}

// revealNotes takes the failures in turn, since two may look the same to other users.
func revealNotes(notes, pairs []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if i := slices.Index(notes, pair[0]); i >= 0 {
			notes[i] = pair[1]
		}
	}
}

// hiddenTexts returns pairs of what any user is told of a link, and what root is told in its place.
func (e *Engine) hiddenTexts(n *node) (pairs []string) {
	add := func(public, whole string) {
		if public != whole {
			pairs = append(pairs, model.Printable(public), model.Printable(whole))
		}
	}
	for _, f := range n.hooks.Failures() {
		add(e.publicFailure(n, f), ledger.Describe(f))
	}
	_, public := n.hooks.Job(e.private(n))
	add(public, n.hooks.WholeJob())
	if n.Config.Broken {
		p, _ := e.firstError(n)
		add(errorText(e.publicProblem(p)), errorText(p))
	}
	return pairs
}
