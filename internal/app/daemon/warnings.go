package daemon

import (
	"context"
	"fmt"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/app/revert"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// foresee returns what a plan would change, and for a dry run what the admin should know first. The caller holds mu.
func (d *daemon) foresee(ctx context.Context, plan *kind.Plan, dryRun bool) (changes, warnings []world.Difference, err error) {
	var links []kernel.Link
	var nextHops map[int][]uint32
	if err := d.do(ctx, func() {
		if changes = d.engine.DryRun(clock.Now(), plan); dryRun {
			links = d.engine.Links()
			nextHops, _ = d.NextHopObjects() // A kernel before 5.3 refuses the question, and has none.
		}
	}); err != nil {
		return nil, nil, err
	}
	for _, c := range changes {
		if c.Warning {
			warnings = append(warnings, c)
		}
	}
	changes = slices.DeleteFunc(changes, func(c world.Difference) bool { return c.Warning })
	if !dryRun {
		return changes, nil, nil
	}
	return changes, slices.Concat(warnings, d.warnings(plan, links, changes), nextHopsAtRisk(nextHops, links, changes)), nil
}

// newWarnings returns those of a plan that the configuration in force does not have. One may explain a change, as a misspelt key does.
func newWarnings(plan *kind.Plan, inForce *config.Sources) (found []world.Difference) {
	if len(plan.Problems) == 0 {
		return nil
	}
	known := map[string]bool{}
	for _, p := range inForce.Plan().Problems {
		known[p.Pos.File+p.Text] = true
	}
	text := func(p model.Problem) string { return model.Printable(p.Pos.String() + ": " + p.Text) }
	for _, p := range plan.Problems {
		if p.Severity == model.Warning && !known[p.Pos.File+p.Text] {
			found = append(found, world.Difference{Text: text(p), PublicText: text(p.Public()), Warning: true})
		}
	}
	return found
}

// nextHopsAtRisk names the next-hop objects on links that are interrupted. The kernel drops them when their link goes down.
func nextHopsAtRisk(ids map[int][]uint32, links []kernel.Link, changes []world.Difference) (found []world.Difference) {
	for _, l := range links {
		if len(ids[l.Index]) > 0 && slices.ContainsFunc(changes, func(c world.Difference) bool { return c.Link == l.Name && c.Interrupts }) {
			text := fmt.Sprintf("if the link goes down, a revert cannot put back its next-hop objects %d or the routes over them", ids[l.Index])
			found = append(found, world.Difference{Link: l.Name, Text: text, Warning: true})
		}
	}
	return found
}

func (d *daemon) warnings(plan *kind.Plan, links []kernel.Link, changes []world.Difference) (found []world.Difference) {
	said := map[world.Difference]bool{}
	warn := func(link, text string) {
		if w := (world.Difference{Link: link, Text: model.Printable(text), Warning: true}); !said[w] {
			said[w], found = true, append(found, w)
		}
	}
	for _, p := range nics.Warnings(plan.Config, links) {
		warn("", fmt.Sprintf("%s: %s", p.Pos, p.Text))
	}
	if !d.options.NoHooks {
		for _, change := range slices.Concat(changes, hooksAfterLeases(d.configs.running.Plan(), plan, changes)) {
			switch h := change.Hook; {
			case h == nil:
			case h.Command == "":
				warn("", fmt.Sprintf("a revert cannot undo what the %s scripts do beyond links, addresses, routes and rules", h.Phase))
			case !revert.Undoes(h.Command):
				warn(change.Link, fmt.Sprintf("a revert cannot undo the %s command %q", h.Phase, h.Command))
			}
		}
	}
	return found
}

// hooksAfterLeases returns the up commands that a dry run does not come to, since no server answers it.
func hooksAfterLeases(inForce, plan *kind.Plan, changes []world.Difference) (found []world.Difference) {
	started, _ := Forecast(plan)
	interrupted := map[string]bool{}
	for _, c := range changes {
		interrupted[c.Link] = interrupted[c.Link] || c.Interrupts
	}
	for _, l := range plan.Links {
		for _, s := range l.Ifupdown.Stanzas {
			for _, c := range s.Commands {
				h := world.Hook{Stanza: s, Phase: c.Phase, Command: c.Text}
				if started[l.Name] && s.Awaits != model.AwaitsNothing && c.Phase == model.PostUp && (interrupted[l.Name] || !hasHooks(inForce, []world.Hook{h})) {
					found = append(found, world.Difference{Link: l.Name, Hook: &h})
				}
			}
		}
	}
	return found
}
