//go:build long

package takeover_test

import (
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// cloudNetwork is what cloud-init's local stage turns into an interfaces file. The site has no DHCP server.
const cloudNetwork = `network:
  version: 1
  config:
  - type: physical
    name: ens16
    subnets:
    - {type: static, address: 192.0.2.10/24, gateway: 192.0.2.1, dns_nameservers: [203.0.113.53]}
cloud_init_modules: [bootcmd]
cloud_config_modules: []
cloud_final_modules: []
`

func TestCloudInit(t *testing.T) {
	for name, resolver := range map[string]string{
		"resolv.conf": "true",
		"resolved":    "systemctl enable systemd-resolved; ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf",
	} {
		t.Run(name, func(t *testing.T) {
			network := lab.NewNetwork(t, lab.SubnetA)
			seed := map[string]string{"meta-data": "instance-id: test\n", "user-data": "#cloud-config\nbootcmd: ['echo user data has run >/dev/console']\n"}
			go http.Serve(network.Listen("203.0.113.1:80"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // It ends with the listener.
				_, _ = w.Write([]byte(seed[path.Base(r.URL.Path)]))
			}))
			d := newDebian(t, network, func(m *lab.Machine) {
				m.Configure("source /etc/network/interfaces.d/*\n")
				m.WriteFile("/etc/cloud/cloud.cfg.d/91-network.cfg", cloudNetwork)
				// cloud-init itself would try again.
				m.WriteFile("/etc/systemd/system/cloud-init-network.service.d/once.conf",
					"[Service]\nExecStartPre=/bin/bash -c 'timeout 10 bash -c \": </dev/tcp/"+lab.ServerName+"/7\"; echo first attempt ended with $$?. >/dev/console'\n")
				guest.AddUnit(m, "started", "[Unit]\nDefaultDependencies=no\nAfter=netup.service\n[Service]\nExecStart=/bin/sh -c 'echo netup has started >/dev/console'")
				m.Sh("rm /etc/cloud/cloud-init.disabled; systemctl enable cloud-init-main cloud-init-local cloud-init-network cloud-config; netup takeover; " + resolver)
				// Then only "online" can hold the stage back, and not the time that networking.service waits for it.
				m.Run("sed", "-i", "/netup wait/d", standIn)
			}, lab.Blocked)
			d.Address, d.Config.Cmdline = "192.0.2.10", d.Config.Cmdline+" ds=nocloud;s=http://"+lab.ServerName+"/"
			d.Boot()
			d.Expect("netup has started")
			lab.Never(t, 10*time.Second, "the network stage on an offline machine", func() bool { return strings.Contains(d.Console(), "first attempt") })
			d.port.Open()
			if code := d.Expect(`first attempt ended with (\d+)\.`)[1]; code != "0" {
				t.Fatalf("the first attempt ended with %s", code)
			}
			d.Expect("user data has run")
			d.AwaitLogin()
			wantText(t, d.SSH("netup reload --dry-run; cat /etc/network/interfaces.d/50-cloud-init"), "Nothing to change.", "192.0.2.10/24")
		})
	}
}
