package takeover

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/atomicfile"
	"github.com/netup/netup/internal/linux/store"
)

const (
	networkingUnit = "networking.service"
	standInFile    = "/etc/systemd/system/" + networkingUnit
	// dropInFile ties the stand-in to netup.service.
	dropInFile = "/etc/systemd/system/" + unit + ".d/networking.conf"
	// stoppedFile is how the stand-in tells a restart from a start.
	stoppedFile = store.RunDir + "/networking-stopped"
)

// standIn takes the place of ifupdown's networking.service, for the units and playbooks that name that.
//
//go:embed networking.service
var standIn string

func isStandIn() bool {
	header, _, _ := strings.Cut(standIn, "\n")
	return strings.HasPrefix(readOptional(standInFile), header)
}

// installStandIn also replaces the mask or the stand-in of an earlier release.
func (s *session) installStandIn() error {
	if !isStandIn() && !isMask(standInFile) {
		if err := setAside(standInFile); err != nil {
			return err
		}
	}
	// An inactive stand-in would take its first restart for a start.
	dropIn := "# Written by \"netup takeover\".\n[Unit]\nWants=" + networkingUnit + "\n"
	for _, earlier := range s.unitsBeforeNetworking() {
		dropIn += "After=" + earlier + "\n"
	}
	if err := os.MkdirAll(filepath.Dir(dropInFile), 0o755); err != nil {
		return err
	}
	return errors.Join(atomicfile.WriteSynced(standInFile, []byte(standIn), 0o644), atomicfile.WriteSynced(dropInFile, []byte(dropIn), 0o644))
}

// unitsBeforeNetworking lists the services, such as a firewall, that expect to run before the links come up.
func (s *session) unitsBeforeNetworking() []string {
	if !systemdRuns() {
		return nil
	}
	list, _ := s.output("systemctl", "show", "--property=After", "--value", networkingUnit) // it fails only if systemd does
	return slices.DeleteFunc(slices.Sorted(strings.FieldsSeq(list)), func(name string) bool {
		return !strings.HasSuffix(name, ".service") || name == unit || name == waitUnit
	})
}

func (s *session) removeStandIn() error {
	err := errors.Join(atomicfile.Remove(dropInFile), atomicfile.Remove(stoppedFile))
	_ = os.Remove(filepath.Dir(dropInFile)) // it stays if the admin has a file there
	if isStandIn() {
		err = errors.Join(err, os.Remove(standInFile))
	}
	err = errors.Join(err, unshadow(standInFile, os.DevNull))
	// "systemctl enable networking" has left links to the stand-in.
	links, _ := filepath.Glob("/etc/systemd/system/*.wants/" + networkingUnit) // the pattern is well formed
	links = slices.DeleteFunc(links, func(link string) bool { return exists(standInFile) || !linksTo(link, standInFile) })
	for _, link := range links {
		err = errors.Join(err, os.Remove(link))
	}
	if len(links) > 0 && (ifupdown{s}).installed() {
		err = errors.Join(err, s.run("systemctl", "enable", networkingUnit))
	}
	return err
}
