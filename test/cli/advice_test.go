package cli

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// The boot tests follow the advice in real images.
func TestAdviceWithoutDaemon(t *testing.T) {
	t.Parallel()
	const (
		systemd = "mkdir -p /run/systemd/system /run/netup/initramfs; "
		dracut  = systemd + "touch /etc/initrd-release /usr/lib/systemd/system/netup-initrd.service; "
		tools   = "mkdir -p /conf /scripts /run/netup/initramfs; touch /conf/initramfs.conf /scripts/functions; "
	)
	for name, c := range map[string]struct{ system, advice string }{
		"booted":                    {systemd + "touch /run/netup/initramfs/wanted /run/netup/initramfs/left", "with 'systemctl start netup',"},
		"no systemd":                {"true", "with 'netup run'."},
		"an image without the unit": {systemd + "touch /etc/initrd-release", "it with 'netup run'."},
		"dracut":                    {dracut, "'netup initramfs need'"},
		"dracut, after a stop":      {dracut + "touch /run/netup/initramfs/wanted", "'systemctl start netup-initrd'"},
		"initramfs-tools":           {tools, "configure_networking"},
		"after the hand-over":       {tools + "touch /run/netup/initramfs/left", "handed to the real root"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := lab.NewMachine(t)
			m.Sh(c.system)
			expect(t, m.Netup("status"), 3, c.advice)
		})
	}
}
