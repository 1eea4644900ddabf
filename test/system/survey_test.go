package system

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/netup/netup/internal/app/successor"
	"github.com/netup/netup/test/internal/lab"
)

func TestARootThatConfiguresNothing(t *testing.T) {
	lab.Require(t)
	const loopback = "auto lo\niface lo inet loopback\n"
	ifupdown := []string{"networking", "ifupdown-pre"}
	for name, c := range map[string]struct {
		units      []string
		interfaces string
		want       bool
	}{
		"no manager":             {nil, "", true},
		"ifupdown with lo alone": {ifupdown, loopback, true},
		"ifupdown":               {ifupdown, loopback + "allow-hotplug eth0\niface eth0 inet dhcp\n", false},
		"ifupdown2":              {[]string{"networking"}, loopback, false},
		"NetworkManager":         {[]string{"NetworkManager"}, "", false},
		"networkd":               {[]string{"systemd-networkd"}, "", false},
		"dhcpcd":                 {[]string{"dhcpcd"}, "", false},
	} {
		root, files := t.TempDir(), map[string]string{"etc/network/interfaces": c.interfaces}
		for _, unit := range c.units {
			files["usr/lib/systemd/system/"+unit+".service"] = ""
			files["etc/systemd/system/multi-user.target.wants/"+unit+".service"] = ""
		}
		for path, text := range files {
			path = filepath.Join(root, path)
			must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			must(t, os.WriteFile(path, []byte(text), 0o644))
		}
		system, err := successor.Survey(root)
		must(t, err)
		if got := system.ConfiguresNothing(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
