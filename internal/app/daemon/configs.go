package daemon

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	runningDocument  = "running"
	fallbackDocument = "fallback"
	// sourcePoll is how often to look for a source that appears without an event.
	sourcePoll = time.Second
)

// running is the stored configuration in force. It tells the next daemon what netup owns.
type running struct {
	Sources *config.Sources `json:"sources"`
	// Former are earlier configurations whose leftovers may not all be removed yet.
	Former    []*config.Sources `json:"former,omitempty"`
	File      string            `json:"file"`
	Initramfs bool              `json:"initramfs,omitempty"`
}

// fallback is the stored way back from a reload that needs confirming. It outlasts a reboot.
type fallback struct {
	Good *config.Sources `json:"good"`
	// Suspect is the digest of the files that were tried.
	Suspect string `json:"suspect"`
	// Changed are the links that those files changed. An earlier release stored none, so none stands for all.
	Changed []string `json:"changed,omitempty"`
	// Deadline is zero once the reload has been taken back.
	Deadline clock.Instant `json:"deadline_ns,omitempty"`
}

// covers reports whether the tried files may have changed one of these links or aliases.
func (f *fallback) covers(names []string) bool {
	return len(f.Changed) == 0 || slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains(f.Changed, model.BaseOf(name))
	})
}

// outranks reports whether the good configuration holds against these files. An edit does not show that
// the rejected change is gone, so it holds until they say what it says.
func (f *fallback) outranks(disk *config.Sources) bool {
	return f.Suspect == disk.FileDigest() || (f.Good.SamePlaces(disk) && !f.Good.FilesMeanTheSame(disk))
}

// configs is which configuration is in force, and why. Disk access happens under mu, off the loop.
type configs struct {
	mu       sync.Mutex
	running  *config.Sources
	former   []*config.Sources
	fallback *fallback
	// generation counts the changes, so that a timer of an earlier one does nothing.
	generation int
	// reverts counts the reloads that were taken back, so that one which still waits can tell.
	reverts atomic.Int32
	// refused are the errors of a file that is on disk but not in force.
	refused faults
	// sound is set when the files in force have no errors.
	sound         bool
	fromInitramfs bool
	// changed has a value when there is a view that keepWorking has not seen.
	changed chan struct{}

	shown atomic.Pointer[configView]
}

// configView is what others may read without mu.
type configView struct {
	running  *config.Sources
	digest   string
	refused  faults
	problems []string
	revertAt clock.Instant
}

func (c *configs) view() *configView { return c.shown.Load() }

// chooseConfig decides what a starting daemon runs. It returns the plans that were in force before it, and then that one.
func (d *daemon) chooseConfig() []*kind.Plan {
	c := &d.configs
	plan, sources := config.Load(d.options.Config)
	var last running
	restart := d.store.Get(runningDocument, &last) && last.Sources != nil
	c.fromInitramfs = restart && last.Initramfs && !d.options.Config.Initramfs
	sameFile := restart && !c.fromInitramfs && last.Sources.SamePlaces(sources)

	c.running = sources
	var back fallback
	switch found := d.store.Get(fallbackDocument, &back) && back.Good != nil; {
	case found && sameFile && back.Deadline > clock.Now():
		c.running, c.fallback = last.Sources, &back
	case found && (back.outranks(sources) || (sameFile && back.Deadline != 0)):
		back.Deadline = 0
		c.running, c.fallback = sources.WithFiles(back.Good), &back
		d.saveFallback()
	case found:
		d.store.Delete(fallbackDocument) // nothing of the rejected change is left on disk
	}
	switch errs := fileErrors(plan, last.Sources); {
	case c.fallback != nil:
	case sameFile && d.crashed():
		// Nobody asked for this start, and the file may be half written.
		if c.running = sources.WithFiles(last.Sources); c.running.Digest() != sources.Digest() {
			c.refused = errs
		}
	case len(errs) > 0 && sameFile && len(fileErrors(last.Sources.Plan(), nil)) == 0:
		c.running, c.refused = last.Sources, errs
	case len(plan.Errors()) > 0:
		c.running = d.withLastWorking(sources)
	}
	if c.running != sources {
		plan = c.running.Plan()
	}

	var plans []*kind.Plan
	for _, old := range append(last.Former, last.Sources) {
		if old != nil && old.Digest() != c.running.Digest() {
			c.former, plans = append(c.former, old), append(plans, old.Plan())
		}
	}
	d.saveRunning()
	d.markAlive()
	for _, problem := range d.configProblems(c.view(), false) {
		d.log.print(client.LevelWarning, problem)
	}
	if !c.pending() {
		plan = d.withEarlier(plan) // This daemon may have to finish a revert.
	}
	return append(plans, plan)
}

func (d *daemon) saveRunning() {
	_ = d.storeRunning() // The store's Problems has any failure.
	d.showConfig()
}

func (d *daemon) storeRunning() error {
	c := &d.configs
	return d.store.Put(runningDocument, running{c.running, c.former, d.configFile(), d.options.Config.Initramfs}, false)
}

func (d *daemon) saveFallback() {
	if d.configs.fallback == nil {
		d.store.Delete(fallbackDocument)
	} else if err := d.store.Put(fallbackDocument, d.configs.fallback, true); err != nil {
		d.log.print(client.LevelWarning, "the way back from this reload may not outlast a restart: "+err.Error())
	}
}

func (d *daemon) showConfig() {
	c := &d.configs
	v := &configView{running: c.running, digest: c.running.Digest(), refused: c.refused}
	if c.fallback != nil {
		if v.revertAt = c.fallback.Deadline; v.revertAt == 0 {
			v.problems = append(v.problems, fmt.Sprintf("a reload was not confirmed and has been reverted, but its file is still on disk: "+
				"mend %s and run \"netup reload\"", c.running.Name()))
		}
	}
	c.shown.Store(v)
	d.edits.configChanged()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (d *daemon) configProblems(v *configView, forRoot bool) []string {
	if len(v.refused) == 0 {
		return v.problems
	}
	return slices.Concat([]string{v.running.Name() + " has changed, but the earlier configuration stays in force:"}, v.refused.lines(forRoot), v.problems)
}

// applied starts what follows from a plan that the engine now has. The caller holds mu, or is alone.
func (d *daemon) applied(plan *kind.Plan) {
	c := &d.configs
	c.generation++
	c.sound = len(fileErrors(plan, nil)) == 0
	d.collector.pace(len(plan.Links))
	generation, leftovers := c.generation, len(c.former) > 0
	// unlessChanged runs f if this is still the configuration in force.
	unlessChanged := func(f func()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.generation == generation && d.ctx.Err() == nil {
			f()
		}
	}
	for _, p := range plan.Problems {
		level := client.LevelWarning
		if p.Severity == model.Error {
			level = client.LevelError
		}
		d.log.print(level, p.Public().String())
	}
	if c.pending() {
		time.AfterFunc(c.fallback.Deadline.Sub(clock.Now()), func() { unlessChanged(d.revert) })
	}
	if plan.Awaited != "" {
		var look func()
		look = func() {
			if next, sources := config.Load(d.options.Config); next.Awaited == "" {
				sources = sources.WithFiles(c.running)
				_ = d.apply(d.ctx, sources.Plan(), sources) // fails only when the daemon stops
			} else {
				time.AfterFunc(sourcePoll, func() { unlessChanged(look) })
			}
		}
		time.AfterFunc(sourcePoll, func() { unlessChanged(look) })
	}
	if leftovers {
		digest := c.view().digest
		go func() {
			tidy := func() (bool, []client.Reason, error) { return c.view().digest != digest || d.engine.Tidy(), nil, nil }
			if d.await(d.ctx, &waiter{check: tidy}, nil) == nil {
				unlessChanged(func() { c.former = nil; d.saveRunning() })
			}
		}()
	}
}
