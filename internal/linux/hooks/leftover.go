package hooks

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

// A hook outlives a daemon that is restarted. Its mark lets the next daemon wait for it.

// leftoverPoll is how often that daemon looks, since the hook is not its child.
const leftoverPoll = 20 * time.Millisecond

type mark struct {
	phase model.Phase
	pid   int
	// until is the end of its time limit, which also keeps a reused pid from counting for long.
	until clock.Instant
}

func (r *Runner) markPath(link string) string { return filepath.Join(r.marks, url.PathEscape(link)) }

// mark may fail. The next daemon then only goes on with the link a little early.
func (r *Runner) mark(link string, phase model.Phase, pid int) {
	_ = os.MkdirAll(r.marks, 0o700)
	_ = os.WriteFile(r.markPath(link), fmt.Appendln(nil, int(phase), pid, int64(clock.Now().Add(r.limit))), 0o600)
}

func (r *Runner) unmark(link string) { _ = os.Remove(r.markPath(link)) }

// running returns the link's mark, if its command still runs.
func (r *Runner) running(link string) (m mark, runs bool) {
	text, _ := os.ReadFile(r.markPath(link))
	if _, err := fmt.Sscan(string(text), &m.phase, &m.pid, &m.until); err != nil || m.phase > model.PostDown || clock.Now() >= m.until {
		return m, false
	}
	// Where nothing reaps orphans, one that has ended stays as a zombie.
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", m.pid))
	return m, err == nil && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}

// Leftovers returns the phase of each hook that an earlier daemon has left running, by link.
func (r *Runner) Leftovers() map[string]model.Phase {
	found := map[string]model.Phase{}
	files, _ := os.ReadDir(r.marks)
	for _, file := range files {
		link, _ := url.PathUnescape(file.Name())
		if m, runs := r.running(link); runs {
			found[link] = m.phase
		} else {
			_ = os.Remove(filepath.Join(r.marks, file.Name()))
		}
	}
	return found
}

func (r *Runner) awaitLeftover(ctx context.Context, link string) {
	ticker := time.NewTicker(leftoverPoll)
	defer ticker.Stop()
	for _, runs := r.running(link); runs; _, runs = r.running(link) {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
	r.unmark(link)
}
