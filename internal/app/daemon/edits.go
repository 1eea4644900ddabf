package daemon

import (
	"context"
	"time"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/rpc"
)

const (
	// editSettle lets an editor finish, and a script reload, before a change on disk is an alert.
	editSettle = time.Second
	// editPatience keeps status from hanging on a disk that is behind a broken network.
	editPatience = time.Second
)

// editWatch reaches the goroutine behind the alert config-not-applied.
type editWatch struct {
	// applied has a value when the configuration in force may have changed.
	applied chan struct{}
	// requests carry a channel, which is closed once the files have been compared.
	requests chan chan struct{}
}

func newEditWatch() editWatch { return editWatch{make(chan struct{}, 1), make(chan chan struct{})} }

func (w editWatch) configChanged() {
	select {
	case w.applied <- struct{}{}:
	default:
	}
}

// refresh brings the alert up to date, which covers the edits that inotify cannot see.
func (w editWatch) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, editPatience)
	defer cancel()
	done := make(chan struct{})
	select {
	case w.requests <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// watchEdits compares the files with the configuration in force whenever either may have changed.
func (d *daemon) watchEdits() {
	// The zero Watcher sees nothing. Nobody edits an initramfs, and closing inotify would slow its end.
	folders := &rpc.Watcher{}
	if !d.options.Config.Initramfs {
		folders = rpc.NewWatcher()
	}
	defer folders.Close()
	c := comparison{folders: folders}
	var settled <-chan time.Time
	for {
		select {
		case <-folders.Changed:
			if settled == nil {
				settled = time.After(editSettle)
			}
		case <-settled:
			settled = nil
			d.compareFiles(&c)
		case <-d.edits.applied:
			d.compareFiles(&c)
		case done := <-d.edits.requests:
			d.compareFiles(&c)
			close(done)
		case <-d.ctx.Done():
			return
		}
	}
}

// comparison keeps the last result, so that files that have not changed are not parsed again.
type comparison struct {
	folders         *rpc.Watcher
	running, onDisk *config.Sources
}

func (d *daemon) compareFiles(c *comparison) {
	if d.options.Config.Replay != nil {
		return // The configuration did not come from this disk.
	}
	before := *c
	if running := d.configs.view().running; running != c.running {
		c.running, c.onDisk = running, running
	}
	// A folder is watched before it is read, or an edit in between would be missed.
	for watched := []string(nil); !slices.Equal(watched, c.onDisk.Folders()); c.onDisk = c.onDisk.Reread() {
		watched = c.onDisk.Folders()
		for _, folder := range watched {
			c.folders.Add(folder)
		}
	}
	if *c == before {
		return
	}
	text := ""
	if path := c.onDisk.FirstEdit(c.running); path != "" {
		text = path + ` has edits that are not in force; see "netup reload --dry-run"`
	}
	morePrivate := c.onDisk.MorePrivate(c.running)
	d.post(func() {
		// After a reload in the meantime, another comparison follows.
		if d.configs.view().running == c.running {
			d.engine.SetAlert(clock.Now(), reason.ConfigNotApplied, text)
			d.engine.Conceal(clock.Now(), morePrivate)
		}
	})
}
