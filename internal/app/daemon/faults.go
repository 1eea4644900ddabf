package daemon

import (
	"strings"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// faults are the errors that keep a file from being put in force.
type faults []model.Problem

// fileErrors returns the errors that keep a plan from replacing inForce, which may be nil. It leaves
// out those of the kernel arguments, which only a reboot can mend.
func fileErrors(plan *kind.Plan, inForce *config.Sources) faults {
	var before *model.Config
	mayBlock := func(p model.Problem) bool { return p.Severity == model.Error || p.Keyless }
	if inForce != nil && slices.ContainsFunc(plan.Problems, mayBlock) {
		before = inForce.Plan().Config
	}
	return slices.DeleteFunc(plan.Blockers(before), func(p model.Problem) bool { return p.Pos.Arg != "" })
}

// lines quotes a private file only for root.
func (f faults) lines(forRoot bool) (lines []string) {
	for _, p := range f {
		if !forRoot {
			p = p.Public()
		}
		lines = append(lines, p.String())
	}
	return lines
}

// harm reports whether an error may have cost one of the links or aliases some of its configuration.
func (f faults) harm(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		base := model.BaseOf(name)
		return slices.ContainsFunc(f, func(p model.Problem) bool { return p.Harms(base) })
	})
}

// refusal is the error of a reload that was refused for its faults.
type refusal struct{ faults }

func (r refusal) Error() string { return r.text(true) }

func (r refusal) text(forRoot bool) string {
	return "the configuration has errors, so nothing was changed:\n" + strings.Join(r.lines(forRoot), "\n")
}
