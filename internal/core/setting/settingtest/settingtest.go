// Package settingtest lets the tests of a link kind write options and steps as short texts.
package settingtest

import (
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
)

// Options reads "name value|name value", and numbers the lines from 1.
func Options(text string) model.Options {
	var options model.Options
	for i, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '|' }) {
		name, value, _ := strings.Cut(line, " ")
		options = append(options, model.Option{Name: name, Value: value, Pos: model.Pos{Line: i + 1}})
	}
	return options
}

// Settings reads Options in a kind's dialect, and leaves out those that give no setting.
func Settings(k kind.Ifupdown, text string) (settings []model.Setting) {
	spellings := k.Dialect().Spellings
	for _, o := range Options(text) {
		for _, s := range spellings {
			if s.Option == o.Name {
				settings = append(settings, s.Key.Read(o)...)
			}
		}
	}
	return settings
}

// Data returns what a kernel shows for a link that has the defaults but for the given options.
func Data(table []*setting.Option, text string) kernel.Attrs {
	var data kernel.Attrs
	given := Options(text)
	for _, o := range table {
		if len(o.Spellings) == 0 {
			continue
		}
		if line, ok := given.Last(o.Spellings[0]); ok {
			data = data.With(o.Attr, o.Must(line.Value).Wire)
		} else if o.Default != "" {
			data = data.With(o.Attr, o.Must(o.Default).Wire)
		}
	}
	return data
}

// Steps puts ";" between steps, "," between their changes, and "!" before a step that interrupts.
func Steps(steps []kind.Step) string {
	var all []string
	for _, step := range steps {
		var changes []string
		for _, c := range step.Changes {
			changes = append(changes, c.String())
		}
		text := strings.Join(changes, ", ")
		if step.Interrupts {
			text = "! " + text
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

// WantProblem fails unless there is just one problem, which contains want, or none if want is empty.
func WantProblem(t *testing.T, input string, problems []model.Problem, want string) {
	t.Helper()
	if len(problems) != min(len(want), 1) || want != "" && !strings.Contains(problems[0].String(), want) {
		t.Errorf("%q: got problems %q, want %q", input, problems, want)
	}
}
