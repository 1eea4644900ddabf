package successor

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// System is what the real root will run.
type System struct {
	networkManager, networkd bool
	// otherManager is set when one is enabled that gets no hand-over, such as ifupdown2.
	otherManager bool
	// networkFiles are networkd's.
	networkFiles []networkFile
	// netdevFiles are the names of its .netdev files, by the link that each makes.
	netdevFiles map[string][]string
	// interfaces are the links that ifupdown will bring up. It is nil if ifupdown will not run.
	interfaces map[string]*model.Link
	// These are the paths of programs, or empty.
	dhclient, dhcpcd, resolvconf, ip, nmGenerator string
	// dhclientConf is the admin's configuration of dhclient.
	dhclientConf string
}

// Survey reads the system that is mounted on root.
func Survey(root string) (*System, error) {
	s, done := &System{}, make(chan error)
	go func() {
		// Absolute symlinks and "source" lines lead to the right files only under a chroot.
		// The thread is never unlocked, so it ends with the goroutine.
		runtime.LockOSThread()
		err := os.NewSyscallError("unshare", unix.Unshare(unix.CLONE_FS))
		if err == nil {
			err = os.NewSyscallError("chroot", unix.Chroot(root))
		}
		if err == nil {
			s.read()
		}
		done <- err
	}()
	return s, <-done
}

func (s *System) read() {
	root := os.DirFS("/")
	s.networkManager = Enabled(root, "NetworkManager.service")
	s.nmGenerator = programIn("nm-initrd-generator", "/usr/libexec/", "/usr/lib/NetworkManager/", "/usr/lib/")
	// netplan enables networkd anew at each boot.
	netplan, _ := filepath.Glob("/etc/netplan/*.yaml")
	if s.networkd = Enabled(root, "systemd-networkd.service") || len(netplan) > 0; s.networkd {
		s.networkFiles, s.netdevFiles = readNetworkFiles(root), readNetdevFiles(root)
	}
	s.otherManager = slices.ContainsFunc([]string{"dhcpcd", "wicked", "connman"}, func(name string) bool { return Enabled(root, name+".service") })
	// ifupdown2 and ifupdown-ng have a networking.service too, but other commands.
	if !installed(root, "ifupdown-pre.service") {
		s.otherManager = s.otherManager || Enabled(root, "networking.service")
		return
	}
	// udev starts ifup@.service whether or not networking.service is enabled.
	auto, hotplug := Enabled(root, "networking.service"), !masked(root, "ifup@.service")
	s.interfaces = map[string]*model.Link{}
	plan, _ := config.Load(config.Options{Cmdline: new("")})
	for _, l := range plan.Links {
		if (auto && l.Start != model.OnRequest || hotplug && l.Start == model.Hotplug) && len(l.Ifupdown.Stanzas) > 0 {
			s.interfaces[l.Name] = l
		}
	}
	if !auto && len(s.interfaces) == 0 {
		s.interfaces = nil
	}
	s.dhclient, s.dhcpcd, s.resolvconf, s.ip = program("dhclient"), program("dhcpcd"), program("resolvconf"), program("ip")
	conf, _ := os.ReadFile("/etc/dhcp/dhclient.conf") // dhclient needs none.
	s.dhclientConf = string(conf)
}

// ConfiguresNothing reports whether no manager will bring up any link but the loopback.
func (s *System) ConfiguresNothing() bool {
	for name := range s.interfaces {
		if name != model.Loopback {
			return false
		}
	}
	return !s.networkManager && !s.networkd && !s.otherManager
}

func program(name string) string {
	return programIn(name, "/usr/sbin/", "/sbin/", "/usr/bin/", "/bin/")
}

func programIn(name string, dirs ...string) string {
	for _, dir := range dirs {
		if path, err := exec.LookPath(dir + name); err == nil {
			return path
		}
	}
	return ""
}

func installed(root fs.FS, unit string) bool {
	return slices.ContainsFunc([]string{"etc", "usr/lib", "lib", "usr/local/lib"}, func(dir string) bool {
		_, err := fs.Lstat(root, dir+"/systemd/system/"+unit)
		return err == nil
	})
}

func masked(root fs.FS, unit string) bool {
	target, _ := fs.ReadLink(root, "etc/systemd/system/"+unit)
	return target == os.DevNull
}

// Enabled reports whether the system in root will start a unit.
func Enabled(root fs.FS, unit string) bool {
	if masked(root, unit) || !installed(root, unit) {
		return false
	}
	for _, dir := range []string{"etc", "usr/lib"} {
		targets, _ := fs.Glob(root, dir+"/systemd/system/*.target.*")
		for _, target := range targets {
			// The link is absolute, and so may lead nowhere from here.
			if _, err := fs.Lstat(root, target+"/"+unit); err == nil {
				return true
			}
		}
	}
	// Ignition enables units by a preset, which systemd applies on the first boot.
	preset, _ := fs.ReadFile(root, "etc/systemd/system-preset/20-ignition.preset")
	id, _ := fs.ReadFile(root, "etc/machine-id")
	firstBoot := id == nil || strings.HasPrefix(string(id), "uninitialized")
	return firstBoot && slices.Contains(strings.Split(string(preset), "\n"), "enable "+unit)
}
