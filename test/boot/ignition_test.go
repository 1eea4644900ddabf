//go:build long

package boot_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

var dhcpFetch = "rd.neednet=1 ip=dhcp ignition.config.url=" + configURL

// Pass -count=20 to repeat it with the same image.
func TestPlainNIC(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)

	vm := s.provision(dhcpFetch)
	expectFetched(t, vm, configURL)
	run(vm, "dmesg | grep ens16")
	t.Logf("from the NIC to the fetch: %.2f s", loggedAt(t, vm, `GET result`)-loggedAt(t, vm, `renamed from eth0`))
}

func TestPortThatForwardsLate(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	port := s.cable(s.Network, lab.Blocked)

	vm := s.provision(dhcpFetch)
	lab.Within(t, guest.Patience, "the guest's first frame", func() bool { return s.framesFrom(port) > 0 })
	lab.Never(t, 10*time.Second, "a fetch", func() bool { return strings.Contains(vm.Console(), "attempt #") })
	opened := time.Now()
	port.Open()

	expectFetched(t, vm, configURL)
	// Most of it is Ignition's start under emulation, which doubles on a busy machine.
	t.Logf("from the port's opening to the fetch: %.2f s", s.seen()[0].at.Sub(opened).Seconds())
}

func TestHotPluggedNIC(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)
	s.nics[0].Late = true

	vm := s.provision(dhcpFetch)
	vm.Expect(`waiting for .*NIC`)
	vm.Expect(`Starting ignition-fetch.service`)
	vm.Plug(0)
	expectFetched(t, vm, configURL)
}

func TestBondAndVLAN(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	trunk := s.Trunk()
	s.cable(trunk)
	s.cable(trunk)

	vm := s.provision("bond=bond0:ens16,ens17:mode=active-backup,miimon=100 vlan=bond0.1005:bond0 " +
		"ip=bond0.1005:dhcp ignition.config.url=" + configURL)
	expectFetched(t, vm, configURL)
	if left := run(vm, "ip link"); strings.Contains(left, "bond0") {
		t.Errorf("the next manager finds:\n%s", left)
	}
}

func TestIPv6Only(t *testing.T) {
	s := newSite(t)
	s.Radvd()
	s.cable(s.Network)

	url := "http://" + lab.ServerName + "/config.ign"
	expectFetched(t, s.provision("ignition.config.url="+url), url)
	if from := s.seen()[0].from; !s.Gateway6.Contains(from) {
		t.Errorf("the fetch came from %v", from)
	}
}

// No NIC is named and none has a router, so the machine is never online.
func TestProvisioningNetworkWithoutRouter(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq("--dhcp-option=option:router")
	s.cable(s.Network)

	url := fmt.Sprintf("http://%v/config.ign", s.Gateway4.Addr())
	expectFetched(t, s.provision("rd.neednet=1 ip=dhcp ignition.config.url="+url), url)
}

func TestTwoStageFetch(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)
	stub, second := strings.Replace(configURL, "config.ign", "stub.ign", 1), "http://"+lab.ServerName+"/config.ign"
	s.pages["/stub.ign"] = fmt.Sprintf(`{"ignition": {"version": "3.3.0", "config": {"merge": [{"source": %q}]}}}`, second)

	expectFetched(t, s.provision("ignition.config.url="+stub), stub, second)
}

// The config is at hand, so the fetch stage may never run. A later stage downloads.
func TestEmbeddedConfigThatNamesARemoteFile(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	port := s.cable(s.Network, lab.Blocked)
	url := "http://" + lab.ServerName + "/file"
	s.pages["/file"] = "provisioned by Ignition\n"
	image := withFiles(t, dracutImage(t), map[string]string{"/usr/lib/ignition/user.ign": fmt.Sprintf(
		`{"ignition": {"version": "3.3.0"}, "storage": {"files": [{"path": "/etc/provisioned", "contents": {"source": %q}}]}}`, url)})

	vm := s.boot(image, smallRoot(t), verbose+localRoot+firstBoot)
	vm.Expect(`waiting for .*no offer`)
	port.Open()
	expectFetched(t, vm, url)
}

// kargsHelper stands in for a distribution's, which edits the boot loader's
// configuration and reboots. The start of an ext4 disk is free for that.
const kargsHelper = `#!/bin/bash
read -rn 7 mark </dev/vda
[[ $mark != applied ]] || exit 0
echo applied >/dev/vda
systemctl reboot --no-block
sleep 600`

func TestRebootFromTheKargsStage(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq("--dhcp-sequential-ip")
	s.cable(s.Network)
	s.pages["/config.ign"] = strings.Replace(provisioning, `"storage"`, `"kernelArguments": {"shouldExist": ["nosmt"]}, "storage"`, 1)
	image := withFiles(t, dracutImage(t), map[string]string{"/usr/sbin/ignition-kargs-helper": kargsHelper})

	vm := s.boot(image, smallRoot(t), verbose+localRoot+firstBoot+"ignition.config.url="+configURL)
	expectFetched(t, vm, configURL, configURL)
	if seen := s.seen(); seen[0].from != seen[1].from {
		t.Errorf("the first boot fetched from %v, the second from %v", seen[0].from, seen[1].from)
	}
}
