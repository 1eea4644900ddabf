package interfaces

import (
	"fmt"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// remark identifies a problem, so that a line which many links share is reported once.
type remark struct {
	pos  model.Pos
	text string
}

func (r *reader) errorf(pos *model.Pos, link, format string, args ...any) {
	r.report(model.Error, pos, link, format, args...)
}

func (r *reader) warnf(pos *model.Pos, link, format string, args ...any) {
	r.report(model.Warning, pos, link, format, args...)
}

// report lists a problem, or adds the link to one that is listed. It returns that, or nil past the limit.
func (r *reader) report(severity model.Severity, pos *model.Pos, link, format string, args ...any) *model.Problem {
	if r.silenced(severity) {
		return nil
	}
	text := fmt.Sprintf(format, args...)
	i, listed := r.said[remark{*pos, text}]
	if !listed {
		i = len(r.config.Problems)
		r.said[remark{*pos, text}] = i
		if r.counts[severity]++; r.silenced(severity) {
			text += fmt.Sprintf(" (this is %s number %d; no more are listed)", severity, maxProblems)
		}
		r.config.Problems = append(r.config.Problems, model.Problem{Severity: severity, Pos: *pos, Link: link, Text: text})
	}
	p := &r.config.Problems[i]
	if link != p.Link && severity == model.Error {
		p.OtherLinks = append(p.OtherLinks, link)
	}
	return p
}

// errorOnAll reports one error that harms each of the links, or any link if there are none.
func (r *reader) errorOnAll(pos *model.Pos, links []string, format string, args ...any) {
	if len(links) == 0 {
		r.errorf(pos, "", format, args...)
	} else if p := r.report(model.Error, pos, links[0], format, args...); p != nil {
		p.OtherLinks = append(p.OtherLinks, links[1:]...)
	}
}

func (r *reader) silenced(severity model.Severity) bool { return r.counts[severity] >= maxProblems }

// serve notes that a stanza gives its options to another name, as a template or a logical stanza does.
func (r *reader) serve(stanza, name string) {
	if from, to := baseOf(stanza), keyOf(name); from != to {
		r.serves[from] = append(r.serves[from], to)
	}
}

// spreadErrors passes each error in a stanza on to the links that the stanza serves.
// One in the head of a stanza is reported before any of them is known.
func (r *reader) spreadErrors() {
	for i := range r.config.Problems {
		p := &r.config.Problems[i]
		if p.Severity != model.Error || p.Link == "" {
			continue
		}
		names := r.served(list.Unique(append([]string{p.Link}, p.OtherLinks...)), p.Pos)
		names = slices.DeleteFunc(names, func(name string) bool { return r.drafts[name] == nil && r.serves[name] != nil })
		if p = &r.config.Problems[i]; len(names) > 0 { // served may have added a problem.
			p.Link, p.OtherLinks = names[0], names[1:]
		}
	}
}

// served returns the names, with all that their stanzas serve, however indirectly.
func (r *reader) served(names []string, pos model.Pos) []string {
	seen := map[string]bool{}
	for _, name := range names {
		seen[name] = true
	}
	for i := 0; i < len(names); i++ {
		heirs := r.serves[names[i]]
		if len(heirs) > 0 && !r.afford(pos, len(heirs)*itemCost) {
			break
		}
		for _, heir := range heirs {
			if !seen[heir] {
				names, seen[heir] = append(names, heir), true
			}
		}
	}
	return names
}
