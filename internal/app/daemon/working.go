package daemon

import (
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
)

const (
	// workingDocument holds the files with which the machine was last online. It outlasts a reboot.
	workingDocument = "working"
	// workingDelay keeps the fsync away from the programs that start on the "online" signal.
	workingDelay = 250 * time.Millisecond
)

// withLastWorking returns the sources, with each link that their errors would cut off as it last worked.
func (d *daemon) withLastWorking(sources *config.Sources) *config.Sources {
	var worked config.Sources
	if d.options.Config.Initramfs || !d.store.Get(workingDocument, &worked) || !worked.SamePlaces(sources) {
		return sources
	}
	return sources.WithLastWorking(&worked)
}

// keepWorking stores each configuration that has no errors, needs no confirmation, and has the machine online.
func (d *daemon) keepWorking() {
	if d.options.Config.Initramfs || d.options.Config.Replay != nil {
		return
	}
	c := &d.configs
	for {
		select {
		case <-c.changed:
		case <-d.ctx.Done():
			return
		}
		c.mu.Lock() // whoever has changed the view holds it until the engine has the plan
		view, sound := c.view(), c.sound
		c.mu.Unlock()
		works := func() (bool, []client.Reason, error) {
			online, _ := d.engine.Online()
			return c.view() != view || online && d.engine.Tidy(), nil, nil
		}
		if sound && view.revertAt == 0 && d.await(d.ctx, &waiter{check: works}, nil) == nil && c.view() == view {
			d.saveWorking(view.running)
		}
	}
}

func (d *daemon) saveWorking(running *config.Sources) {
	select {
	case <-time.After(workingDelay):
	case <-d.ctx.Done():
	}
	d.collector.makeRoom()
	files := (&config.Sources{}).WithFiles(running)
	var stored config.Sources
	if d.store.Get(workingDocument, &stored) && stored.Digest() == files.Digest() && !files.MorePrivate(&stored) {
		return
	}
	if len(files.Files()) > 0 {
		_ = d.store.Put(workingDocument, files, true) // the store's Problems has any failure
	}
}
