// Package daemon runs the engine against the real machine.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/engine"
	"github.com/netup/netup/internal/clock"
	"github.com/netup/netup/internal/control"
	"github.com/netup/netup/internal/dns"
	"github.com/netup/netup/internal/hooks"
	"github.com/netup/netup/internal/kernel"
	"github.com/netup/netup/internal/render"
	"github.com/netup/netup/internal/store"
	"github.com/netup/netup/internal/udev"
	"github.com/netup/netup/internal/wire"
	"github.com/netup/netup/internal/world"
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

	*machine
	notifier *systemd.Notifier
	log      *logger
	configs  configs
	history  history
	// writing counts the goroutines that must end before the store closes.
	writing sync.WaitGroup
}

// Run runs the daemon until ctx ends or it is told to leave. It leaves the network as it is.
func Run(ctx context.Context, o Options) error {
	unlock, err := lock()
	if err != nil {
		return err
	}
	defer unlock()
	d := &daemon{options: o, calls: make(chan func()), waiters: map[*waiter]bool{}, watchers: map[chan client.Event]bool{}}
	d.ctx, d.stop = context.WithCancel(ctx)
	defer d.stop()
	d.log = newLogger(o.Log)
	defer d.log.close()
	if d.machine, err = d.openMachine(); err != nil {
		return err
	}
	defer d.machine.close()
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
	d.loop()
	d.finishHooks()
	d.writing.Wait()
	d.saveHistory(d.historyNow())
	return nil
}

// lock keeps a second daemon from starting. A /run that cannot be written does not keep the first.
func lock() (unlock func(), err error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("only root may change the network; \"netup rehearse\" tries a configuration without privilege")
	}
	_ = os.MkdirAll(store.RunDir, 0o755)
	path := filepath.Join(store.RunDir, "lock")
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		if _, err := (client.Client{}).Status(context.Background()); err == nil {
			return nil, errRunning
		}
		return func() {}, nil
	}
	if errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return nil, errors.Join(errRunning, f.Close())
	}
	return func() { _ = f.Close() }, nil
}

var errRunning = errors.New("another netup is already running; \"netup reload\" makes it read its configuration again")

func (d *daemon) openMachine() (*machine, error) {
	conn, err := kernel.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot talk to the kernel: %w", err)
	}
	monitor, err := udev.Open()
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("cannot follow udev: %w", err)
	}
	scripts := hooks.Dir
	if d.options.Config.Initramfs || d.options.NoHooks {
		scripts = ""
	}
	m := &machine{
		daemon: d, Conn: conn, Sockets: wire.Open(), Monitor: monitor, Runner: hooks.New(scripts),
		store: store.Open(store.RunDir, store.LibDir), dns: dns.New(d.options.Config.Initramfs),
		publications: make(chan world.Publication, 1),
	}
	go m.publisher()
	return m, nil
}

func (d *daemon) startEngine() {
	plans := d.chooseConfig()
	d.loadHistory()
	start := world.Start{
		// The runtime's seed comes from the kernel with the process, so this never waits for entropy.
		Rand:    rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
		Records: d.store.Records(), DUID: d.store.DUID, History: d.history.History,
		Initramfs: d.options.Config.Initramfs, NoHooks: d.options.NoHooks,
		Resumed: d.history.OnlineWith == d.configs.running.Digest() && !d.configs.fromInitramfs,
		Damaged: d.store.Damaged(),
	}
	for i, r := range start.Records {
		if d.configs.fromInitramfs && len(r.HookFailures) > 0 {
			// The initramfs may have lacked the programs that they call.
			start.Records[i].Hooks, start.Records[i].HookFailures = nil, nil
		}
	}
	d.engine = engine.New(d.machine, start)
	for _, plan := range plans {
		d.engine.Configure(clock.Now(), plan)
	}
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
		d.signal()
		d.answerWaiters()
		if timer.Stop(); wake != clock.Never {
			timer.Reset(wake.Sub(clock.Now()))
		}
		select {
		case <-d.Conn.Ready():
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
	if digest := d.configs.view().digest; online && d.onlineWith != digest {
		d.onlineWith = digest
		h := d.historyNow()
		d.writing.Go(func() { d.saveHistory(h) })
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
