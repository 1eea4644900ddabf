package server_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const staticBridge = "auto br0\niface br0 inet static\n bridge-ports eth0\n bridge-fd 0\n address 192.0.2.10/24\n gateway 192.0.2.1\n"

func TestReloadAppliesOnlyTheDifference(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge+counted)
	s.Sh("ip tuntap add vnet0 mode tap; ip link set vnet0 master br0 up")
	s.network.Plug(s, "eth1", lab.Blocked)
	s.losingNoPing(func() {
		s.untouched("eth0|br0", func() {
			s.reload(staticBridge + counted + " address 192.0.2.11/24\n bridge-ports eth1\n bridge-ageing 77\n up echo new >>/run/ran\n")
		})
		wantText(t, s.Sh("ip -d link show br0; ip -br address show br0; ls /sys/class/net/br0/brif"), "ageing_time 7700", "192.0.2.11/24", "eth1")
		s.wantFile("/run/ran", "pre-up\nup\nnew\n")

		s.reload(staticBridge + counted)
		wantText(t, s.Sh("ip -d link show br0"), "ageing_time 30000")
	})
	if ports := s.Sh("ls /sys/class/net/br0/brif"); ports != "eth0\nvnet0\n" || len(s.Addresses("br0")) != 1 {
		t.Errorf("br0 has the ports %q and the addresses %v", ports, s.Addresses("br0"))
	}
}

func TestRemovingTheFirstAddressOfASubnetKeepsTheOthers(t *testing.T) {
	t.Parallel()
	s := online(t, static+" address 192.0.2.11/24\n")
	s.Run("ip", "address", "add", "192.0.2.12/24", "dev", "eth0")
	s.reload(strings.Replace(static, "192.0.2.10", "192.0.2.11", 1))
	if got := s.Addresses("eth0"); len(got) != 2 || !s.HasAddress("eth0", "192.0.2.12/24") {
		t.Errorf("eth0 has %v, want .11 and the admin's .12", got)
	}
	must(t, s.Connect(lab.Server4))
}

func TestSIGHUPReloads(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Configure(static + spare)
	s.daemon.Signal(syscall.SIGHUP)
	s.eventually("br9", func() bool { return s.HasAddress("br9", "198.51.100.9/24") })
}

func TestDryRunAndRefusalChangeNothing(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	changes := s.changes(func() {
		wantText(t, s.reload("# the same\n"+static), "Nothing to change")

		for line := range strings.Lines(s.reload(strings.Replace(static, ".10/", ".11/", 1)+spare, "--dry-run")) {
			if marked := strings.HasPrefix(line, "!"); marked != strings.Contains(line, "192.0.2.10") {
				t.Errorf("marked is %v for: %s", marked, line)
			}
		}
		wantText(t, s.Run("netup", "reload", "--dry-run"), "br9", "192.0.2.10", "192.0.2.11")

		s.Configure(spare + "auto eth0\niface eth0 inet static\n address 192.0.2.310/24\n")
		if result := s.Netup("reload"); result.Code != 1 || !strings.Contains(result.Stderr, "interfaces:7") {
			t.Errorf("a file with an error: %v", result)
		}
		s.daemon.Signal(syscall.SIGHUP)
		s.daemon.WaitOutput("192.0.2.310")
	})
	if len(changes) > 0 || !s.Status().Online {
		t.Errorf("the kernel saw %q", changes)
	}
}

// cutOff moves the address off the bridge, and into a subnet that leads nowhere.
const cutOff = "auto eth0\niface eth0 inet static\n address 198.51.100.10/24\n gateway 198.51.100.1\n"

func (s *server) wantReverted() {
	s.t.Helper()
	s.Run("netup", "wait", "--link", "br0", "--timeout", "50s")
	s.WaitStatus("online", func(status client.Status) bool { return status.Online })
	must(s.t, s.Connect(lab.Server4))
	if len(s.Addresses("eth0")) > 0 {
		s.t.Errorf("eth0 still has %v", s.Addresses("eth0"))
	}
	s.wantProblem("still on disk")
}

func TestRevert(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*server){
		"by the same daemon": func(*server) {},
		"after kill -9":      func(s *server) { s.daemon.Kill(); s.daemon = s.StartNetup() },
		"by a daemon that starts after the deadline": func(s *server) {
			s.daemon.Kill()
			lab.Never(s.t, 3*time.Second, "a revert without a daemon", func() bool { return s.HasLink("br0") })
			s.daemon = s.StartNetup()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := online(t, bridged)
			address := s.Addresses("br0")[0].String()
			wantText(t, s.reload(cutOff, "--revert-after", "3s"), "interrupts traffic")
			if s.HasLink("br0") || !s.HasAddress("eth0", "198.51.100.10/24") {
				t.Fatal("the reload was not applied")
			}
			meanwhile(s)
			s.eventually("the old address", func() bool { return s.HasAddress("br0", address) })
			s.wantReverted()
			if result := s.Netup("confirm"); result.Code != 1 {
				t.Errorf("a late confirm: %v", result)
			}

			s.losingNoPing(s.crash)
			s.wantReverted()
		})
	}
}

func TestRebootDoesNotApplyAnUnconfirmedFile(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge)
	s.reload(cutOff, "--revert-after", "1h")
	s.daemon.Kill()
	s.Sh("rm -r /run/netup; ip address flush eth0; ip link set eth0 down")
	s.start()
	s.wantReverted()

	s.reload(staticBridge + spare)
	if status := s.Status(); status.Problems != nil || !s.HasLink("br9") {
		t.Errorf("the mended file is not in force: %q", status.Problems)
	}
}

func TestConfirmKeepsTheReload(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.reload(static+spare, "--revert-after", "1h")
	s.crash()
	if s.Status().RevertAt == 0 {
		t.Error("status does not show the timer")
	}
	s.Run("netup", "confirm")
	s.crash()
	if status := s.Status(); status.RevertAt != 0 || status.Problems != nil || !s.HasLink("br9") {
		t.Errorf("after confirm: %+v", status)
	}
}

func TestHangingHookDoesNotDelayARevert(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge)
	s.Configure(cutOff + " up sleep 600\n")
	s.Start("netup", "reload", "--revert-after", "2s")
	s.eventually("the reload", func() bool { return !s.HasLink("br0") })
	lab.Within(t, 30*time.Second, "the revert, before the hook's time limit", func() bool {
		return s.HasAddress("br0", "192.0.2.10/24") && s.Connect(lab.Server4) == nil
	})
}

func TestRevertBringsBackTheRoutesOfHooks(t *testing.T) {
	t.Parallel()
	const file = "auto eth0\niface eth0 inet static\n address 192.0.2.10/24\n up ip route add default via 192.0.2.1\n"
	s := online(t, file)
	s.reload(strings.Replace(file, "192.0.2.10", "198.51.100.10", 1), "--revert-after", "1s")
	s.wantProblem("still on disk")
	s.eventually("the hook's default route", func() bool { return strings.Contains(s.Routes(), "default via 192.0.2.1") })
	must(t, s.Connect(lab.Server4))
}
