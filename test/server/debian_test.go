//go:build long

package server_test

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

const debianInterfaces = `auto lo
iface lo inet loopback

auto bond0
iface bond0 inet manual
    bond-slaves ens16 ens17
    bond-mode active-backup
    bond-primary ens16
    bond-miimon 100

auto br1005
iface br1005 inet dhcp
    bridge-ports bond0.1005
    bridge-fd 0
    up echo up >>/run/ran
    up ip route add 10.0.0.0/8 via 192.0.2.1
    up sleep infinity & echo $! >/run/left-behind
`

// debian is a whole Debian 12 machine with systemd, systemd-resolved and ifupdown, on a trunk.
type debian struct {
	*guest.Server
	t    *testing.T
	site *lab.Network
}

func newDebian(t *testing.T) *debian {
	d := &debian{t: t, site: lab.NewNetwork(t, lab.SubnetA)}
	d.Server = guest.NewServer(t, d.site, func(m *lab.Machine) {
		m.Configure(debianInterfaces)
		m.Sh("systemctl enable networking systemd-resolved; ln -s ../run/systemd/resolve/stub-resolv.conf /etc/resolv.conf")
		guest.AddUnit(m, "echo", "[Service]\nExecStart=/usr/bin/busybox nc -ll -p 7 -e /bin/cat")
		// It makes one attempt to reach a server by name.
		guest.AddUnit(m, "fetch", "[Unit]\nWants=network-online.target\nAfter=network-online.target\n[Service]\nType=oneshot\n"+
			"ExecStart=/bin/bash -c 'timeout 10 bash -c \": </dev/tcp/"+lab.ServerName+"/7\"; echo fetch ended with $$? >/dev/console'")
	})
	trunk := d.site.Trunk()
	d.Connect(trunk.Tap())
	// The second port leads nowhere, so a boot without the first NIC has carrier but is not online.
	d.Connect(trunk.Tap(lab.Blocked))
	return d
}

// withStream keeps one TCP connection busy during action.
func (d *debian) withStream(action func()) {
	d.t.Helper()
	conn, err := d.site.Dial(netip.AddrPortFrom(netip.MustParseAddr(d.Address), 7))
	must(d.t, err)
	defer conn.Close()
	ping := d.site.Start("ping", "-q", "-i", "0.1", d.Address)
	must(d.t, lab.Echo(conn))
	action()
	must(d.t, lab.Echo(conn))
	ping.Signal(syscall.SIGINT)
	var sent, received int
	_, summary, _ := strings.Cut(ping.Wait().Stdout, "---\n")
	// The last one may still be on its way.
	if _, err := fmt.Sscanf(summary, "%d packets transmitted, %d received", &sent, &received); err != nil || received < sent-1 {
		d.t.Errorf("pings were lost: %s", summary)
	}
}

func TestDebianServer(t *testing.T) {
	t.Parallel()
	d := newDebian(t)
	dnsmasq := d.site.Dnsmasq()
	d.Boot()
	d.Expect("sshd has started")
	leases := func() string { return d.site.Sh("cut -d' ' -f2,3,5 /run/dnsmasq.leases") }
	d.Address = regexp.MustCompile(`DHCPACK\(\w+\) (\S+)`).FindStringSubmatch(dnsmasq.Output())[1]
	lease := leases()
	lab.Within(t, guest.Patience, "an SSH login", func() bool { return d.Try("true").Code == 0 })

	t.Log("the switch")
	d.withStream(func() {
		t.Log(d.SSH("netup check; netup takeover; netup wait --timeout 60s; netup status"))
		d.SSH("systemctl restart netup; systemctl kill -s KILL --kill-who=main netup; netup wait --timeout 60s; ifreload -a")
	})
	if ran := d.SSH("cat /run/ran; pgrep dhclient || true; systemctl --failed --no-legend"); ran != "up\n" {
		t.Errorf("want one run of the hook, no dhclient and no failed unit, got\n%s", ran)
	}

	t.Log("a reboot with a late NIC")
	d.Config.NICs[0].Late = true
	d.Boot()
	d.Expect("sshd has started")
	if strings.Contains(d.Console(), "fetch ended") {
		t.Fatal("network-online.target was reached on an offline machine")
	}
	d.Plug(0)
	if code := d.Expect(`fetch ended with (\d+)`)[1]; code != "0" {
		t.Errorf("the first attempt ended with %s:\n%v", code, d.Try("journalctl -b -n 80"))
	}
	if now := leases(); now != lease {
		t.Fatalf("the server's leases were\n%sand are\n%s", lease, now)
	}
	t.Log(d.SSH("netup blame; netup status"))
	wantText(t, d.SSH("cat /run/ran; ip route; systemctl stop netup; kill -0 $(cat /run/left-behind); systemctl start netup"), "up\n", "10.0.0.0/8")

	t.Log("a reload that cuts the connection, and kill -9")
	d.SSH(`cp /etc/network/interfaces /root/good
		sed -i 's/active-backup/balance-xor/; /primary/d; s/bond0.1005/bond0.1006/' /etc/network/interfaces
		systemd-run --on-active=1 --timer-property=AccuracySec=1ms sh -c 'netup reload --revert-after 15s; systemctl kill -s KILL --kill-who=main netup; echo daemon killed >/dev/console'`)
	d.Expect("daemon killed")
	lab.Within(t, guest.Patience, "the revert", func() bool { return d.site.Try("ping", "-c1", "-w2", d.Address).Code == 0 })
	wantText(t, d.SSH("netup wait --timeout 60s; netup status --json; cat /sys/class/net/bond0/bonding/mode; ip route"), "still on disk", "active-backup", "10.0.0.0/8")
	d.SSH("cp /root/good /etc/network/interfaces; netup reload")

	t.Log("the wait unit's limit")
	d.SSH(`echo NETUP_WAIT_TIMEOUT=2s >/etc/default/netup
		systemd-run --on-active=1 --timer-property=AccuracySec=1ms sh -c 'netup down br1005; systemctl stop netup-wait-online
			systemctl start network-online.target; echo target gave $? >/dev/console; netup up br1005; netup wait; echo back again >/dev/console'`)
	if d.Expect(`target gave (\d+)`)[1] == "0" {
		t.Error("network-online.target was reached on an offline machine")
	}
	d.Expect("back again")

	t.Log("the way back")
	d.withStream(func() { t.Log(d.SSH("rm /run/ran; netup takeover --undo; ifup -a")) })
	wantText(t, d.SSH("pgrep -a dhclient; ifquery --state; systemctl is-enabled networking; test ! -e /run/ran"), "dhclient.br1005.pid", "bond0=bond0", "enabled")
	if now := leases(); now != lease {
		t.Errorf("the server's leases were\n%sand are\n%s", lease, now)
	}
}
