package handover_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// Without netup the address stays, unless dropbear or clevis has used the network and flushes it.
func TestInitramfsToolsKeepsWhatIpconfigWould(t *testing.T) {
	for name, c := range map[string]struct {
		caller, setup string
		kept          bool
	}{
		"ip= alone":           {"init", ":", true},
		"clevis without tang": {"init", "echo 1 >/run/clevis.pid", true},
		"clevis":              {"clevis", "echo 1 >/run/clevis.pid", false},
		"dropbear":            {"dropbear", "echo 1 >/run/dropbear.pid", false},
		"IFDOWN=none":         {"dropbear", "echo 1 >/run/dropbear.pid; echo IFDOWN=none >/etc/dropbear/dropbear.conf", true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBoot(t)
			for _, script := range []string{"functions", "init-bottom"} {
				b.InstallSource("initramfs/initramfs-tools/"+script, "/scripts/"+script)
			}
			b.SetCmdline(staticIP)
			b.WriteScript("/scripts/"+c.caller, ". /scripts/functions; configure_networking")
			b.Sh(c.setup + "; /scripts/" + c.caller + "; rootmnt=/sysroot sh /scripts/init-bottom")
			if kept := b.HasAddress("eth0", "192.0.2.9/24"); kept != c.kept {
				t.Errorf("kept: %v", kept)
			}
		})
	}
}

// ipconfig sets a static address whatever the cable does, and the link works once that is plugged in.
func TestStaticAddressNeedsNoCable(t *testing.T) {
	b := newBoot(t)
	b.port.SetCarrier(false)
	b.SetCmdline(staticIP)

	call := b.Start("env", "IP="+strings.TrimPrefix(staticIP, "ip="), "netup", "initramfs", "configure", "init")
	lab.Within(t, lab.Patience/2, "configure_networking to return", call.Exited)
	if conf := b.ReadFile("/run/net-eth0.conf"); !strings.Contains(conf, "IPV4ADDR='192.0.2.9'") || !strings.Contains(conf, "IPV4GATEWAY='192.0.2.1'") {
		t.Errorf("the link's file has:\n%s", conf)
	}
	b.switchRoot("--leftover")

	b.port.SetCarrier(true)
	b.Run("ping", "-c", "1", "-w", "20", lab.Server4.Addr().String())
}

// NetworkManager gives the second path 10 s for carrier. One that has carrier may be behind spanning tree.
func TestSecondPathToADisk(t *testing.T) {
	const target = "::::iqn.2001-04.test.example:root"
	for name, cableOut := range map[string]bool{"its cable is out": true, "its port forwards late": false} {
		t.Run(name, func(t *testing.T) {
			b := newBoot(t)
			port := lab.NewNetwork(t, lab.SubnetB).Plug(b.Machine, "eth1", lab.Blocked)
			port.SetCarrier(!cableOut)
			b.SetCmdline("ip=192.0.2.9:::24::eth0:none ip=eth1:dhcp netroot=iscsi:192.0.2.1" + target + " netroot=iscsi:198.51.100.1" + target)

			call := b.Start("netup", "initramfs", "configure", "iscsi")
			if cableOut {
				lab.Within(t, 25*time.Second, "the boot to go on before the grace for carrier ends", call.Exited)
				if result := call.Wait(); result.Code != 0 {
					t.Error(result)
				}
				return
			}
			lab.Never(t, 13*time.Second, "a boot on one path", call.Exited)
		})
	}
}

// With a static address in the iBFT, open-iscsi writes the link's file before it calls the function.
func TestNameServerOfALinkThatOpenISCSIConfigured(t *testing.T) {
	b := newBoot(t)
	const stock = ". /usr/share/initramfs-tools/scripts/functions; "
	b.InstallSource("initramfs/initramfs-tools/functions", "/scripts/functions")
	b.WriteFile("/run/net-eth0.conf", "DEVICE='eth0'\nIPV4DNS0='203.0.113.53'\n")
	resolvConf := func(functions string) string {
		return b.Sh("set +e; quiet=y; rm -f /etc/resolv.conf; " + functions + "configure_networking >/dev/null; cat /etc/resolv.conf; :")
	}
	want := resolvConf(stock + "time_elapsed() { echo 0; }; wait_for_udev() { :; }; ")
	if lab.Debian() == lab.Debian13 && want == "" {
		t.Fatal("initramfs-tools itself writes no name server")
	}
	if got := resolvConf(stock + ". /scripts/functions; "); got != want {
		t.Errorf("got %q, and %q without netup", got, want)
	}
}

// With ip= among the arguments, cloud-init makes the real root's configuration of the links' files.
func TestCloudInitReadsTheFileOfAnIPv6Link(t *testing.T) {
	if lab.Debian() == lab.Debian12 {
		t.Skip("only the Debian 13 tree has cloud-init")
	}
	b := newBoot(t)
	b.network.Radvd()
	b.SetCmdline("ip=eth0:auto6")
	b.Run("netup", "initramfs", "configure", "init")
	got := b.Run("python3", "-c", "from cloudinit.net import cmdline; print(cmdline.read_initramfs_config())")
	if !strings.Contains(got, "'eth0'") || strings.Contains(got, "0.0.0.0") {
		t.Errorf("cloud-init reads %s", got)
	}
}
