// Package successor prepares NetworkManager, systemd-networkd or ifupdown on the real root for links
// that the initramfs leaves up, so that it renews their leases and never takes an address away.
// It only reads the real root. All that it writes is under /run, and ends with the boot.
package successor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/atomicfile"
)

type manager uint8

const (
	nobody manager = iota
	networkManager
	networkd
	ifupdown
)

// file is one file to write, or a symlink if it has a target.
type file struct {
	path, text, target string
	private            bool
}

// handover collects the files for the managers, and what the admin should know.
type handover struct {
	*System
	files []file
	notes []string
}

func (h *handover) note(l Link, text string) {
	h.notes = append(h.notes, model.Printable(l.Name)+": "+text)
}

// Hand gives each link to the manager that will run it, and tells the console what it cannot pass on.
func (s *System) Hand(links []Link, console io.Writer) error {
	h := s.plan(links)
	for _, note := range h.notes {
		fmt.Fprintln(console, "netup:", note)
	}
	var errs []error
	for _, f := range h.files {
		errs = append(errs, f.write())
	}
	return errors.Join(errs...)
}

func (s *System) plan(links []Link) *handover {
	h := &handover{System: s}
	claimed := s.claimedByIfupdown(links)
	var forIfupdown []Link
	for _, l := range links {
		if !plain(l.Name) {
			h.note(l, "is not handed over, since the managers read such a name as a pattern; rename it with ifname=")
			continue
		}
		to := s.managerOf(claimed[l.Name])
		switch to {
		case networkManager:
			h.toNetworkManager(l)
		case networkd:
			h.toNetworkd(l)
		case ifupdown:
			forIfupdown = append(forIfupdown, l)
		case nobody:
			if l.leased() {
				h.note(l, "nobody will renew its lease; enable netup, NetworkManager, systemd-networkd or ifupdown on the real root")
			}
		}
		// networkd takes every link that one of its files matches, whoever else has it.
		if s.networkd && to != networkd {
			h.spareFromNetworkd(l)
		}
		if s.networkd {
			h.amendNetworkFiles(l)
			h.amendNetdevFiles(l)
		}
	}
	h.toIfupdown(forIfupdown)
	return h
}

func (s *System) managerOf(claimedByIfupdown bool) manager {
	switch {
	case claimedByIfupdown:
		return ifupdown
	case s.networkManager:
		return networkManager
	case s.networkd:
		return networkd
	case s.interfaces != nil:
		return ifupdown
	}
	return nobody
}

// claimedByIfupdown returns the links that the interfaces file keeps from the other managers, with all
// that are stacked with them. NetworkManager stays off a link even for a "manual" stanza.
func (s *System) claimedByIfupdown(links []Link) map[string]bool {
	claimed := map[string]bool{}
	var claim func(Link)
	claim = func(l Link) {
		claimed[l.Name] = true
		for _, other := range links {
			if !claimed[other.Name] && (slices.Contains(l.Lower, other.Name) || slices.Contains(other.Lower, l.Name)) {
				claim(other)
			}
		}
	}
	for _, l := range links {
		if own := s.interfaces[l.Name]; own != nil && (own.Addressed() || !s.networkd) {
			claim(l)
		}
	}
	return claimed
}

// Objects reports whether the interfaces file has a use for a link that its addresses would spoil.
// Unlike the other managers, ifupdown removes nothing that it finds.
func (s *System) Objects(links []Link) bool {
	return slices.ContainsFunc(links, func(l Link) bool {
		own := s.interfaces[l.Name]
		return l.addressed() && (s.enslaves(l.Name) || own != nil && l.Lease4 != nil && own.Asks(model.IPv4) && !own.DHCP4)
	})
}

func (s *System) enslaves(name string) bool {
	for _, l := range s.interfaces {
		if slices.Contains(l.Members, name) {
			return true
		}
	}
	return false
}

func (f file) write() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	if f.target != "" {
		return os.Symlink(f.target, f.path)
	}
	mode := fs.FileMode(0o644)
	if f.private {
		mode = 0o600
	}
	return atomicfile.Write(f.path, []byte(f.text), mode)
}

// plain reports whether a name means itself in every manager's files and in a command.
func plain(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name != "" && name[0] != '-' && strings.Trim(name, allowed) == ""
}
