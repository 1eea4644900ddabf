package daemon

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
)

const (
	// logBacklog is how many bytes may wait for a slow console before lines are dropped.
	logBacklog = 4 << 20
	// logLinger is how long a stopping daemon waits for that console.
	logLinger = time.Second
)

var priorities = map[client.Level]string{client.LevelError: "<3>", client.LevelWarning: "<4>", client.LevelInfo: "<6>"}

// logger never blocks its caller: the log may be a serial console, or a pipe that nobody reads.
type logger struct {
	out     io.Writer
	journal bool

	mu      sync.Mutex
	pending []byte
	dropped int
	// idle is nil while no goroutine writes, and is closed when the one that does has finished.
	idle chan struct{}
}

func newLogger(out io.Writer) *logger { return &logger{out: out, journal: isJournal(out)} }

func isJournal(out io.Writer) bool {
	f, ok := out.(*os.File)
	var st unix.Stat_t
	return ok && unix.Fstat(int(f.Fd()), &st) == nil && os.Getenv("JOURNAL_STREAM") == fmt.Sprintf("%d:%d", st.Dev, st.Ino)
}

func (l *logger) print(level client.Level, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) > logBacklog {
		l.dropped++
		return
	}
	l.add(level, text)
	if l.idle == nil {
		l.idle = make(chan struct{})
		go l.write()
	}
}

func (l *logger) add(level client.Level, text string) {
	if l.journal {
		l.pending = append(l.pending, priorities[level]...)
	}
	l.pending = append(append(l.pending, model.Printable(text)...), '\n')
}

func (l *logger) write() {
	for lines := l.take(); lines != nil; lines = l.take() {
		_, _ = l.out.Write(lines) // there is nowhere else to say that the log is broken
	}
}

func (l *logger) take() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dropped > 0 {
		l.add(client.LevelWarning, fmt.Sprintf("the log was too slow: %d lines are lost", l.dropped))
	}
	lines := l.pending
	if l.pending, l.dropped = nil, 0; lines == nil {
		close(l.idle)
		l.idle = nil
	}
	return lines
}

func (l *logger) close() {
	l.mu.Lock()
	idle := l.idle
	l.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(logLinger):
		}
	}
}
