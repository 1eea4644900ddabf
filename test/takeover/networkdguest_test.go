//go:build long

package takeover_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// generator does as netplan's: at each boot and each daemon-reload it writes the files, and enables networkd.
const generator = `mkdir -p /run/systemd/network "$1/multi-user.target.wants"; cd /run/systemd/network
ln -s /usr/lib/systemd/system/systemd-networkd.service "$1/multi-user.target.wants/"
printf '[Match]\nName=ens16\n[Network]\nLinkLocalAddressing=no\nBond=bond0\n' >10-netplan-ens16.network
printf '[NetDev]\nName=bond0\nKind=bond\n[Bond]\nMode=active-backup\nMIIMonitorSec=100ms\n' >10-netplan-bond0.netdev
printf '[Match]\nName=bond0\n[Network]\nLinkLocalAddressing=ipv6\nVLAN=uplink\n' >10-netplan-bond0.network
printf '[NetDev]\nName=uplink\nKind=vlan\n[VLAN]\nId=1005\n' >10-netplan-uplink.netdev
printf '[Match]\nName=uplink\n[Network]\nDHCP=yes\nLinkLocalAddressing=ipv6\n[DHCP]\nRouteMetric=100\nUseMTU=true\n' >10-netplan-uplink.network`

func TestNetworkdServer(t *testing.T) {
	site := newSite(t)
	d := &debian{t: t, network: site.Network, Server: guest.NewServer(t, site.Network, func(m *lab.Machine) {
		m.WriteFile("/etc/machine-id", "0123456789abcdef0123456789abcdef\n")
		m.Sh(`rm /usr/lib/systemd/system-generators/*; systemctl enable systemd-networkd.socket systemd-resolved
			ln -sf ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf`)
		m.WriteScript("/usr/lib/systemd/system-generators/netplan", generator)
		guest.AddUnit(m, "echo", "[Service]\nExecStart=/usr/bin/socat TCP6-LISTEN:7,fork,ipv6only=0 PIPE")
	})}
	d.Connect(site.Trunk().Tap())
	d.Boot()
	lab.Within(t, guest.Patience, "a lease", func() bool { return strings.Contains(site.dnsmasq.Output(), "DHCPACK") })
	d.Address = regexp.MustCompile(`DHCPACK\(\w+\) (\S+)`).FindStringSubmatch(site.dnsmasq.Output())[1]
	d.AwaitLogin()
	var addresses string
	lab.Within(t, guest.Patience, "all that the site gives", func() bool {
		addresses = d.SSH(addressScript)
		return strings.Count(addresses, "/") == 4
	})
	leases := site.leases()
	t.Log(addresses, leases)
	wantSame := func(manager string) {
		t.Helper()
		lab.Within(t, guest.Patience, "the same addresses and leases", func() bool { return d.SSH(addressScript) == addresses && site.leases() == leases })
		got := d.SSH("getent ahostsv4 " + lab.ServerName + " >/dev/null; pgrep -l '^(netup|systemd-network)' | cut -d' ' -f2; systemctl --failed --no-legend")
		if got != manager+"\n" {
			t.Errorf("want only %s to run, and no failed unit; got\n%s", manager, got)
		}
	}
	switchTo := func(manager, script string) {
		t.Helper()
		site.awaitRenewals(t, guest.Patience, func() { t.Log(d.SSH(script)) })
		wantSame(manager)
	}

	t.Log("there, back and there again")
	d.withStreams(addresses, func() {
		switchTo("netup", "netup takeover; netup wait --timeout 60s")
		switchTo("systemd-network", "netup takeover --undo")
		switchTo("netup", "netup takeover")
	})

	t.Log("a reboot without netup's records, and the way back")
	d.SSH("systemctl stop netup; rm -r /var/lib/netup/links")
	d.Boot()
	d.AwaitLogin()
	wantSame("netup")
	d.withStreams(addresses, func() { switchTo("systemd-network", "netup takeover --undo") })
}
