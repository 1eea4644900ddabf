package dns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/netup/netup/internal/core/list"
)

const searchPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// find returns the path of a program, or "".
func (s *system) find(program string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		if path, err := exec.LookPath(s.path(filepath.Join(dir, program))); err == nil {
			return path
		}
	}
	return ""
}

func (s *system) exists(absolute string) bool {
	_, err := os.Stat(s.path(absolute))
	return err == nil
}

func (s *system) run(input, program string, args ...string) error {
	path := s.find(program)
	if path == "" {
		return fmt.Errorf("%s is not installed", program)
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Stdin = []string{"PATH=" + searchPath}, strings.NewReader(input)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 100 * time.Millisecond // resolvconf may restart a daemon, which keeps the pipe
	_, err := cmd.Output()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%s did not end within %v", program, s.limit)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return fmt.Errorf("%s: %.200s", program, strings.TrimSpace(string(exit.Stderr)))
	}
	return fmt.Errorf("%s: %w", program, err)
}

// reconcile brings another program from what it was told to what is wanted, and returns what it
// has been told then. It adds before it withdraws, so that there is no moment without servers. It
// stops at the first failure, since each further call could take the whole time limit.
func reconcile[K cmp.Ordered](told, want map[K]string, set, withdraw func(key K) error) (map[K]string, error) {
	if maps.Equal(told, want) {
		return told, nil
	}
	now := map[K]string{}
	maps.Copy(now, told)
	for _, key := range list.Keys(want) {
		if told[key] == want[key] {
			continue
		}
		now[key] = "" // a call that fails may have done half
		if err := set(key); err != nil {
			return now, err
		}
		now[key] = want[key]
	}
	for key := range told {
		if _, wanted := want[key]; wanted {
			continue
		}
		if err := withdraw(key); err != nil {
			return now, err
		}
		delete(now, key)
	}
	return now, nil
}
