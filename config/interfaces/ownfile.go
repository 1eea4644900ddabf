package interfaces

import (
	"cmp"
	"path"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// readOwnFile gives a link what the file of its kind says. One that is absent is only a warning,
// since keys are often put in place apart from the rest, and must not hold up the other links.
func (r *reader) readOwnFile(d *draft, k kind.Filed, named model.Option, options model.Options) {
	pos, name := cmp.Or(named.Pos, d.Pos), unquoted(named.Value)
	if !path.IsAbs(name) {
		// It is not quoted, since it may be a key.
		r.errorf(&pos, d.Name, "%s: the path does not begin with a slash; write the whole of it", named.Name)
		d.Broken = true
		return
	}
	noFile := func(how string) {
		if p := r.report(model.Warning, &pos, d.Name, "%s is %s; without it %s gets no key", value.Quote(name), how, d.Name); p != nil {
			p.Keyless = true
		}
	}
	if len(r.files.Glob(input.Literal(name))) == 0 {
		noFile("missing, or only root may see it")
		return
	}
	text, err := r.files.ReadHidden(name, maxText-r.text)
	if r.text += len(text); err == nil {
		text, err = input.Decode(text)
	}
	if err != nil {
		r.errorf(&pos, d.Name, "cannot read %s: %v", value.Quote(name), err)
		d.Broken = true
		return
	}
	var lines []model.Option
	for number := 1; text != ""; number++ {
		line := model.Option{Pos: model.Pos{File: name, Line: number}}
		if line.Value, text = input.CutLine(text); !r.afford(line.Pos, cost(line)) {
			d.Broken = true
			return
		}
		lines = append(lines, line)
	}
	filing := k.ReadFile(d.Name, options, lines)
	if len(filing.Settings)+len(filing.Options)+len(filing.Problems) == 0 {
		noFile("empty")
	}
	for _, p := range filing.Problems {
		r.report(p.Severity, &p.Pos, d.Name, "%s", p.Text)
	}
	d.Settings = append(d.Settings, filing.Settings...)
	d.addOptions(filing.Options)
}
