package hooks

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

// A hook outlives a daemon that is restarted. Its mark lets the next daemon wait for it.

// leftoverPoll is how often that daemon looks, since the hook is not its child.
const leftoverPoll = 20 * time.Millisecond

// unknownPID is in the mark of a command that is about to start.
const unknownPID = 0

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
	// A daemon that dies halfway through the write must leave the earlier mark, so nothing is truncated.
	if f, err := os.OpenFile(r.markPath(link), os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = fmt.Fprintln(f, int(phase), pid, int64(clock.Now().Add(r.limit)))
		f.Close()
	}
}

func (r *Runner) unmark(link string) { _ = os.Remove(r.markPath(link)) }

// running returns the link's mark, if its command still runs.
func (r *Runner) running(link string) (m mark, runs bool) {
	text, _ := os.ReadFile(r.markPath(link))
	words := append(strings.Fields(string(text)), "", "", "")
	phase, badPhase := strconv.ParseUint(words[0], 10, 8)
	pid, badPID := strconv.Atoi(words[1])
	until, badTime := strconv.ParseInt(words[2], 10, 64)
	m = mark{model.Phase(phase), pid, clock.Instant(until)}
	if cmp.Or(badPhase, badPID, badTime) != nil || m.phase > model.PostDown || clock.Now() >= m.until {
		return m, false
	}
	if m.pid == unknownPID {
		m.pid = leaderSince(m.until.Add(-r.limit), link)
	}
	// Where nothing reaps orphans, one that has ended stays as a zombie.
	stat := processStat(m.pid)
	return m, len(stat) > 0 && stat[stateField] != "Z"
}

// The fields of /proc/PID/stat, counted from the one after the program's name.
const stateField, groupField, startField = 0, 2, 19

// processStat returns nothing for a process that is gone.
func processStat(pid int) []string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
}

// leaderSince finds a link's command whose pid was never noted: it leads a process group, is no older than its mark, and has the link's name in its environment.
func leaderSince(marked clock.Instant, link string) int {
	const tick = 10 * time.Millisecond
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		stat := processStat(pid)
		if len(stat) <= startField || stat[groupField] != entry.Name() {
			continue
		}
		ticks, _ := strconv.ParseInt(stat[startField], 10, 64)
		if clock.Instant(0).Add(time.Duration(ticks+1)*tick) < marked {
			continue
		}
		env, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		for _, variable := range strings.Split(string(env), "\x00") {
			if name, _, _ := strings.Cut(variable, ":"); name == "IFACE="+link { // An alias has a label after the name.
				return pid
			}
		}
	}
	return unknownPID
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
