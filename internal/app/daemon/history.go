package daemon

import (
	"cmp"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/world"
)

const historyDocument = "history"

// history is the stored story of this boot, for "netup blame".
type history struct {
	world.History
	Started        clock.Instant `json:"started_ns"`
	InitramfsUntil clock.Instant `json:"initramfs_until_ns,omitempty"`
	// OnlineWith is the digest of the configuration under which the machine was last online.
	OnlineWith string `json:"online_with,omitempty"`

	restarted clock.Instant
}

func (d *daemon) loadHistory() {
	now := clock.Now()
	if d.store.Get(historyDocument, &d.history) {
		d.history.restarted = now
	}
	d.history.Started = cmp.Or(d.history.Started, now)
}

// historyNow runs on the loop.
func (d *daemon) historyNow() history {
	h := d.history
	h.History, h.OnlineWith = d.engine.History(), ""
	if online, _ := d.engine.Online(); online || d.onlineWith == d.configs.view().digest {
		h.OnlineWith = d.configs.view().digest
	}
	if d.options.Config.Initramfs {
		h.InitramfsUntil = clock.Now()
	}
	return h
}

func (d *daemon) saveHistory(h history) {
	_ = d.store.Put(historyDocument, h, false) // the store's Problems has any failure
}
