package daemon

import (
	"context"
	"fmt"
	"slices"

	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/app/revert"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// foresee returns what a plan would change, and what the admin should know first. The caller holds mu.
func (d *daemon) foresee(ctx context.Context, plan *kind.Plan) (changes, warnings []world.Difference, err error) {
	var links []kernel.Link
	if err := d.do(ctx, func() { changes, links = d.engine.DryRun(clock.Now(), plan), d.engine.Links() }); err != nil {
		return nil, nil, err
	}
	for _, c := range changes {
		if c.Warning {
			warnings = append(warnings, c)
		}
	}
	changes = slices.DeleteFunc(changes, func(c world.Difference) bool { return c.Warning })
	return changes, append(warnings, d.warnings(plan, links, changes)...), nil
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
