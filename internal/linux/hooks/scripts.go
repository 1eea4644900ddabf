package hooks

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/internal/core/model"
)

// Dir holds the if-*.d folders on a booted system.
const Dir = "/etc/network"

var folders = [...]string{
	model.PreUp:    "if-pre-up.d",
	model.PostUp:   "if-up.d",
	model.PreDown:  "if-down.d",
	model.PostDown: "if-post-down.d",
}

type listing struct{ run, skipped []string }

// Rescan makes the Runner read the script folders again.
func (r *Runner) Rescan() {
	var found [len(folders)]listing
	if r.dir != "" {
		for phase, folder := range folders {
			found[phase] = list(filepath.Join(r.dir, folder))
		}
	}
	r.scripts.Store(&found)
}

// HasScripts reports whether the last scan found a script to run in that phase.
func (r *Runner) HasScripts(phase model.Phase) bool { return len(r.scripts.Load()[phase].run) > 0 }

// Scripts returns the paths that the last scan found: those that run, in order, and those whose job netup does itself.
func (r *Runner) Scripts(phase model.Phase) (run, skipped []string) {
	l := r.scripts.Load()[phase]
	return l.run, l.skipped
}

// list picks the scripts as run-parts(8) does.
func list(folder string) (l listing) {
	entries, _ := os.ReadDir(folder) // most machines lack some of the folders
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch {
		case strings.ContainsFunc(entry.Name(), notInScriptName) || !executable(path):
		case superseded(entry.Name()):
			l.skipped = append(l.skipped, path)
		default:
			l.run = append(l.run, path)
		}
	}
	return l
}

func notInScriptName(c rune) bool { return !isAlphanumeric(c) && c != '_' && c != '-' }

func isAlphanumeric(c rune) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// superseded reports whether a script would do again what netup does. docs/hooks.md has the same list.
func superseded(name string) bool {
	switch name {
	case "ifenslave", "bonding",
		"vlan", "ip", "mtu",
		"bridge", "bridgevlan", "bridgevlanport",
		"resolvconf", "000resolvconf", "resolved":
		return true
	}
	return false
}
