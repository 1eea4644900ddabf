// Package rehearse runs the real daemon against a made-up network, in namespaces that end with it.
//
// Run is the part outside. It starts this program again as the first process of new namespaces,
// where Stage builds the network and starts the daemon. When that process ends, the kernel ends
// the rest.
package rehearse

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/daemon"
	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// StageCommand is the command that must call Stage.
	StageCommand = "rehearse-stage"
	// SourcesVariable names, for the daemon inside, the file that holds the config.Sources.
	SourcesVariable = "NETUP_REHEARSAL"

	self = "/proc/self/exe"
)

// ErrFailed says that the rehearsal did not succeed, and has already said why.
var ErrFailed = errors.New("the rehearsal failed")

// script is what the stage is told.
type script struct {
	// Sources is nil for the built-in example.
	Sources *config.Sources
	// Names are those of this machine's NICs, for stand-ins that only a pattern describes.
	Names []string
	// Warnings are repeated at the end, where they cannot be missed.
	Warnings []string
	Limit    time.Duration
}

// Run rehearses a configuration, or with nil options the built-in example, for at most limit.
func Run(options *config.Options, limit time.Duration) error {
	s := script{Limit: limit}
	if options != nil {
		if err := s.load(*options); err != nil {
			return err
		}
	}
	cmd, lifeline, err := startStage(true)
	if err != nil && os.Geteuid() == 0 {
		cmd, lifeline, err = startStage(false)
	}
	if err != nil {
		return forbidden(err)
	}
	defer lifeline.Close()
	_ = json.NewEncoder(lifeline).Encode(s) // it fails only if the stage has ended, which Wait tells
	if err = cmd.Wait(); cmd.ProcessState.ExitCode() == 1 {
		return ErrFailed
	}
	return err
}

func (s *script) load(options config.Options) error {
	plan, sources := config.Load(options)
	for _, p := range plan.Problems {
		fmt.Fprintln(os.Stderr, p)
	}
	if len(plan.Blockers(nil)) > 0 {
		return errors.New("the configuration has errors, so there is nothing to rehearse")
	}
	links, err := nics.Read()
	if err != nil {
		return err
	}
	s.Sources, s.Names, s.Warnings = sources, nics.Names(links), missingNICs(plan.Config, links)
	for _, warning := range s.Warnings {
		fmt.Fprint(os.Stderr, render.Paragraph(warning))
	}
	return checkStrays(plan)
}

// startedLinks returns those that the daemon will bring up. The others need no stand-in, and no feature of the kernel.
func startedLinks(plan *kind.Plan) []*model.Link {
	started, _ := daemon.Forecast(plan)
	return slices.DeleteFunc(slices.Clone(plan.Links), func(l *model.Link) bool { return !started[l.Name] || l.Broken })
}

// startStage returns the stage's standard input too. The stage ends when that closes, however this process ends.
func startStage(userNamespace bool) (*exec.Cmd, io.WriteCloser, error) {
	attr := &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWPID,
	}
	if userNamespace {
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	// The environment is empty, so that nothing inside finds the caller's NOTIFY_SOCKET.
	cmd := &exec.Cmd{Path: self, Args: []string{"netup", StageCommand}, Env: []string{}, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: attr}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return cmd, lifeline, cmd.Start()
}

func forbidden(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Errorf(`this system does not allow the namespaces that a rehearsal needs (%w).
Run it as root: sudo netup rehearse. For other users, these settings must be:
  user.max_user_namespaces above 0
  kernel.unprivileged_userns_clone=1 (Debian)
  kernel.apparmor_restrict_unprivileged_userns=0 (Ubuntu)
A container needs --privileged. 'netup check' needs none of this`, err)
}
