package takeover

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/netup/netup/config"
	networkdfiles "github.com/netup/netup/config/networkd"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/atomicfile"
	"github.com/netup/netup/internal/linux/dns"
)

const (
	networkdUnit     = "systemd-networkd.service"
	networkdSocket   = "systemd-networkd.socket"
	networkdWaitUnit = "systemd-networkd-wait-online.service"
	// networkdStorageUnit came with systemd 256.
	networkdStorageUnit = "systemd-networkd-persistent-storage.service"
	// netifDir holds networkd's state, from which systemd-resolved and systemd-timesyncd take their servers.
	netifDir = "/run/systemd/netif/"
)

// networkd is that manager, whether netplan writes its files or the admin does.
type networkd struct{ *session }

func (networkd) String() string { return "systemd-networkd" }

func (networkd) installed() bool {
	return exists("/usr/lib/systemd/systemd-networkd") || exists("/lib/systemd/systemd-networkd")
}

func (s networkd) hasRun() bool { return s.active(networkdUnit) }

// hasNetwork reports whether networkd is what brings this machine up. Beside links of ifupdown's, it is left to go on with its own.
func (s networkd) hasNetwork() bool {
	configures := func(source model.Source) bool {
		plan, _ := config.Load(config.Options{Standard: []model.Source{source}, Cmdline: new("")})
		return len(plan.Errors()) > 0 || slices.ContainsFunc(plan.Links, func(l *model.Link) bool { return l.Source == source && l.Name != model.Loopback })
	}
	switch {
	case !s.installed() || ifupdown(s).installed() && configures(model.Interfaces):
		return false
	case systemdRuns():
		return s.hasRun() && configures(model.Networkd)
	}
	return s.enabled(networkdUnit) && configures(model.Networkd) || netplanUsesNetworkd()
}

// netplanUsesNetworkd is for a chroot, where netplan has not written its files.
func netplanUsesNetworkd() bool {
	files, _ := filepath.Glob("/etc/netplan/*.yaml") // the pattern is well formed
	return files != nil && installed("netplan") &&
		!slices.ContainsFunc(files, func(path string) bool { return strings.Contains(readOptional(path), "NetworkManager") })
}

func (s networkd) check(plan *kind.Plan) error {
	// networkd stops altogether, so no link can be left to it.
	if errs := plan.Errors(); errs != nil {
		return errors.New("the configuration has errors:\n" + strings.Join(errs, "\n"))
	}
	for i := range plan.Problems {
		if networkdfiles.LosesRoute(&plan.Problems[i]) {
			return errors.New("a route would be gone after the next boot:\n" + plan.Problems[i].String())
		}
		s.say("%s", plan.Problems[i].String())
	}
	if !systemdRuns() || s.journal.Imported {
		return nil
	}
	needy, _ := s.output("systemctl", "show", "--property=RequiredBy,BoundBy", "--value", networkdUnit, networkdWaitUnit) // it fails only if systemd does
	for _, name := range strings.Fields(needy) {
		if !strings.HasPrefix(name, "systemd-networkd") {
			return fmt.Errorf("%s requires systemd-networkd, and would no longer start; let it want network-online.target instead", name)
		}
	}
	return nil
}

// missingMasks has masks, since netplan's generator would enable the units again at each boot.
func (networkd) missingMasks() (paths []string) {
	if !exists(config.Switch(model.Networkd)) {
		paths = append(paths, config.Switch(model.Networkd))
	}
	for _, name := range []string{networkdUnit, networkdSocket, networkdWaitUnit} {
		if path := "/etc/systemd/system/" + name; !isMask(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func turnNetworkdFilesOn() error {
	path := config.Switch(model.Networkd)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.WriteSynced(path, nil, 0o644))
}

func (s networkd) shutOut() error { return s.mask() }

func (s networkd) letIn() error { return s.unmask() }

// end kills networkd, which would release its leases and remove their addresses if it were asked to stop.
func (s networkd) end(found *inheritance) error {
	// The second talks to networkd as it stops, and would fail after the kill.
	for _, name := range []string{networkdSocket, networkdStorageUnit} {
		_ = s.run("systemctl", "stop", name) // it fails if this systemd has no such unit
	}
	if s.hasRun() {
		if err := s.run("systemctl", "kill", "--signal=KILL", networkdUnit); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(time.Minute); s.hasRun(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("systemd-networkd does not end")
		}
	}
	_ = s.run("systemctl", "reset-failed", "systemd-networkd*") // it fails only if systemd does
	var err error
	for name := range found.records {
		err = errors.Join(err, s.tidyAfterNetworkd(found.records[name]))
	}
	// While a link has such a file, systemd-resolved takes no other settings for it.
	stale, _ := filepath.Glob(netifDir + "links/*") // the patterns are well formed
	leases, _ := filepath.Glob(netifDir + "leases/*")
	for _, path := range append(append(stale, leases...), netifDir+"state") {
		err = errors.Join(err, atomicfile.Remove(path))
	}
	return err
}

// keepAll is a drop-in without which networkd begins by removing the addresses that it finds.
const keepAll = "[Network]\nKeepConfiguration=yes\n"

func (s networkd) handBack() (err error) {
	_, sources := s.load()
	if err := s.stopNetup(world.HandoverAdopt); err != nil {
		return err
	}
	for _, file := range sources.Files() {
		if strings.HasSuffix(file, ".network") {
			dropIn := "/run/systemd/network/" + filepath.Base(file) + ".d/zz-netup-undo.conf"
			// networkd must be able to read these, whatever the umask.
			for _, dir := range []string{filepath.Dir(filepath.Dir(dropIn)), filepath.Dir(dropIn)} {
				if os.Mkdir(dir, 0o755) == nil {
					err = errors.Join(err, os.Chmod(dir, 0o755))
				}
			}
			err = errors.Join(err, atomicfile.Write(dropIn, []byte(keepAll), 0o644))
			// networkd has read its files once it has started.
			defer os.Remove(filepath.Dir(dropIn))
			defer os.Remove(dropIn)
		}
	}
	return errors.Join(err, dns.WithdrawTimeServers(), s.run("systemctl", "start", networkdUnit), forgetThisBoot())
}
