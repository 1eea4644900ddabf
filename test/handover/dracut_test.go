package handover_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// startUnderDracut is dracut's cmdline hook, with systemd's part played by the test. It reports whether the hook started the network.
func (b *boot) startUnderDracut(cmdline string) bool {
	b.t.Helper()
	b.SetCmdline(cmdline)
	b.WriteScript("/run/bin/systemctl", `echo "$*" >>/run/asked`)
	b.Sh("PATH=/run/bin:$PATH netup initramfs start")
	if !strings.Contains(b.ReadFile("/run/asked"), "start netup-initrd-online.service") {
		return false
	}
	b.Start("env", "NETUP_INITRAMFS=1", "netup", "run")
	b.Run("netup", "wait", "--configured")
	return true
}

// rootIsHeld runs dracut's queue until netup has no more links to announce.
func (b *boot) rootIsHeld(root, netroot string) bool {
	b.t.Helper()
	for strings.HasPrefix(b.Run("env", "root="+root, "netroot="+netroot, "netup", "initramfs", "step"), "link ") {
		continue
	}
	return b.Exists("/run/netup/initramfs/hold")
}

// After dracut's own module, the arguments configure a real root that has no profile for the link.
func TestArgumentsHoldForNetworkManager(t *testing.T) {
	const ownProfile = "[connection]\nid=own\ntype=ethernet\ninterface-name=eth0\n[ipv4]\nmethod=manual\naddress1=192.0.2.77/24\n"
	for name, c := range map[string]struct{ profile, address string }{
		"no profile":           {"", "192.0.2.9/24"},
		"a profile of its own": {ownProfile, "192.0.2.77/24"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBoot(t)
			b.enable(networkManager.unit)
			if c.profile != "" {
				b.WriteFile("/etc/NetworkManager/system-connections/own.nmconnection", c.profile)
				b.Sh("chmod 600 /etc/NetworkManager/system-connections/*")
			}
			b.WriteFile("/etc/cmdline.d/iscsi.conf", "rd.iscsi.password=secret\n")
			b.startUnderDracut("rd.neednet=1 " + staticIP)
			b.Run("netup", "wait")
			if said := b.switchRoot(); said != "undo\n" {
				t.Fatalf("netup says %q", said)
			}

			unit := b.ReadFile("/run/systemd/system/NetworkManager.service.wants/netup-arguments.service")
			_, command, _ := strings.Cut(unit, "ExecStart=")
			if command == "" || strings.Contains(unit, "secret") {
				t.Fatalf("the unit is:\n%s", unit)
			}
			b.Sh(command)
			networkManager.start(b)
			lab.Eventually(t, c.address+" alone", func() bool { return b.HasAddress("eth0", c.address) && len(b.Addresses("eth0")) == 1 })
		})
	}
}

// People give dropbear another address than the server has.
func TestArgumentsEndWithInitramfsTools(t *testing.T) {
	b := newBoot(t)
	b.enable(networkManager.unit)
	b.initramfs(staticIP, "eth0")
	if b.switchRoot(); b.Exists("/run/systemd/system/netup-arguments.service") {
		t.Error("NetworkManager gets the arguments")
	}
}

func TestAnSSHServerStartsTheNetwork(t *testing.T) {
	for cmdline, want := range map[string]bool{"quiet": true, "ip=off": false} {
		t.Run(cmdline, func(t *testing.T) {
			b := newBoot(t)
			b.WriteFile("/usr/lib/netup/listener", "")
			if started := b.startUnderDracut(cmdline); started != want || b.Exists("/run/netup/initramfs/hold") {
				t.Errorf("started: %v, or the root is held", started)
			}
		})
	}
}

// An adapter with its own network stack has attached the disk, and the NIC has no cable.
func TestNeednetOffDoesNotHoldADiskThatIsThere(t *testing.T) {
	for argument, want := range map[string]bool{"quiet": true, "rd.neednet=0": false} {
		t.Run(argument, func(t *testing.T) {
			b := newBoot(t)
			b.port.SetCarrier(false)
			b.startUnderDracut("rd.iscsi.firmware=1 " + argument)
			if !b.rootIsHeld("block:/run/disk", "iscsi:") {
				t.Error("nothing waits for the network, though the disk is absent")
			}
			b.WriteFile("/run/disk", "")
			if held := b.rootIsHeld("block:/run/disk", "iscsi:"); held != want {
				t.Errorf("held: %v", held)
			}
		})
	}
}
