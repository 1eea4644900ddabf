package takeover

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/atomicfile"
)

// divertedSuffix is the one that dpkg-divert gives.
const divertedSuffix = ".distrib"

func isMask(path string) bool { return linksTo(path, os.DevNull) }

func linksTo(path, want string) bool {
	target, _ := os.Readlink(path)
	return target == want
}

// mask does not stop the units, which would take the links down.
func (s *session) mask() error {
	for _, path := range s.journal.Masks {
		replace := func() error { return shadow(path, os.DevNull) }
		switch path {
		case standInFile:
			replace = s.installStandIn
		case config.Switch(model.Networkd):
			replace = turnNetworkdFilesOn
		}
		if err := replace(); err != nil {
			return err
		}
	}
	s.say("Nothing starts %s any more.", s.from())
	return s.reloadSystemd()
}

func (s *session) unmask() (err error) {
	for _, path := range s.journal.Masks {
		switch path {
		case standInFile:
			err = errors.Join(err, s.removeStandIn())
		case config.Switch(model.Networkd):
			err = errors.Join(err, atomicfile.Remove(path))
		default:
			err = errors.Join(err, unshadow(path, os.DevNull))
		}
	}
	return errors.Join(err, s.reloadSystemd())
}

func (s *session) reloadSystemd() error {
	if !systemdRuns() {
		return nil
	}
	return s.run("systemctl", "daemon-reload")
}

// shadow puts a symlink in the place of a file, if there is one, and keeps the file beside it.
func shadow(path, target string) error {
	if linksTo(path, target) {
		return nil
	}
	if err := setAside(path); err != nil {
		return err
	}
	return os.Symlink(target, path)
}

// setAside makes room for a new file.
func setAside(path string) error {
	if err := os.Rename(path, path+divertedSuffix); err != nil && !atomicfile.Absent(err) {
		return err
	}
	return os.MkdirAll(filepath.Dir(path), 0o755)
}

func unshadow(path, target string) error {
	switch {
	case exists(path) && !linksTo(path, target):
		return nil
	case exists(path + divertedSuffix):
		return os.Rename(path+divertedSuffix, path)
	}
	return atomicfile.Remove(path)
}

// commandPaths has both spellings: dpkg knows ifupdown's files under /sbin up to Debian 12, and under /usr/sbin after that.
func commandPaths() (paths []string) {
	for _, dir := range []string{"/sbin/", "/usr/sbin/"} {
		for _, name := range []string{"ifup", "ifdown", "ifquery", "ifreload"} {
			paths = append(paths, dir+name)
		}
	}
	return paths
}

// divert puts netup behind ifupdown's names, in a way that an upgrade of ifupdown respects.
func (s *session) divert() error {
	for _, path := range commandPaths() {
		if err := s.tellDpkg("--add", path); err != nil {
			return err
		}
		if err := shadow(path, netupPath); err != nil {
			return err
		}
	}
	s.say("ifup, ifdown, ifquery and ifreload now lead to netup.")
	return nil
}

func (s *session) undivert() (err error) {
	for _, path := range commandPaths() {
		err = errors.Join(err, unshadow(path, netupPath), s.tellDpkg("--remove", path))
	}
	return err
}

func (s *session) tellDpkg(action, path string) error {
	if !installed("dpkg-divert") {
		return nil
	}
	return s.run("dpkg-divert", "--local", "--no-rename", "--divert", path+divertedSuffix, action, path)
}
