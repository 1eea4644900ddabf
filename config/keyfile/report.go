package keyfile

import (
	"fmt"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// add appends a problem to a list, unless there have been too many.
func (r *reader) add(list *[]model.Problem, severity model.Severity, pos model.Pos, text string) {
	if r.silenced(severity) {
		return
	}
	if r.counts[severity]++; r.silenced(severity) {
		text += fmt.Sprintf(" (this is %s number %d; no more are listed)", severity, input.MaxProblems)
	}
	*list = append(*list, model.Problem{Severity: severity, Pos: pos, Text: text})
}

func (r *reader) silenced(severity model.Severity) bool {
	return r.counts[severity] >= input.MaxProblems
}

// report is for a problem that belongs to no profile.
func (r *reader) report(severity model.Severity, pos model.Pos, format string, args ...any) {
	r.add(&r.config.Problems, severity, pos, fmt.Sprintf(format, args...))
}

func (p *profile) note(severity model.Severity, o *model.Option, format string, args ...any) {
	if o.Name != "" {
		format, args = "%s: "+format, append([]any{o.Name}, args...)
	}
	pos := o.Pos
	if pos.File == "" {
		pos = p.link.Pos
	}
	p.add(&p.problems, severity, pos, fmt.Sprintf(format, args...))
}

func (p *profile) errorf(o *model.Option, format string, args ...any) {
	p.note(model.Error, o, format, args...)
}

func (p *profile) warnf(o *model.Option, format string, args ...any) {
	p.note(model.Warning, o, format, args...)
}

// failed reports an error, if there is one.
func (p *profile) failed(o *model.Option, err error) bool {
	if err != nil {
		p.errorf(o, "%v", err)
	}
	return err != nil
}

func (p *profile) notApplied(o *model.Option, why string) {
	p.warnf(o, "%s is not applied: %s", value.Quote(o.Value), why)
}

// refuse leaves the link to another tool. That is no error for a link that nothing starts.
func (p *profile) refuse(o *model.Option, what string) {
	severity, listed := model.Error, len(p.problems)
	if p.link.Start == model.OnRequest {
		severity = model.Warning
	}
	p.link.Broken = true
	p.note(severity, o, "netup does not support %s, and leaves this link alone; keep NetworkManager for it, or remove the file", what)
	if len(p.problems) > listed {
		p.problems[listed].LeftAlone = severity == model.Error
	}
}
