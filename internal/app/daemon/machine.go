package daemon

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/dns"
	"github.com/netup/netup/internal/linux/hooks"
	"github.com/netup/netup/internal/linux/packet"
	"github.com/netup/netup/internal/linux/rtnl"
	"github.com/netup/netup/internal/linux/store"
	"github.com/netup/netup/internal/linux/udev"
	"github.com/netup/netup/systemd"
)

// machine is the real world.World. Whatever can block runs off the loop, and reports back to it.
type machine struct {
	*rtnl.Conn
	*packet.Sockets
	*udev.Monitor
	*hooks.Runner

	daemon       *daemon
	store        *store.Store
	dns          *dns.Publisher
	publications chan world.Publication
	jobs         sync.WaitGroup
}

const hookLinger = 2 * time.Second

func (m *machine) closeMachine() {
	m.dns.Close()
	m.store.Close()
	m.Monitor.Close()
	m.Sockets.Close()
	m.Conn.Close()
}

func (m *machine) Save(r world.Record) { m.store.Save(r) }

func (m *machine) RunHooks(job world.HookJob) {
	d := m.daemon
	m.jobs.Go(func() {
		// The record comes first, so that no hook runs twice if the daemon dies.
		m.store.Flush()
		// A hook outlives the daemon: to kill it halfway could leave anything behind.
		failures := m.Run(context.Background(), job, func(p world.HookProgress) {
			d.post(func() { d.engine.HookOutput(job.ID, p) })
		})
		d.post(func() { d.engine.HooksDone(clock.Now(), job.ID, failures) })
	})
}

// finishHooks gives the hooks that are on record, but may still wait for their turn, time to start.
func (m *machine) finishHooks() {
	done := make(chan struct{})
	go func() {
		m.jobs.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(hookLinger):
	}
}

func (m *machine) Publish(p world.Publication) {
	select {
	case <-m.publications: // one that has not been started is out of date
	default:
	}
	m.publications <- p
}

func (m *machine) publisher() {
	d := m.daemon
	for {
		select {
		case p := <-m.publications:
			err := errors.Join(m.dns.Publish(p.DNS), m.dns.SetHostname(p.Hostname, p.ForceHostname),
				m.dns.SetTimeServers(p.TimeServers), systemd.ExportLeases(p.Leases))
			// Whoever is told "online" may stop this daemon at once, and the next needs the leases.
			m.store.Flush()
			servers := newNameServers(m.dns.Servers(p.DNS), p.DNS)
			d.post(func() {
				d.engine.Published(clock.Now(), p.Seq, err)
				d.checkDNS(d.dnsCheck.online, servers)
			})
		case <-d.ctx.Done():
			return
		}
	}
}

func (m *machine) Report(ev client.Event) {
	text := ev.Text
	if ev.Link != "" {
		text = ev.Link + ": " + text
	}
	m.daemon.log.print(ev.Level, text)
	for watcher := range m.daemon.watchers {
		select {
		case watcher <- ev:
		default:
			delete(m.daemon.watchers, watcher)
			close(watcher)
		}
	}
}

func (d *daemon) openMachine() (*machine, error) {
	conn, err := rtnl.Open()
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
		daemon: d, Conn: conn, Sockets: packet.Open(), Monitor: monitor, Runner: hooks.New(scripts, filepath.Join(store.RunDir, "hooks")),
		store: store.Open(store.RunDir, store.LibDir), dns: dns.New(d.options.Config.Initramfs),
		publications: make(chan world.Publication, 1),
	}
	go m.publisher()
	return m, nil
}
