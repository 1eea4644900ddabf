package takeover

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/netup/netup/internal/core/slices"
)

func (s *session) run(program string, args ...string) error {
	_, err := s.output(program, args...)
	return err
}

func (s *session) output(program string, args ...string) (string, error) {
	out, err := exec.CommandContext(s.ctx, program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(exit.Stderr)))
	}
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return string(out), nil
}

func installed(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func systemdRuns() bool { return exists("/run/systemd/system") }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s *session) enabled(unit string) bool {
	return s.run("systemctl", "--quiet", "is-enabled", unit) == nil
}

func (s *session) active(unit string) bool {
	return systemdRuns() && s.run("systemctl", "--quiet", "is-active", unit) == nil
}

// readOptional returns "" for a file that cannot be read.
func readOptional(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// startDaemon runs a program that goes into the background, and lets it outlive the caller. systemd
// ends all processes of a unit with it, such as of a timer that runs the undo, so the program gets a scope of its own.
func (s *session) startDaemon(program string, args ...string) error {
	if _, err := exec.LookPath(program); err != nil {
		return err
	}
	scope := []string{"--scope", "--quiet", "--collect", "--slice=system.slice", "--property=DefaultDependencies=no", "--"}
	if s.run("systemd-run", append(scope, "true")...) == nil {
		program, args = "systemd-run", slices.Concat(scope, []string{program}, args)
	}
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}
