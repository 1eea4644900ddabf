package netns_test

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// initramfs-tools 0.148 calls configure_networking for any ip=, with the root already mounted.
// klibc's ipconfig returns with the address. To wait for "online" would take 88 s in each case.
func TestLastCallOfInitramfsToolsNeedsNoRouter(t *testing.T) {
	const static = "192.0.2.9::192.0.2.254:255.255.255.0::eth0:none"
	for name, c := range map[string]struct {
		ip   string
		port []lab.PortOption
	}{
		"a lease with no router": {ip: "dhcp"},
		"a dead gateway":         {ip: static},
		"no cable":               {static, []lab.PortOption{lab.NoCarrier}},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			network.Dnsmasq("--dhcp-option=option:router")
			network.Plug(m, "eth0", c.port...)
			m.SetCmdline("ip=" + c.ip)
			m.Run("env", "IP="+c.ip, "BOOT=local", "netup", "initramfs", "configure", "init")
			wantText(t, "the addresses", m.Run("ip", "-4", "address", "show", "eth0"), "inet 192.0.2.")
		})
	}
}
