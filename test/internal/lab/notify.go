package lab

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Daemon is a program that reports to a NOTIFY_SOCKET, as under systemd.
type Daemon struct {
	*Process

	ready    chan struct{} // closed at READY=1
	readyAt  time.Time
	probed   chan struct{} // closed once probeErr is set
	probeErr error

	mu    sync.Mutex
	lines []string
}

// StartNetup starts netup run. The test fails if it panics or has a data race.
func (m *Machine) StartNetup(args ...string) *Daemon {
	m.t.Helper()
	d := m.StartDaemon("netup", append([]string{"run"}, args...)...)
	m.t.Cleanup(func() {
		out := "\n" + d.Output()
		for _, sign := range []string{"\npanic: ", "\nfatal error: ", "\nWARNING: DATA RACE"} {
			if _, rest, found := strings.Cut(out, sign); found {
				m.t.Errorf("netup crashed:%s%.4000s", sign, rest)
			}
		}
		if m.t.Failed() && !d.Exited() {
			m.t.Logf("netup status: %v", m.Netup("status"))
		}
	})
	return d
}

// StartDaemon starts any program with a NOTIFY_SOCKET.
func (m *Machine) StartDaemon(program string, args ...string) *Daemon {
	m.t.Helper()
	address := &net.UnixAddr{Net: "unixgram", Name: fmt.Sprintf("/dev/notify%d", serial.Add(1))}
	var conn *net.UnixConn
	must(m.t, m.Do(func() (err error) {
		conn, err = net.ListenUnixgram(address.Net, address)
		return err
	}))
	d := &Daemon{ready: make(chan struct{}), probed: make(chan struct{})}
	var listening sync.WaitGroup
	probe := m.Probe
	listening.Go(func() { d.listen(conn, probe) })
	m.t.Cleanup(func() {
		conn.Close()
		listening.Wait()
	})

	var err error
	d.Process, err = m.start([]string{"NOTIFY_SOCKET=" + address.Name}, program, args...)
	must(m.t, err)
	m.processes = append(m.processes, d.Process)
	return d
}

func (d *Daemon) listen(conn *net.UnixConn, probe func() error) {
	buf := make([]byte, 64<<10)
	for {
		size, err := conn.Read(buf)
		if err != nil {
			return
		}
		lines := strings.Split(strings.TrimSuffix(string(buf[:size]), "\n"), "\n")
		d.mu.Lock()
		d.lines = append(d.lines, lines...)
		d.mu.Unlock()
		if slices.Contains(lines, "READY=1") && !d.Ready() {
			d.readyAt = time.Now()
			close(d.ready)
			d.probeErr = probe()
			close(d.probed)
		}
	}
}

// Ready reports whether the daemon has sent READY=1.
func (d *Daemon) Ready() bool { return closed(d.ready) }

// Notifications returns every line sent so far, such as "STATUS=...".
func (d *Daemon) Notifications() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.lines)
}

// WaitReady waits for READY=1. It returns when that came, and what the
// machine's Probe found then.
func (d *Daemon) WaitReady(limit time.Duration) (time.Time, error) {
	t := d.host.t
	t.Helper()
	select {
	case <-d.ready:
	case <-d.done:
		Within(t, time.Second, "READY=1 from a daemon that has ended", d.Ready)
	case <-time.After(limit):
		t.Fatalf("no READY=1 after %v", limit)
	}
	<-d.probed
	return d.readyAt, d.probeErr
}

// WaitOnline waits for READY=1, fails the test if the machine's Probe failed
// then, and returns when the signal came.
func (d *Daemon) WaitOnline() time.Time {
	d.host.t.Helper()
	at, err := d.WaitReady(Patience)
	if err != nil {
		d.host.t.Fatalf("READY=1 was false: %v", err)
	}
	return at
}

// StaysOffline fails the test if READY=1 comes before period is over.
func (d *Daemon) StaysOffline(period time.Duration) {
	d.host.t.Helper()
	select {
	case <-d.ready:
		d.host.t.Fatal("READY=1 came while the machine was offline")
	case <-d.done:
		d.host.t.Fatalf("%s has ended", d)
	case <-time.After(period):
	}
}
