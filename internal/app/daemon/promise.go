package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/revert"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// pending reports whether a reload waits for its confirmation.
func (c *configs) pending() bool { return c.fallback != nil && c.fallback.Deadline != 0 }

// promise stores all that another daemon would need to take a reload back, or fails and leaves all as it was.
// A reload on top of one that is unconfirmed still goes back to the last that was known to work. The caller holds mu.
func (d *daemon) promise(ctx context.Context, tried *config.Sources, changes []world.Difference, revertAfter time.Duration) error {
	c := &d.configs
	was, first, former := c.fallback, !c.pending(), c.former
	next := fallback{Good: c.running}
	if !first {
		next = *was
	}
	next.Changed = next.Good.ChangedLinks(tried)
	if next.Suspect = tried.FileDigest(); revertAfter > 0 {
		next.Deadline = clock.Now().Add(revertAfter)
	}
	var err error
	if stopped := d.do(ctx, func() { err = d.beginTrial(next.Good, changes, first) }); stopped != nil {
		return stopped
	}
	if err == nil {
		// A daemon that has not heard of the tried file would not remove what that adds.
		c.former = append(slices.Clip(former), tried)
		err = d.storeRunning()
		c.former = former
	}
	if err == nil {
		err = d.store.Put(fallbackDocument, &next, true)
	}
	if err == nil {
		c.fallback = &next
		return nil
	}
	if first {
		d.post(d.endTrial)
	}
	d.saveFallback()
	d.saveRunning()
	return fmt.Errorf("cannot store the way back, so nothing was changed: %w", err)
}

// beginTrial runs on the loop. A trial that is under way keeps its snapshot.
func (d *daemon) beginTrial(good *config.Sources, changes []world.Difference, first bool) error {
	if d.cutUndoShort(); first || d.trial == nil {
		list, err := d.NewInventory(nil).List()
		if err != nil {
			return err
		}
		for _, protocol := range list.Crowded {
			d.log.print(client.LevelWarning, fmt.Sprintf("there are too many routes of protocol %d for a revert to put them back", protocol))
		}
		s := revert.Snapshot{Items: list.Items, Crowded: list.Crowded, Holdings: d.engine.Holdings()}
		if err := d.store.Put(snapshotDocument, s, false); err != nil {
			return err
		}
		d.follow(s, trialState{Good: good.FileDigest()}, good.Plan())
	}
	disturbed := d.trial.state.Disturbed
	for _, change := range changes {
		disturbed = append(disturbed, change.Link)
	}
	d.trial.state.Disturbed = slices.Compact(slices.Sorted(slices.Values(disturbed)))
	return d.saveJournal()
}

// Confirm implements control.Backend.
func (d *daemon) Confirm(context.Context) error {
	c := &d.configs
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.fallback == nil:
		return errors.New("no reload is waiting for confirmation")
	case c.fallback.Deadline == 0:
		return errors.New("too late: the reload has been reverted; run \"netup reload --revert-after\" again")
	}
	if err := d.store.Remove(fallbackDocument); err != nil {
		d.saveFallback()
		return fmt.Errorf("cannot store the confirmation, so the reload will still be taken back: %w", err)
	}
	c.fallback = nil
	d.post(d.endTrial)
	d.showConfig()
	d.log.print(client.LevelInfo, "the reload is confirmed")
	return nil
}
