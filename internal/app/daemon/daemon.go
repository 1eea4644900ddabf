// Package daemon runs the engine against the real machine.
package daemon

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/engine"
	"github.com/netup/netup/internal/app/control"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/udev"
	"github.com/netup/netup/systemd"
)

// Options say how to run.
type Options struct {
	Config  config.Options
	NoHooks bool
	Log     io.Writer
	// Reloads asks for a reload with each value.
	Reloads <-chan os.Signal
}

type daemon struct {
	options Options
	// ctx ends when the daemon stops.
	ctx  context.Context
	stop context.CancelFunc
	// calls run on the loop. Only the loop touches the engine, the waiters and the watchers.
	calls    chan func()
	engine   *engine.Engine
	waiters  map[*waiter]bool
	watchers map[chan client.Event]bool
	ready    bool
	// onlineWith is the configuration for which the history was last saved.
	onlineWith string
	dnsCheck   dnsCheck
	// trial is nil unless a reload may have to be undone.
	trial *trial

	*machine
	notifier  *systemd.Notifier
	log       *logger
	configs   configs
	edits     editWatch
	history   history
	collector collector
	// writing counts the goroutines that must end before the store closes.
	writing sync.WaitGroup
}

// Forecast returns the links that Run would start for a plan, and those that "online" would wait for.
func Forecast(plan *kind.Plan) (started, required map[string]bool) { return engine.Forecast(plan) }

// Run runs the daemon until ctx ends or it is told to leave. It leaves the network as it is.
func Run(ctx context.Context, o Options) error {
	growStack()
	unlock, err := lock()
	if err != nil {
		return err
	}
	defer unlock()
	d := &daemon{options: o, calls: make(chan func()), waiters: map[*waiter]bool{}, watchers: map[chan client.Event]bool{}}
	d.ctx, d.stop = context.WithCancel(ctx)
	defer d.stop()
	d.edits, d.configs.changed = newEditWatch(), make(chan struct{}, 1)
	d.log = newLogger(o.Log)
	defer d.log.close()
	if d.machine, err = d.openMachine(); err != nil {
		return err
	}
	defer d.closeMachine()
	d.notifier = systemd.NewNotifier()
	defer d.notifier.Close()

	d.configs.mu.Lock() // requests wait until there is a configuration
	server, err := control.Listen(client.DefaultSocket, d)
	if err != nil {
		// The network matters more than the way to ask about it.
		d.log.print(client.LevelError, "netup status will not work: "+err.Error())
	} else {
		defer server.Close()
	}
	d.startEngine()
	d.configs.mu.Unlock()
	go d.reloadOnSignal()
	go d.watchEdits()
	d.writing.Go(d.keepWorking)
	d.loop()
	d.markStopped()
	d.finishHooks()
	d.writing.Wait()
	d.saveHistory(d.historyNow())
	return nil
}

func (d *daemon) startEngine() {
	plans := d.chooseConfig()
	d.loadHistory()
	start := world.Start{
		HooksRunning: d.Leftovers(),
		// The runtime's seed comes from the kernel with the process, so this never waits for entropy.
		Rand:    rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Records: d.store.Records(), DUID: d.store.DUID, Place: udev.Place, History: d.history.History,
		Hostname: d.dns.OwnHostname, WallClock: time.Now,
		Initramfs: d.options.Config.Initramfs, NoHooks: d.options.NoHooks,
		Resumed: d.history.OnlineWith == d.configs.view().digest && !d.configs.fromInitramfs,
		Damaged: d.store.Damaged(),
	}
	if start.Resumed {
		d.onlineWith = d.history.OnlineWith
	}
	for i, r := range start.Records {
		if d.configs.fromInitramfs && len(r.HookFailures) > 0 {
			// The initramfs may have lacked the programs that they call.
			start.Records[i].Hooks, start.Records[i].HookFailures = nil, nil
		}
	}
	d.engine = engine.New(witnessed{d.machine}, start)
	for _, plan := range plans {
		d.engine.Configure(clock.Now(), plan)
	}
	d.resumeTrial()
	for _, problem := range d.store.Problems() {
		d.log.print(client.LevelWarning, problem)
	}
	plan := plans[len(plans)-1]
	if plan.Boot.NetRoot && !d.options.Config.Initramfs {
		// The daemon must not have to read its own pages over a link that it is repairing.
		if err := unix.Mlockall(unix.MCL_CURRENT); err != nil {
			d.log.print(client.LevelWarning, "cannot lock netup into memory: "+err.Error())
		}
	}
	d.applied(plan)
}
