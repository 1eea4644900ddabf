//go:build long

package boot_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// flatcarImage has the stand-ins of testdata/flatcar-network.
func flatcarImage(t *testing.T) string {
	t.Helper()
	return once(t, "flatcar.img", func(path string) {
		module, err := filepath.Abs("testdata/flatcar-network")
		must(t, err)
		h := withPackage(t)
		h.Run("cp", "-r", lab.Outside(module), "/usr/lib/dracut/modules.d/03flatcar-network")
		// Flatcar's Ignition module does without dracut's "network".
		h.Sh("sed -i 's/ url-lib network//' /usr/lib/dracut/modules.d/*ignition/module-setup.sh")
		dracut(t, h, path, "--omit 'network nbd'"+noStorage+noLUKS)
	})
}

func TestFlatcarFetch(t *testing.T) {
	for name, c := range map[string]struct{ args, from string }{
		"DHCP":                  {"", "192.0.2.100"},
		"Afterburn's arguments": {"flatcar.oem.id=vmware ", "192.0.2.9"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.Dnsmasq("--dhcp-range=192.0.2.100,192.0.2.100,1h")
			s.cable(s.Network)

			url := "http://" + lab.ServerName + "/config.ign"
			vm := s.boot(flatcarImage(t), smallRoot(t), verbose+localRoot+firstBoot+c.args+"ignition.config.url="+url)
			expectFetched(t, vm, url)
			if from := s.seen()[0].from.String(); from != c.from {
				t.Errorf("the fetch came from %s", from)
			}
			if !strings.Contains(vm.Console(), "cleanup finds netup inactive") {
				t.Error("the links were not cleared after netup had left")
			}
		})
	}
}
