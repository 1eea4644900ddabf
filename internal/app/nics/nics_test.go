package nics

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/kernel"
)

func TestWarnings(t *testing.T) {
	links := []kernel.Link{{Name: "eth0", AltNames: []string{"enp3s0"}, Ethernet: true}, {Name: "tap0", Kind: "tun", Ethernet: true}}
	for text, want := range map[string]string{
		"auto b; iface b; bridge-ports eht0":                        `3: warning: this machine has no eht0; did you mean "eth0"?`,
		"auto b; iface b; bond-slaves eth0 eth1":                    "3: warning: this machine has no eth1; its NICs are eth0",
		"auto wan.5; iface wan.5":                                   "2: warning: this machine has no wan; its NICs are eth0",
		"auto b; iface b; bridge-ports enp3s0 tap0":                 "",
		"auto b; iface b; bridge-ports u; allow-hotplug u; iface u": "",
		"iface b; bridge-ports eht0":                                "",
		"rename eth0=wan; auto wan; iface wan":                      "",
		"auto tun0; iface tun0; pre-up ip tuntap add tun0":          "",
	} {
		file := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(file, []byte(strings.ReplaceAll(text, "; ", "\n")), 0o644); err != nil {
			t.Fatal(err)
		}
		plan, _ := config.Load(config.Options{File: file, Cmdline: new("")})
		got := ""
		for _, p := range Warnings(plan.Config, links) {
			got += strings.TrimPrefix(p.String(), file+":")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
