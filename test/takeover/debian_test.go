//go:build long

package takeover_test

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// installed is the file that Debian's installer writes, with a hook that counts.
const installed = `source /etc/network/interfaces.d/*
auto lo
iface lo inet loopback
allow-hotplug ens16
iface ens16 inet dhcp
    up echo up >>/run/ran
`

// withStreams keeps a TCP connection to each of the machine's addresses busy during action.
func (d *debian) withStreams(identity string, action func()) {
	d.t.Helper()
	for _, word := range strings.Fields(identity) {
		if address, err := netip.ParsePrefix(word); err == nil {
			stop := busyStream(d.t, d.network.Host, netip.AddrPortFrom(address.Addr(), 7), time.Second)
			defer func() { d.t.Logf("the longest wait for an echo from %v was %v", address, stop()) }()
		}
	}
	action()
}

func TestDebianServer(t *testing.T) {
	site := newSite(t)
	d := newDebian(t, site.Network, func(m *lab.Machine) {
		m.Configure(installed)
		m.Sh("rm /usr/lib/systemd/system-generators/*")
		guest.AddUnit(m, "echo", "[Service]\nExecStart=/usr/bin/socat TCP6-LISTEN:7,fork,ipv6only=0 PIPE")
		guest.AddUnit(m, "app", "[Unit]\nRequires=networking.service\nAfter=networking.service\n[Service]\nExecStart=/bin/sleep infinity\n"+
			"ExecStartPre=-/bin/bash -c ': </dev/tcp/203.0.113.1/7 && touch /run/app-connected'")
		guest.AddUnit(m, "firewall", "[Unit]\nDefaultDependencies=no\nBefore=networking.service\n[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true")
	})
	d.Boot()
	lab.Within(t, guest.Patience, "a lease", func() bool { return strings.Contains(site.dnsmasq.Output(), "DHCPACK") })
	d.Address = regexp.MustCompile(`DHCPACK\(\w+\) (\S+)`).FindStringSubmatch(site.dnsmasq.Output())[1]
	d.AwaitLogin()
	var identity string
	lab.Within(t, 2*lab.Patience, "all that the site gives", func() bool {
		identity = d.SSH(identityScript)
		return complete(identity)
	})
	t.Log(identity)
	leases := site.leases()
	wantSame := func() {
		t.Helper()
		lab.Eventually(t, "the same identity and leases", func() bool { return d.SSH(identityScript) == identity && site.leases() == leases })
	}
	switchTo := func(script string) {
		t.Helper()
		site.awaitRenewals(t, guest.Patience, func() { t.Log(d.SSH(script)) })
		wantSame()
	}

	t.Log("there and back")
	d.withStreams(identity, func() {
		switchTo("netup takeover; netup wait --timeout 60s")
		// systemd ends what is left of this unit, as it would for a timer that an admin has set as a way back.
		switchTo("systemd-run --wait --pipe netup takeover --undo; ifquery --state ens16; systemctl is-enabled networking; pgrep -a dhcpcd")
	})

	t.Log("--next-boot leaves this boot to ifupdown, whatever wants the network")
	wantText(t, d.SSH("netup takeover --next-boot; systemctl start network-online.target networking; systemctl is-active netup || pgrep -c dhcpcd"), "inactive")

	t.Log("there again, and a playbook")
	d.withStreams(identity, func() {
		switchTo("netup takeover")
		d.playbook()
	})
	if got := d.SSH("cat /run/ran; pgrep dhcpcd || true; systemctl --failed --no-legend"); got != "up\n" {
		t.Errorf("want one run of the hook, no dhcpcd and no failed unit, got\n%s", got)
	}

	t.Log("a reboot")
	d.Boot()
	d.AwaitLogin()
	wantSame()
	wantText(t, d.SSH("systemctl start app; test -e /run/app-connected; systemctl is-active networking; systemctl show -p After netup"), "firewall.service")

	t.Log("an upgrade from a release that masked networking.service, and the way back")
	d.withStreams(identity, func() {
		d.SSH(`systemctl stop networking; rm -r /run/netup/networking-stopped /etc/systemd/system/netup.service.d
			ln -sf /dev/null ` + standIn + `; systemctl daemon-reload; netup takeover --next-boot; systemctl start app`)
		d.SSH(addAlias + "; systemctl restart networking; " + hasAlias + "; systemctl start app; " + dropAlias + "; systemctl reload networking")
		switchTo("netup takeover --undo")
	})
	wantText(t, d.SSH("systemctl is-active networking app; systemctl show -p ExecStop networking"), "ifdown")
}

const (
	addAlias   = `printf 'auto ens16:1\niface ens16:1 inet static\n address 198.51.100.9/24\n' >/etc/network/interfaces.d/alias`
	dropAlias  = "rm /etc/network/interfaces.d/alias"
	hasAlias   = `test -n "$(ip address show to 198.51.100.9)"`
	lacksAlias = `test -z "$(ip address show to 198.51.100.9)"`
)

// playbook changes the network as one for ifupdown would.
func (d *debian) playbook() {
	d.t.Helper()
	for _, step := range [][]string{
		{"systemctl is-active networking", addAlias, "systemctl start networking", lacksAlias},
		{"systemctl restart networking", hasAlias},
		{"ifdown ens16:1", lacksAlias, "service networking restart", hasAlias},
		{"echo ' mtu many' >>/etc/network/interfaces.d/alias", "if systemctl restart networking; then exit 1; fi", hasAlias},
		{dropAlias, "systemctl restart networking", lacksAlias},
		{addAlias, "systemctl reload networking", hasAlias},
		{dropAlias, "systemctl stop networking", hasAlias, "systemctl start app", lacksAlias},
		{"systemctl enable networking", "systemctl is-enabled networking"},
	} {
		start := time.Now()
		d.SSH(strings.Join(step, "; "))
		d.t.Logf("%v: %.60q", time.Since(start).Round(time.Second), step)
	}
}
