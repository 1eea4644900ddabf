package daemon

import (
	"context"
	"time"

	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/clock"
)

func (d *daemon) loop() {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	var watchdog <-chan time.Time
	if interval := d.notifier.WatchdogInterval(); interval > 0 {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		watchdog = ticker.C
	}
	for d.ctx.Err() == nil {
		d.takePackets()
		wake := d.engine.Step(clock.Now())
		d.stepped()
		d.signal()
		d.answerWaiters()
		if timer.Stop(); wake != clock.Never {
			timer.Reset(wake.Sub(clock.Now()))
		}
		select {
		case <-d.Ready():
		case <-timer.C:
		case r := <-d.Received():
			d.engine.Packet(clock.Now(), r)
		case index := <-d.Changed():
			d.engine.DeviceChanged(index)
		case call := <-d.calls:
			call()
		case <-watchdog:
			d.notifier.Watchdog()
		case <-d.ctx.Done():
		}
	}
}

// takePackets goes before each Step, or many links would repeat requests whose answers are waiting.
func (d *daemon) takePackets() {
	const batch = 1024
	for range batch {
		select {
		case r := <-d.Received():
			d.engine.Packet(clock.Now(), r)
		default:
			return
		}
	}
}

// signal tells the service manager the state.
func (d *daemon) signal() {
	online, reasons := d.engine.Online()
	if online && !d.ready {
		d.ready = true
		d.notifier.Ready()
	}
	d.checkDNS(online, d.dnsCheck.servers)
	if digest := d.configs.view().digest; online && d.onlineWith != digest {
		d.onlineWith = digest
		h := d.historyNow()
		d.writing.Go(func() {
			d.collector.makeRoom()
			d.saveHistory(h)
		})
	}
	switch {
	case !online:
		d.notifier.Status(render.Chain(reasons))
	case len(reasons) > 0:
		d.notifier.Status("online but degraded: " + render.Chain(reasons))
	default:
		d.notifier.Status("online")
	}
}

// do runs f on the loop, and returns when it has run.
func (d *daemon) do(ctx context.Context, f func()) error {
	done := make(chan struct{})
	select {
	case d.calls <- func() { f(); close(done) }:
		<-done
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-d.ctx.Done():
		return context.Canceled
	}
}

// post is do for a result that nobody needs once the daemon has stopped.
func (d *daemon) post(f func()) { _ = d.do(d.ctx, f) }
