// Package hooks runs the commands of a stanza and the scripts in if-*.d, as ifupdown does.
package hooks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/access"
)

// killDelay is the time from SIGTERM to SIGKILL.
const killDelay = 2 * time.Second

// Runner is safe for concurrent use.
type Runner struct {
	dir string
	// marks is the folder in which each running command leaves its mark.
	marks   string
	scripts atomic.Pointer[[len(folders)]listing]
	turns   turns
	limit   time.Duration
}

// New returns a Runner for the script folders in dir. With an empty dir it runs no scripts.
// In the folder marks, it notes the commands that run.
func New(dir, marks string) *Runner {
	r := &Runner{dir: dir, marks: marks, turns: turns{longest: longestTurn}, limit: world.HookLimit}
	r.Rescan()
	return r
}

// Run runs a job to its end, or until ctx ends. A job with no hooks waits for the one that an earlier
// daemon has left running. progress is called at the start of each command and as it prints. It may
// be nil, is called from several goroutines in turn, and is not called after Run has returned.
func (r *Runner) Run(ctx context.Context, job world.HookJob, progress func(world.HookProgress)) (failures []world.HookFailure) {
	if len(job.Hooks) == 0 {
		r.awaitLeftover(ctx, job.Link)
		return nil
	}
	defer r.turns.take(ctx, job.Urgent)()
	defer r.unmark(job.Link)
	for _, h := range job.Hooks {
		for _, c := range r.commands(h) {
			if ctx.Err() != nil {
				return failures
			}
			out, started := newOutput(c, progress), func(pid int) { r.mark(job.Link, h.Phase, pid) }
			started(unknownPID) // The daemon may die before it can note the pid.
			env, err := withKeys(append(environment(job.Link, h), c.env...), h.Stanza.Keys)
			if err == nil {
				err = r.execute(ctx, c.argv, env, out, started)
			}
			if err != nil {
				failures = append(failures, world.HookFailure{
					Phase: h.Phase.String(), Command: c.text, Error: model.Printable(err.Error()), Output: out.String(),
					Private: c.private, Place: c.place,
				})
			}
		}
	}
	return failures
}

type command struct {
	text string
	// place is its line in a file, or the path of a script.
	place     string
	private   bool
	argv, env []string
}

// shellCommand hands a private command over in the environment, since every user can read a process's arguments.
func shellCommand(h world.Hook) command {
	c := command{text: model.Printable(h.Command), place: model.Printable(h.Pos.String()), private: h.Stanza.Private, argv: []string{"/bin/sh", "-c", h.Command}}
	if c.private {
		c.argv[2], c.env = `eval "unset NETUP_HOOK; $NETUP_HOOK"`, []string{"NETUP_HOOK=" + h.Command}
	}
	return c
}

func (r *Runner) commands(h world.Hook) (list []command) {
	if h.Command != "" {
		return []command{shellCommand(h)}
	}
	if h.Stanza.NoScripts {
		return nil
	}
	paths, _ := r.Scripts(h.Phase)
	for _, path := range paths {
		// A package that was removed since the last scan is no failure.
		if executable(path) {
			list = append(list, command{text: path, place: path, private: h.Stanza.Private || !access.Public(path), argv: []string{path}})
		}
	}
	return list
}

// execute returns when the command itself ends. What it leaves running lives on, unless it had to be stopped.
func (r *Runner) execute(ctx context.Context, argv, env []string, out *output, started func(pid int)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.limit, fmt.Errorf("stopped at its time limit of %v", r.limit))
	defer cancel()
	p, err := openPipe(out)
	if err != nil {
		return err
	}
	defer p.finish()

	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.Dir = env, "/"
	p.attach(cmd)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = killDelay
	stopped := false
	cmd.Cancel = func() error {
		stopped = true
		return signalGroup(cmd.Process, syscall.SIGTERM)
	}
	if err = cmd.Start(); err != nil {
		return err
	}
	started(cmd.Process.Pid)
	if err = cmd.Wait(); stopped {
		_ = signalGroup(cmd.Process, syscall.SIGKILL) // for those that ignored SIGTERM, if any
		return context.Cause(ctx)
	}
	return err
}

func signalGroup(leader *os.Process, signal syscall.Signal) error {
	err := syscall.Kill(-leader.Pid, signal)
	if errors.Is(err, syscall.ESRCH) {
		return os.ErrProcessDone
	}
	return err
}
