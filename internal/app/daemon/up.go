package daemon

import (
	"context"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// withheldEdit says that links come up without their edits, because of a reload that was not confirmed.
type withheldEdit struct {
	links   []string
	pending bool
}

func (w withheldEdit) Error() string {
	why := `the last reload was reverted; mend the file and run "netup reload"`
	if w.pending {
		why = `a reload is waiting for confirmation; run "netup reload" to try them too`
	}
	return "the edits of " + strings.Join(w.links, ", ") + " were not applied, because " + why
}

// rereadFor gives "netup up" the edits of those links, as ifup would read them, and of what they need.
// All other edits stay on disk.
func (d *daemon) rereadFor(ctx context.Context, links []string) error {
	c := &d.configs
	c.mu.Lock()
	defer c.mu.Unlock()
	d.Rescan()
	onDisk, disk := config.Load(d.options.Config)
	if disk.Digest() == c.running.Digest() {
		return nil
	}
	links = slices.Clone(links)
	stopped := d.do(ctx, func() {
		for i, name := range links {
			// The edit of a template would reach its other NICs too.
			if key := d.engine.Key(name); key != name && !slices.ContainsFunc(onDisk.Links, func(l *model.Link) bool { return l.Name == key && l.IsTemplate() }) {
				links[i] = key
			}
		}
	})
	if stopped != nil {
		return stopped
	}
	sources, taken := c.running.WithEditsOf(disk, links, func(name string) (started bool) {
		if err := d.do(ctx, func() { started = d.engine.Started(name) }); err != nil {
			stopped = err
		}
		return started
	})
	if stopped != nil {
		return stopped
	}
	if c.pending() || (c.fallback != nil && c.fallback.covers(taken)) {
		if sources == c.running || sources.FilesMeanTheSame(c.running) {
			return nil
		}
		return withheldEdit{taken, c.pending()}
	}
	errs := fileErrors(onDisk, c.running)
	if !errs.harm(slices.Concat(links, taken)) {
		if sources == c.running {
			return nil
		}
		// Each version may be sound, and their mix not: a port may still be in its old bridge.
		plan, known := sources.Plan(), fileErrors(c.running.Plan(), nil).lines(true)
		errs = slices.DeleteFunc(fileErrors(plan, c.running), func(p model.Problem) bool { return slices.Contains(known, p.String()) })
		if len(errs) == 0 {
			if c.fallback != nil {
				// The rejected changes of other links may still be on disk, so the next start needs this mix.
				if c.fallback.Good = sources; !c.fallback.outranks(disk) {
					c.fallback = nil
				}
				d.saveFallback()
			}
			d.log.print(client.LevelInfo, "applying the edits of "+strings.Join(taken, ", "))
			return d.apply(ctx, plan, sources)
		}
	}
	// The links still come up as they were: an "ifdown; ifup" over SSH must not end halfway.
	c.refused = errs
	d.showConfig()
	d.log.print(client.LevelWarning, disk.Name()+" has errors, so the earlier configuration stays in force")
	return nil
}
