package initramfs

import (
	"io/fs"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

func TestWhichArgumentsStartTheNetwork(t *testing.T) {
	for _, c := range []struct {
		image, kernel string
		want          bool
	}{
		{"", "root=/dev/sda BOOTIF=01-02-00-00-00-00-01", false},
		{"", "ip=dhcp", true},
		{"", "ip=", false},
		{"ip=auto", "", false},
		{"ip=eth0:dhcp", "", true},
		{"ip=eth0:dhcp", "ip=off", false},
	} {
		all := arguments(strings.Fields(c.image + " " + c.kernel))
		if got := all.askForLinks(strings.Fields(c.kernel)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestVariablesBecomeAnArgument(t *testing.T) {
	for _, c := range []struct{ ip, device, kernel, want string }{
		{"", "", "", ""},
		{"dhcp", "", "", "ip=dhcp"},
		{"", "eth1", "", "ip=:::::eth1:"},
		{"dhcp", "eth1", "", "ip=:::::eth1:dhcp"},
		{"dhcp", "eth1", "BOOTIF=01-02-00-00-00-00-01", "ip=dhcp"},
		{"192.0.2.9::192.0.2.1:24", "eth1", "", "ip=192.0.2.9::192.0.2.1:24::eth1"},
		{"192.0.2.9::192.0.2.1:24::eth0:off", "eth1", "", "ip=192.0.2.9::192.0.2.1:24::eth0:off"},
		{"dhcp", "", "ip=dhcp", ""},
		{"dhcp", "eth1", "ip=dhcp", "bootdev=eth1"},
		{"eth0:dhcp", "eth1", "ip=eth0:dhcp", ""},
	} {
		if got := fromVariables(c.ip, c.device, strings.Fields(c.kernel)); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestDownloadedRootNeedsNoNetworkLater(t *testing.T) {
	for root, want := range map[string]bool{"live:https://example.test/a": true, "live:nfs://example.test/a": false, "nbd:a:b": false} {
		if got := (arguments{"root=" + root}).downloadRoot(); got != want {
			t.Errorf("%s: got %v", root, got)
		}
	}
}

func TestLimits(t *testing.T) {
	start := clock.Instant(5 * time.Second)
	for _, c := range []struct {
		boot          model.Boot
		fetcher, root clock.Instant
		afterAnHour   Step
	}{
		{model.Boot{NeedNet: true}, clock.Never, start.Add(localLimit), stepNone},
		{model.Boot{Limit: time.Second}, start.Add(time.Second), start.Add(time.Second), stepNone},
		{model.Boot{Limit: 5 * time.Minute}, start.Add(5 * time.Minute), start.Add(localLimit), stepNone},
		{model.Boot{NetRoot: true}, clock.Never, clock.Never, stepWait},
		{model.Boot{NetRoot: true, Limit: 5 * time.Minute}, start.Add(5 * time.Minute), start.Add(5 * time.Minute), stepGiveUp},
	} {
		g, late := newGoal(c.boot, wish{Since: start}), start.Add(time.Hour)
		if g.deadline() != c.fetcher || g.rootDeadline() != c.root || g.patience(late, false) != c.afterAnHour {
			t.Errorf("%+v: got %v, %v, %q", c, g.deadline(), g.rootDeadline(), g.patience(late, false))
		}
		if g.patience(late, true) != stepNone {
			t.Errorf("%+v: the queue must keep its own time once the network works", c)
		}
	}
}

func TestLeaseTextsStayTextInTheShell(t *testing.T) {
	const text = `/a b'; echo $(echo x) "\ ` + "`echo y`"
	l := link{"eth0", client.Link{Lease: &client.Lease{RootPath: text + "\n\x00\x1b"}}}
	for variable, script := range map[string][]byte{"new_root_path": l.dhcpOptions(), "ROOTPATH": l.ipconfig(&client.Status{}, netip.Addr{})} {
		if got := sourced(t, script, "$"+variable); got != text {
			t.Errorf("%s: got %q", variable, got)
		}
	}
}

func TestIPConfigFile(t *testing.T) {
	addr, prefix := netip.MustParseAddr, netip.MustParsePrefix
	status := &client.Status{DNS: []netip.Addr{addr("2001:db8::53"), addr("203.0.113.53")}, Links: map[string]client.Link{
		"lo":   {Carrier: true, Addresses: []netip.Prefix{prefix("127.0.0.1/8")}},
		"eth0": {Carrier: true, Addresses: []netip.Prefix{prefix("fe80::1/64")}},
		"eth1": {Carrier: true, State: client.StateUsable, Addresses: []netip.Prefix{prefix("2001:db8::9/64")}},
		"eth2": {
			Carrier: true, State: client.StateUsable, Addresses: []netip.Prefix{prefix("192.0.2.9/25")},
			Gateways: []client.Gateway{{Address: addr("192.0.2.1")}},
			Lease:    &client.Lease{Server: addr("192.0.2.2"), Acquired: 4.5, Expires: 3604.5},
		},
	}}
	links := addressed(status)
	if len(links) != 2 {
		t.Fatalf("got %v", links)
	}
	for i, wanted := range []string{
		`DEVICE='eth2' PROTO='dhcp' IPV4ADDR='192.0.2.9' IPV4BROADCAST='192.0.2.127' IPV4NETMASK='255.255.255.128'
		IPV4GATEWAY='192.0.2.1' IPV4DNS0='203.0.113.53' IPV4DNS1='0.0.0.0' ROOTSERVER='192.0.2.2' DHCPLEASETIME='3600'`,
		`DEVICE='eth1' PROTO='none' IPV4ADDR='' IPV4NETMASK='0.0.0.0'`,
	} {
		got := string(links[i].ipconfig(status, netip.Addr{}))
		for line := range strings.FieldsSeq(wanted) {
			if !strings.Contains(got, line+"\n") {
				t.Errorf("%s is missing from:\n%s", line, got)
			}
		}
	}
}

// tree takes "path", "path=text" and "path->target".
func tree(entries ...string) fs.FS {
	files := fstest.MapFS{}
	for _, entry := range entries {
		if path, target, isLink := strings.Cut(entry, "->"); isLink {
			files[path] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		} else {
			path, text, _ := strings.Cut(entry, "=")
			files[path] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	return files
}

func TestWhetherNetupFollows(t *testing.T) {
	const (
		unit   = "usr/lib/systemd/system/netup.service"
		wanted = "etc/systemd/system/multi-user.target.wants/netup.service->/" + unit
		preset = "etc/systemd/system-preset/20-ignition.preset=enable netup.service\n"
	)
	for name, c := range map[string]struct {
		root fs.FS
		want bool
	}{
		"installed":               {tree(unit), false},
		"enabled":                 {tree(unit, wanted), true},
		"enabled, then removed":   {tree(wanted), false},
		"masked":                  {tree(unit, wanted, "etc/systemd/system/netup.service->/dev/null"), false},
		"enabled by Ignition":     {tree(unit, preset), true},
		"disabled after Ignition": {tree(unit, preset, "etc/machine-id=1234"), false},
	} {
		if got := enabled(c.root); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestNetworkStorage(t *testing.T) {
	for entry, want := range map[string]bool{
		"proc/mounts=/dev/sda /root ext4 rw 0 0\n":     false,
		"proc/mounts=192.0.2.1:/a /root nfs4 rw 0 0\n": true,
		"sys/block/nbd0/size":                          false,
		"sys/block/nbd0/pid":                           true,
		"sys/class/iscsi_session/session1":             true,
		"sys/class/nvme/nvme0/transport=pcie\n":        false,
		"sys/class/nvme/nvme0/transport=tcp\n":         true,
	} {
		if got := usesNetworkStorage(tree(entry)); got != want {
			t.Errorf("%q: got %v", entry, got)
		}
	}
}

func TestConsoleShowsCausesThatLastButNotEachCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		n := narrator{out: &out, goal: "the network"}
		for _, reason := range []client.Reason{{Code: "a", Text: "no carrier"}, {Code: "b", Text: "1 request"}, {Code: "b", Text: "2 requests"}} {
			n.waiting([]client.Reason{{Code: "brief", Text: "a step on the way"}})
			n.waiting([]client.Reason{reason})
			time.Sleep(2 * tellAfter)
		}
		n.waiting([]client.Reason{{Code: "c", Text: "the last step"}})
		n.waiting(nil)
		time.Sleep(2 * tellAfter)
		n.mu.Lock()
		defer n.mu.Unlock()
		if want := "netup: waiting for the network: no carrier\nnetup: waiting for the network: 1 request\n"; out.String() != want {
			t.Errorf("got %q", out.String())
		}
	})
}
