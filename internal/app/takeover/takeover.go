// Package takeover switches a running machine from ifupdown or systemd-networkd to netup, and back,
// without touching its addresses. docs/server.md has the steps.
package takeover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/atomicfile"
	"github.com/netup/netup/internal/linux/store"
)

const (
	// journalName is the journal's name in the store.
	journalName = "takeover"
	netupPath   = "/usr/sbin/netup"
	unit        = "netup.service"
	waitUnit    = "netup-wait-online.service"
	// notYetFile keeps netup's units from starting, as any unit that wants network-online.target would have them do.
	notYetFile = store.RunDir + "/next-boot"
)

// otherManagers can bring a machine up in the place of ifupdown. packaging/scripts/preremove has the same list.
var otherManagers = []string{"NetworkManager.service", networkdUnit}

// journal is stored before the first change, so that Undo can follow a takeover that was cut short.
type journal struct {
	// Networkd is set when the machine came from systemd-networkd, and not from ifupdown.
	Networkd bool `json:"networkd,omitempty"`
	// Masks are the files that the takeover puts in the place of that manager's. The admin's own masks are not among them.
	Masks []string `json:"masks,omitempty"`
	// Imported is set once netup's records are newer than what that manager left.
	Imported bool `json:"imported,omitempty"`
}

// manager is the program that had the network before netup.
type manager interface {
	fmt.Stringer
	installed() bool
	// hasRun reports whether it has, or may have, brought links up in this boot.
	hasRun() bool
	// check and survey only read. They fail where the switch would lose something.
	check(plan *kind.Plan) error
	survey(in *inheritance, plan *kind.Plan, devices map[string]net.Interface, live bool) error
	missingMasks() []string
	// shutOut keeps it from starting again, and letIn undoes that. Neither stops or starts it.
	shutOut() error
	letIn() error
	// end stops what it has running, and leaves the network as it is.
	end(in *inheritance) error
	// handBack stops netup, and starts the manager on the network as it is.
	handBack() error
}

type session struct {
	ctx     context.Context
	out     io.Writer
	store   *store.Store
	journal journal
}

func (s *session) from() manager {
	if s.journal.Networkd {
		return networkd{s}
	}
	return ifupdown{s}
}

// load reads the configuration that netup runs after the switch.
func (s *session) load() (*kind.Plan, *config.Sources) {
	if s.journal.Networkd {
		return config.Load(config.Options{Standard: []model.Source{model.Interfaces, model.Networkd}})
	}
	return config.Load(config.Options{})
}

func open(ctx context.Context, out io.Writer) (s *session, takenOver bool, err error) {
	if os.Geteuid() != 0 {
		return nil, false, errors.New("only root may switch the network manager")
	}
	s = &session{ctx: ctx, out: out, store: store.Open(store.RunDir, store.LibDir)}
	takenOver = s.store.Get(journalName, &s.journal)
	// After a takeover at the next boot, that boot has come if the other manager has not run in it.
	if takenOver && systemdRuns() && (s.daemonRuns() || !s.from().hasRun()) {
		s.journal.Imported = true
	}
	return s, takenOver, nil
}

// Do makes netup the machine's network manager, and tells out each step. With nextBoot, or where
// systemd is not running, it leaves the running network to the other manager. It is safe to repeat.
func Do(ctx context.Context, out io.Writer, nextBoot bool) error {
	s, again, err := open(ctx, out)
	if err != nil {
		return err
	}
	if !again {
		s.journal.Networkd = networkd{s}.hasNetwork()
	}
	plan, _ := s.load()
	if err := s.check(plan); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	live := systemdRuns() && !nextBoot
	var found inheritance
	if !s.journal.Imported {
		if found, err = s.survey(plan, live); err != nil {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	if !again {
		s.journal.Masks = s.from().missingMasks()
	}
	if err := s.store.Put(journalName, s.journal, true); err != nil {
		s.store.Delete(journalName)
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if err = s.switchOver(found, live); err != nil && !again {
		s.say("Going back to %s.", s.from())
		return errors.Join(err, s.undo())
	}
	return err
}

func (s *session) check(plan *kind.Plan) error {
	if len(plan.Blockers(nil)) > 0 {
		return errors.New("the configuration has errors:\n" + strings.Join(plan.Errors(), "\n"))
	}
	if _, err := os.Stat(netupPath); err != nil {
		return fmt.Errorf("netup is not installed: %w", err)
	}
	if !installed("systemctl") || !systemdRuns() && exists(ifstateFile) {
		return errors.New("this machine does not run systemd, so nothing would start netup at boot")
	}
	return s.from().check(plan)
}

func (s *session) switchOver(found inheritance, live bool) error {
	if err := holdUnits(!live && !s.journal.Imported && systemdRuns()); err != nil {
		return err
	}
	// Enabling comes first: from here on, a power cut leaves a machine that has a network manager.
	if err := s.run("systemctl", "enable", unit, waitUnit); err != nil {
		return err
	}
	if err := s.from().shutOut(); err != nil {
		return err
	}
	if !s.journal.Imported {
		if err := s.adopt(found, live); err != nil {
			return err
		}
	}
	if !live && (!s.journal.Imported || !s.daemonRuns()) {
		s.say("netup takes over at the next boot.")
		return nil
	}
	if err := s.run("systemctl", "start", unit); err != nil {
		return err
	}
	if !s.daemonRuns() {
		return errors.New("netup did not start; see \"journalctl -u netup\"")
	}
	// Without blocking, since the machine may be offline.
	if err := s.run("systemctl", "start", "--no-block", waitUnit); err != nil {
		return err
	}
	s.say("netup now runs the network. See \"netup status\"; \"netup takeover --undo\" goes back.")
	return nil
}

// holdUnits keeps netup's units from starting for the rest of this boot, or lets them again.
func holdUnits(hold bool) error {
	if hold {
		return atomicfile.Write(notYetFile, nil, 0o644)
	}
	return atomicfile.Remove(notYetFile)
}

// adopt stores what the other manager knew, and only then ends it.
func (s *session) adopt(found inheritance, live bool) error {
	for _, r := range found.records {
		if live {
			s.store.Save(*r)
		} else if lasting := r.Lasting(); !lasting.Empty() {
			s.store.Save(lasting)
		}
	}
	if s.store.Close(); len(s.store.Problems()) > 0 {
		return errors.New(strings.Join(s.store.Problems(), "\n"))
	}
	if !live {
		return nil
	}
	for _, note := range found.notes {
		s.say("%s", note)
	}
	s.journal.Imported = true
	if err := s.from().end(&found); err != nil {
		return err
	}
	return s.store.Put(journalName, s.journal, true)
}

func (s *session) daemonRuns() bool {
	_, err := client.Client{}.Status(s.ctx)
	return err == nil
}

func (s *session) say(format string, args ...any) {
	fmt.Fprintln(s.out, model.Printable(fmt.Sprintf(format, args...)))
}
