package handover_test

import (
	"path/filepath"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// Without netup the address stays, unless dropbear or clevis has used the network and flushes it.
func TestInitramfsToolsKeepsWhatIpconfigWould(t *testing.T) {
	module, err := lab.ModuleRoot()
	if err != nil {
		t.Fatal(err)
	}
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
				b.Install(filepath.Join(module, "initramfs/initramfs-tools", script), "/scripts/"+script)
			}
			b.SetCmdline(staticIP)
			b.WriteScript("/scripts/"+c.caller, ". /scripts/functions; configure_networking")
			b.Sh(c.setup + "; /scripts/" + c.caller + "; rootmnt=/sysroot /scripts/init-bottom")
			if kept := b.HasAddress("eth0", "192.0.2.9/24"); kept != c.kept {
				t.Errorf("kept: %v", kept)
			}
		})
	}
}
