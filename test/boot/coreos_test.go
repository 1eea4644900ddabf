//go:build long

package boot_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// coreOSImage has the stand-ins of testdata/coreos-network, and asks for nothing but netup.
func coreOSImage(t *testing.T) string {
	t.Helper()
	return once(t, "coreos.img", func(path string) {
		module, err := filepath.Abs("testdata/coreos-network")
		must(t, err)
		h := withPackage(t)
		h.Run("cp", "-r", lab.Outside(module), "/usr/lib/dracut/modules.d/35coreos-network")
		dracut(t, h, path, "--add netup"+noStorage+noLUKS)
	})
}

// coreOSRoot runs NetworkManager, and has no profile.
func coreOSRoot(t *testing.T) string {
	t.Helper()
	return managedRoot(t, "coreos", afterNetworkManager.units, map[string]string{
		"/etc/selinux/config":                                  "SELINUX=disabled\nSELINUXTYPE=none\n",
		"/etc/selinux/none/contexts/files/file_contexts":       "",
		"/etc/systemd/system/shell.service.d/provisioned.conf": "[Service]\nExecStartPre=cat /etc/provisioned\n",
	})
}

// provisionCoreOS has no argument for the network: the fetch is what asks for it.
func (s *site) provisionCoreOS(image, root, args string) *guest.VM {
	s.t.Helper()
	vm := s.boot(image, root, verbose+localRoot+firstBoot+"ignition.config.url="+configURL+" "+args)
	// A whole system follows the initramfs, and other guests may share the cores.
	end := regexp.MustCompile(`real root is up|attempt #2|Entering emergency mode`)
	lab.Within(s.t, 3*guest.Patience, "the real root", func() bool { return end.MatchString(vm.Console()) })
	expectFetched(s.t, vm, configURL)
	return vm
}

func (s *site) expectOnlyFrom(address string) {
	s.t.Helper()
	if seen := s.seen(); len(seen) != 1 || seen[0].from.String() != address {
		s.t.Errorf("the server has seen %v, want one request from %s", seen, address)
	}
}

func expectParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("the real root lacks %q:\n%s", part, got)
		}
	}
}

const profilesOfRoot = "cd /etc/NetworkManager/system-connections; echo profiles: $(ls).; "

// The third NIC would get a lease, and carry the fetch, if netup started before the copy or kept the default ip=auto.
func TestCoreOSCopiedKeyfiles(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	trunk := s.Trunk()
	s.cable(trunk)
	s.cable(trunk)
	s.cable(s.Network)
	const folder, member = "/etc/coreos-firstboot-network/", "[connection]\ntype=ethernet\nmaster=bond0\nslave-type=bond\ninterface-name="
	image := withFiles(t, coreOSImage(t), map[string]string{
		folder + "ens16.nmconnection": member + "ens16\n",
		folder + "ens17.nmconnection": member + "ens17\n",
		folder + "bond0.nmconnection": "[connection]\ntype=bond\ninterface-name=bond0\n[bond]\nmode=active-backup\n" +
			"[ipv4]\nmethod=disabled\n[ipv6]\nmethod=disabled\n",
		// An installer that was booted with ip= has such a mark in its files.
		folder + "vlan.nmconnection": "[vlan]\nid=1005\nparent=bond0\n[ipv4]\nmethod=manual\naddress1=192.0.2.9/24,192.0.2.1\n" +
			"[user]\norg.freedesktop.NetworkManager.origin=nm-initrd-generator\n",
	})

	vm := s.provisionCoreOS(image, coreOSRoot(t), "")
	s.expectOnlyFrom("192.0.2.9")
	expectParts(t, run(vm, profilesOfRoot+"nmcli -t -f GENERAL.STATE,IP4.ADDRESS device show bond0.1005 | cat; curl -s "+configURL),
		"profiles: bond0.nmconnection ens16.nmconnection ens17.nmconnection vlan.nmconnection.", "100 (connected)", "192.0.2.9/24", "ignition")
}

func TestCoreOSStaticArguments(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)

	// The teardown would copy any profile that netup wrote for a kept network.
	vm := s.provisionCoreOS(coreOSImage(t), coreOSRoot(t), "ip=192.0.2.9::192.0.2.1:255.255.255.0:node1:ens16:none rd.netup.keep")
	s.expectOnlyFrom("192.0.2.9")
	expectParts(t, run(vm, profilesOfRoot+"nmcli -t -f GENERAL.STATE,IP4.ADDRESS device show ens16 | cat; echo name: $(cat /etc/hostname)"),
		"profiles: ens16.nmconnection.", "100 (connected)", "192.0.2.9/24", "name: node1")
}

func TestCoreOSDefaults(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq("--dhcp-option=12,leased")
	s.cable(s.Network)

	vm := s.provisionCoreOS(coreOSImage(t), smallRoot(t), "")
	expectParts(t, run(vm, profilesOfRoot+"echo name: $(cat /etc/hostname)."), "profiles: .", "name: .")
}
