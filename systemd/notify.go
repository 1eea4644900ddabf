// Package systemd tells the service manager how netup is doing, and exports leases where
// Afterburn and Ignition look for them.
package systemd

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	// maxStatus keeps a message well within the 4096 bytes that systemd reads.
	maxStatus = 2048
	// statusPause is how long a status waits for a newer one. Each wakes the manager, which then tells all
	// who watch the unit, and a bring-up goes through several in a few milliseconds.
	statusPause = 100 * time.Millisecond
	// closeLimit is how long Close waits for a manager that does not read.
	closeLimit = time.Second
)

// Notifier sends to NOTIFY_SOCKET, if that is set. It is safe for concurrent use, and no method
// but Close blocks. A message that is not yet sent gives way to a later one of its kind.
type Notifier struct {
	path string

	mu    sync.Mutex
	queue []string
	// status is the latest, and queuedStatus the last that has gone into the queue.
	status, queuedStatus string
	// statusDue is set while a timer runs that will queue status.
	statusDue bool
	// idle is closed when the sending goroutine ends, and nil while there is none.
	idle chan struct{}
}

// NewNotifier returns a Notifier for this process.
func NewNotifier() *Notifier { return &Notifier{path: os.Getenv("NOTIFY_SOCKET")} }

// Ready sends READY=1.
func (n *Notifier) Ready() { n.send("READY=1") }

// Watchdog sends WATCHDOG=1.
func (n *Notifier) Watchdog() { n.send("WATCHDOG=1") }

// Status sends STATUS= shortly, as one line, unless the text is the same as last time.
func (n *Notifier) Status(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if text != n.status && !n.statusDue {
		n.statusDue = true
		time.AfterFunc(statusPause, n.sendStatus)
	}
	n.status = text
}

func (n *Notifier) sendStatus() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.statusDue = false
	if n.status != n.queuedStatus {
		n.queuedStatus = n.status
		n.enqueue("STATUS=" + model.Printable(n.status[:min(len(n.status), maxStatus)]))
	}
}

// WatchdogInterval says how often to call Watchdog. It is zero when no watchdog is set.
func (n *Notifier) WatchdogInterval() time.Duration {
	limit, err := strconv.Atoi(os.Getenv("WATCHDOG_USEC"))
	if pid := os.Getenv("WATCHDOG_PID"); err != nil || limit < 0 || pid != "" && pid != strconv.Itoa(os.Getpid()) {
		return 0
	}
	return time.Duration(limit) * time.Microsecond / 2
}

// Close waits, briefly, for what is not yet sent.
func (n *Notifier) Close() {
	n.sendStatus()
	n.mu.Lock()
	idle := n.idle
	n.mu.Unlock()
	if idle == nil {
		return
	}
	select {
	case <-idle:
	case <-time.After(closeLimit):
	}
}

func (n *Notifier) send(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.enqueue(message)
}

func (n *Notifier) enqueue(message string) {
	if n.path == "" {
		return
	}
	kind, _, _ := strings.Cut(message, "=")
	n.queue = slices.DeleteFunc(n.queue, func(old string) bool { return strings.HasPrefix(old, kind) })
	n.queue = append(n.queue, message)
	if n.idle == nil {
		n.idle = make(chan struct{})
		go n.drain()
	}
}

func (n *Notifier) drain() {
	for message := n.next(); message != ""; message = n.next() {
		// Of a failure, the only one to tell would be the manager.
		if conn, err := socket.DialUnix(socket.Datagram, n.path); err == nil {
			_, _ = conn.WriteString(message)
			_ = conn.Close()
		}
	}
}

func (n *Notifier) next() (message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.queue) == 0 {
		close(n.idle)
		n.idle = nil
		return ""
	}
	message, n.queue = n.queue[0], n.queue[1:]
	return message
}
