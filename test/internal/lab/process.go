package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A Process is a program that was started on a host.
type Process struct {
	// Started is the moment just before the fork.
	Started time.Time

	host           *Host
	cmd            *exec.Cmd
	stdout, stderr string // files, which unlike pipes outlive the program's children
	done           chan struct{}
	quiet          bool // its output would add nothing to the report of a failure
}

// A Result is what a finished program left.
type Result struct {
	Stdout, Stderr string
	Code           int // -1 after a signal
}

func (r Result) String() string {
	return fmt.Sprintf("exit code %d\n%s%s", r.Code, r.Stdout, r.Stderr)
}

// Start starts one of the host's programs in the background.
func (h *Host) Start(program string, args ...string) *Process {
	h.t.Helper()
	p, err := h.start(nil, program, args...)
	must(h.t, err)
	h.processes = append(h.processes, p)
	return p
}

// Try runs a program to its end.
func (h *Host) Try(program string, args ...string) Result {
	h.t.Helper()
	p := h.Start(program, args...)
	result := p.Wait()
	p.quiet = true
	return result
}

// Run runs a program that must succeed, and returns its standard output.
func (h *Host) Run(program string, args ...string) string {
	h.t.Helper()
	result := h.Try(program, args...)
	if result.Code != 0 {
		h.t.Fatalf("%s: %s %s: %v", h.name, program, strings.Join(args, " "), result)
	}
	return result.Stdout
}

// Sh runs a shell script whose every command must succeed, and returns its
// standard output.
func (h *Host) Sh(script string) string {
	h.t.Helper()
	return h.Run("sh", "-ec", script)
}

func (h *Host) start(env []string, program string, args ...string) (*Process, error) {
	stdout, err := os.CreateTemp(h.dir, "stdout")
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.CreateTemp(h.dir, "stderr")
	if err != nil {
		return nil, err
	}
	defer stderr.Close()

	p := &Process{host: h, stdout: stdout.Name(), stderr: stderr.Name(), done: make(chan struct{})}
	p.cmd = &exec.Cmd{
		Args: append([]string{program}, args...), Env: append(env, h.Env...),
		Stdout: stdout, Stderr: stderr,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL},
	}
	started := make(chan error)
	h.jobs <- func() {
		p.cmd.Path = locate(program)
		p.Started = time.Now()
		started <- p.cmd.Start()
	}
	if err := <-started; err != nil {
		return nil, fmt.Errorf("%s: %w", h.name, err)
	}
	go func() {
		_ = p.cmd.Wait() // Process.Wait reports the exit code.
		close(p.done)
	}()
	return p, nil
}

// locate stands in for exec.LookPath, which would use the real machine's PATH.
func locate(program string) string {
	if filepath.IsAbs(program) {
		return program
	}
	if path, err := exec.LookPath("/usr/sbin/" + program); err == nil {
		return path
	}
	return "/usr/bin/" + program
}

func (p *Process) String() string { return strings.Join(p.cmd.Args, " ") }

// Pid returns the process id, which is the same inside and outside the host.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed when the program has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the program has ended.
func (p *Process) Exited() bool { return closed(p.done) }

// Wait waits for the program to end.
func (p *Process) Wait() Result {
	p.host.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.host.t.Fatalf("%s: %s is still running after %v", p.host.name, p, Patience)
	}
	return Result{p.read(p.stdout), p.read(p.stderr), p.cmd.ProcessState.ExitCode()}
}

// Signal sends a signal to the program, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Stop sends SIGTERM and waits for the program to end.
func (p *Process) Stop() Result {
	p.host.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill sends SIGKILL and waits for the program to end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Output returns the standard output so far, followed by the standard error.
func (p *Process) Output() string { return p.read(p.stdout) + p.read(p.stderr) }

// WaitOutput waits until the program has printed text.
func (p *Process) WaitOutput(text string) {
	p.host.t.Helper()
	Eventually(p.host.t, fmt.Sprintf("%q from %s", text, p), func() bool {
		exited := p.Exited()
		found := strings.Contains(p.Output(), text)
		if exited && !found {
			p.host.t.Fatalf("%s ended without printing %q", p, text)
		}
		return found
	})
}

func (p *Process) read(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		p.host.t.Error(err)
	}
	return string(data)
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func lastLines(text string, n int) string {
	lines := strings.SplitAfter(text, "\n")
	if len(lines) <= n {
		return text
	}
	return fmt.Sprintf("(%d earlier lines)\n%s", len(lines)-n, strings.Join(lines[len(lines)-n:], ""))
}
