package boot_test

import (
	"strings"
	"testing"
)

// Only Ignition asks for the network here, in mid-boot. netup is not enabled on
// the real root, so it also has to take its work back.
func TestFirstFetchSucceeds(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)

	vm := s.provision("ignition.config.url=" + configURL)
	expectFetched(t, vm, configURL)
	if left := run(vm, "ip -4 address; ip route; ip link show up"); strings.Contains(left, "ens16") {
		t.Errorf("the next manager finds:\n%s", left)
	}
}

// The default of ip=auto is what Afterburn writes on every first boot.
func TestEmbeddedConfigUsesNoNetwork(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	port := s.cable(s.Network)
	image := withFiles(t, dracutImage(t), map[string]string{
		"/usr/lib/ignition/user.ign":     provisioning,
		"/etc/cmdline.d/50-default.conf": "ip=auto",
	})

	vm := s.boot(image, smallRoot(t), verbose+localRoot+firstBoot)
	expectFetched(t, vm)
	if frames := s.framesFrom(port); frames != 0 {
		t.Errorf("the guest sent %d frames", frames)
	}
	if strings.Contains(vm.Console(), "Starting netup-initrd") {
		t.Error("a unit of netup's ran")
	}
}

func TestEmergencyShellKeepsTheNetwork(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)

	vm := s.provision("SYSTEMD_SULOGIN_FORCE=1 ignition.config.url=" + configURL + ".missing")
	if prompt := vm.Expect(`Press Enter for .*maintenance|account is locked|root password|real root is up`)[0]; !strings.HasPrefix(prompt, "Press") {
		t.Fatalf("the console shows %q", prompt)
	}
	vm.Type("")
	vm.Expect(`(?s)Control-D to continue.*# `)
	address := s.seen()[0].from.String()
	s.Run("ping", "-c", "3", "-w", "30", address)
	if status := run(vm, "netup status; echo exit=$?"); !strings.Contains(status, address) || !strings.Contains(status, "exit=0") {
		t.Errorf("netup status does not show %s online:\n%s", address, status)
	}
}
