//go:build long

package boot_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
)

// followAdvice types what netup status advises, and expects the network of it.
func followAdvice(t *testing.T, vm *guest.VM) {
	t.Helper()
	complaint := run(vm, "netup status")
	advice := regexp.MustCompile(`Start it with '([^']+)'`).FindStringSubmatch(complaint)
	if advice == nil {
		t.Fatalf("no advice in %q", complaint)
	}
	if out := run(vm, advice[1]+"; netup wait --timeout 2m --connect server.example.test:7; echo exit=$?"); !strings.Contains(out, "exit=0") {
		t.Fatalf("after %s:\n%s", advice[1], out)
	}
}

func TestAdviceInTheShellOfDracut(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)
	vm := s.boot(dracutImage(t), smallRoot(t), "quiet rd.break=pre-mount SYSTEMD_SULOGIN_FORCE=1 "+localRoot)
	vm.Expect(`Press Enter for (system )?maintenance`)
	vm.Type("")
	vm.Expect(`# `)

	followAdvice(t, vm)
	run(vm, "systemctl stop netup-initrd")
	followAdvice(t, vm)
	vm.Type("exit")
	vm.Expect(`real root is up`)
}

func TestAdviceInTheShellOfInitramfsTools(t *testing.T) {
	s := newSite(t)
	s.Dnsmasq()
	s.cable(s.Network)
	vm := s.boot(netrootImage(t), smallRoot(t), "quiet break=premount "+localRoot)
	vm.Expect(`\(initramfs\) `)

	followAdvice(t, vm)
	vm.Type("exit")
	vm.Expect(`real root is up`)
}
