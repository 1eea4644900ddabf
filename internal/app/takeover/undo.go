package takeover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/control"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/store"
)

// Undo gives the network back to the earlier manager as it is, and tells out each step. Without an earlier Do it does nothing.
func Undo(ctx context.Context, out io.Writer) error {
	s, takenOver, err := open(ctx, out)
	if err != nil {
		return err
	}
	if !takenOver {
		s.say("There is no takeover to undo.")
		return nil
	}
	if !s.from().installed() && s.enabled(unit) && !slices.ContainsFunc(otherManagers, s.enabled) {
		return fmt.Errorf("nothing was changed: %s is no longer installed, so no network manager would be left; "+
			"install it, or enable another, or run \"systemctl disable netup\" to go without one", s.from())
	}
	return s.undo()
}

// undo goes on after a failure, since half a way back is the worst place to stop. Its journal stays until all has worked.
func (s *session) undo() error {
	from := s.from()
	err := from.letIn()
	// Disabling comes before stopping, or all that requires network-online.target would stop too.
	if s.enabled(unit) {
		err = errors.Join(err, s.run("systemctl", "disable", unit, waitUnit))
	}
	err = errors.Join(err, holdUnits(false))
	if systemdRuns() && s.journal.Imported && from.installed() {
		err = errors.Join(err, from.handBack())
	}
	if err != nil {
		return err
	}
	s.store.Delete(journalName)
	if from.installed() {
		s.say("%s is the network manager again.", from)
	} else {
		s.say("%s is not installed, and netup will not start at the next boot.", from)
	}
	return nil
}

// stopNetup leaves the network as it is.
func (s *session) stopNetup(how world.Handover) error {
	if err := (control.Admin{Socket: client.DefaultSocket}).Leave(s.ctx, how); err != nil && !errors.Is(err, client.ErrNoDaemon) {
		return err
	}
	_ = s.run("systemctl", "stop", waitUnit, unit) // fails if they are not installed, and so cannot run
	return nil
}

// forgetThisBoot keeps a later takeover from acting on what netup knew before the other manager had the network.
func forgetThisBoot() (err error) {
	for _, pattern := range []string{"*.json", "links/*.json"} {
		paths, _ := filepath.Glob(filepath.Join(store.RunDir, pattern)) // the patterns are well formed
		for _, path := range paths {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}
