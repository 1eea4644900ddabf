package keyfile

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/input/inputtest"
	"github.com/netup/netup/internal/kinds"
)

func TestSyntax(t *testing.T) {
	run(t, []example{
		{"as people edit it", "# x\r\n[connection]\r\n  type = 802-3-ethernet\r\ninterface-name\t=\teth0\r\n[802-3-ethernet]\r\nmtu=1 | [ipv4] | [ethernet] | mtu=1400 ", parts{"<eth0 mtu:1400"}, nil},
		{"the group tells the type", "[ethernet]", parts{"<* first-fit dhcp4 auto6"}, nil},
		{"empty", "# nothing", parts{"!<"}, parts{"a: warning"}},
		{"no type", "[ipv4]", parts{"!<"}, parts{"a:1: error: the profile has no type"}},
		{"misspelt type", "KIND ethrnet eth0", parts{"<eth0 broken"}, parts{`a:2: error: connection.type: "ethrnet" is no type of connection; did you mean "ethernet"?`}},
		{"byte order mark", "\ufeff[ethernet] | mtu=1400", parts{"mtu:1400"}, parts{"a:1: error: the file begins with a byte order mark"}},
		{"bad lines", "x=1 | NIC eth0 | ; note | hunter2 | [ipv4", parts{"<eth0 dhcp4"}, parts{"a:1: error", "a:5: error", "a:6: error: the line is neither", "a:7: error: a header"}},
		{"around a value", `NIC "eth0" | [ipv4] | method=disabled # off | [ipv6] | method=ignore `, parts{"<eth0 name"}, parts{"a:3: error", "a:5: error", "a:7: error"}},
		{"other booleans", "NIC eth0 | autoconnect=no", parts{"on-request"}, parts{"would use true; write false"}},
		{"unknown", "NIC eth0 | [ipv4] | adress1=x | address02=x | empty= | [ipv5] | a=b | [empty]", nil, parts{`error: ipv4.adress1: unknown key, which is not applied; did you mean "address1"?`, "warning: ipv4.address02", `error: [ipv5]`}},
		{"slips that would cut the link", "NIC - | interface_name=eth0 | [ipv4] | gatway=192.0.2.1 | dns-serach=a | [IPv6] | method=auto", nil, parts{"a:4: error", "a:6: error", "a:7: warning", "a:8: error"}},
		{"not applied", "NIC eth0 | timestamp=1 | [ethernet] | speed=0 | wake-on-lan=64 | [tc] | a=b | [proxy] | method=1", nil, parts{"wake-on-lan", "[tc]"}},
		{"long file", "NIC eth0 | " + strings.Repeat("\n", maxLines) + "autoconnect=false", parts{"<eth0 dhcp4"}, parts{"is not read"}},
		{"long line", "NIC eth0 | id=" + strings.Repeat("x", maxLine), parts{"<eth0"}, parts{"too long"}},
	})
}

func TestMatch(t *testing.T) {
	const mac = "NIC - | [ethernet] | mac-address="
	run(t, []example{
		{"by MAC", mac + "02:AB:00:00:00:01 || " + mac + "2;0;0;0;0;255;", parts{"<02:ab:00:00:00:01 by-mac", "<02:00:00:00:00:ff by-mac"}, nil},
		{"a bad MAC takes nothing", mac + "02:AB", parts{"!<"}, parts{"a:5: error"}},
		{"patterns", "NIC - | [match] | interface-name=en*;|eth*;!eno1; | driver=&ice", parts{"<en*|eth* first-fit", "name[en* eth*] not name[eno1] driver[ice]"}, nil},
		{"one name in a list", "NIC - | [match] | interface-name=eth0;", parts{"<eth0 dhcp4"}, nil},
		{"all that fit", "NIC - | multi-connect=3 | [match] | interface-name=eth0;en*", parts{"<eth0 dhcp4", "<en* pattern"}, nil},
		{"kernel arguments", "NIC eth0 | [match] | kernel-command-line=site=a || NIC eth1 | [match] | kernel-command-line=site;!debug", parts{"!eth0", "<eth1"}, nil},
		{"priority", "NIC eth0 || NIC eth0 | autoconnect-priority=1 | [ethernet] | mtu=1400 || NIC eth0 | autoconnect=false | autoconnect-priority=9", parts{"<eth0 mtu:1400", "!#"}, nil},
		{"tie", "NIC eth0 | [ethernet] | mtu=1400 || NIC eth0", parts{"mtu:1400", "!#"}, parts{"b:1: warning: the profile is not used"}},
		{"a name goes before a catch-all", "NIC - | multi-connect=3 || NIC eth0", parts{"name[eth0]><* every"}, nil},
		{"unless that ranks higher", "NIC - | multi-connect=3 | autoconnect-priority=1 || NIC eth0", parts{"!eth0"}, nil},
		{"a narrower rival leaves room", "NIC eth0 | [match] | driver=ice || NIC eth0", parts{"<eth0#2 first-fit"}, nil},
		{"two catch-alls", "NIC - || NIC -", parts{"<* first-fit", "<*#2 first-fit"}, nil},
	})
}

func TestStacks(t *testing.T) {
	const uuid, member = "7c1f0d52-6a0e-5b8c-9d31-2f4e8a60b100", " | master=bond0 | slave-type=bond"
	run(t, []example{
		{"bond by UUID", "KIND bond bond0 | uuid=" + uuid + " || NIC eth0 | controller=" + uuid + " | [bond-port] | [ipv4] | method=auto", parts{"<bond0 bond on[eth0] miimon=100 dhcp4", "<eth0 name"}, nil},
		{"ARP monitor", "KIND bond bond0 | [bond] | arp_interval=50 | active_slave=eth0", parts{"primary=eth0 arp_interval=50 dhcp4"}, nil},
		{"bond slips", "KIND bond bond0 | [bond] | options=mode=802.3ad | lacp-rate=1", parts{"mode=802.3ad lacp_rate=1"}, parts{`"mode=802.3ad"`, `"lacp_rate=1"`}},
		{"a member starts its master", "KIND bond bond0 | autoconnect=false || NIC eth0" + member, parts{"<bond0 bond"}, nil},
		{"and no idle member with it", "KIND bond bond0 | autoconnect=false || NIC eth0 | autoconnect=false" + member + " || NIC eth1" + member, parts{"on[eth1]"}, parts{"does not join"}},
		{"an idle member", "KIND bond bond0 || NIC eth0 | autoconnect=false" + member, parts{"!on["}, parts{"does not join bond0"}},
		{"a master takes its members", "NIC eth0 | autoconnect-priority=5 || KIND bond bond0 | autoconnect-slaves=1 || NIC eth0 | autoconnect=false" + member, parts{"on[eth0]", "<eth0 on-request name"}, nil},
		{"no master", "NIC eth0" + member, parts{"<eth0 on-request name"}, parts{"a:4: warning"}},
		{"misspelt master", "KIND bond bond1 || NIC eth0" + member, nil, parts{`error: connection.master: the link is not started: no profile has the name or uuid "bond0"; did you mean "bond1"?`}},
		{"no name", "[bond]", parts{"!<"}, parts{"the bond has no name"}},
		{"bridge", "[bridge] | interface-name=br0 | multicast-query-interval=3125 || NIC eth0 | master=br0 | [bridge-port]", parts{"stp_state=true mcast_query_intvl=31.25", "<eth0 cost=100 disable_ipv6:1"}, nil},
		{"bridge VLANs", "KIND bridge br0 | [bridge] | vlan-filtering=true | vlan-default-pvid=7 || NIC eth0 | master=br0 | [bridge-port] | vlans=10 pvid untagged,20-29",
			parts{"self_vlans=7/pvid/untagged ", "port_vlans=7/pvid/untagged 10/pvid/untagged 20-29"}, nil},
		{"VLAN names", "[vlan] | id=100 | parent=enp175s0f0np0 | flags=2", parts{"<enp175s0f0n.100 vlan on[enp175s0f0np0] id=100 reorder_hdr=0 gvrp=1", "<enp175s0f0np0 on-request name"}, nil},
		{"VLAN by MAC", "KIND vlan v5 | [vlan] | id=5 | [ethernet] | mac-address=02:00:00:00:00:01", parts{"on[02:00:00:00:00:01]", "<02:00:00:00:00:01 by-mac"}, nil},
		{"parent by UUID", "KIND vlan v5 | [vlan] | parent=" + uuid + " || NIC - | uuid=" + uuid + " | [ethernet] | mac-address=02:00:00:00:00:01", parts{"on[02:00:00:00:00:01] id=0"}, nil},
		{"unknown UUID", "KIND vlan v5 | [vlan] | parent=" + uuid, parts{"<v5 broken"}, parts{"no profile has the uuid"}},
		{"an idle parent gets no lease", "KIND vlan v5 | [vlan] | parent=eth0 || NIC eth0 | autoconnect=false", parts{"<eth0 on-request name"}, parts{"its addresses are not applied"}},
		{"VXLAN", "KIND vxlan vx | [vxlan] | id=5 | remote=192.0.2.9", parts{"id=5 group=192.0.2.9 port=8472"}, nil},
		{"veth", "KIND veth a | [veth] | peer=b || KIND veth c", parts{"<a veth", "<c broken"}, parts{"no other end"}},
		{"VRF", "KIND vrf red | [vrf] | table=7 || NIC eth0 | master=red | slave-type=vrf", parts{"on[eth0] table=7", "<eth0 dhcp4"}, nil},
		{"macvlan", "KIND macvlan m | [macvlan] | parent=eth0 | mode=2 || KIND macvlan t | [macvlan] | tap=true", parts{"on[eth0] mode=bridge", "<t broken"}, parts{`"macvtap"`}},
		{"tunnels", "KIND ip-tunnel t | [ip-tunnel] | mode=7 | flags=1 || KIND ip-tunnel v | [ip-tunnel] | mode=5", parts{"<t ip6tnl ttl=0 mode=ipip6 encap_limit=none"}, parts{`"vti"`}},
		{"WireGuard", "KIND wireguard wg0 | [wireguard-peer.KEY=] | allowed-ips=0.0.0.0/0;", parts{"route_table=auto route_metric=50 public_key=KEY= allowed_ips=0.0.0.0/0;", "!dhcp4"}, nil},
		{"WireGuard's routes in the main table", "KIND wireguard wg0 | [wireguard] | ip4-auto-default-route=0 | [wireguard-peer.KEY=] | allowed-ips=0.0.0.0/0", parts{"route_table=main"}, nil},
		{"WireGuard with never-default", "KIND wireguard wg0 | [wireguard-peer.KEY=] | allowed-ips=0.0.0.0/0;::/0;10.1.0.0/16 | [ipv4] | " + manual4 + " | never-default=true",
			parts{"route(10.1.0.0/16 metric 50)", "!route_table", "!broken"}, nil},
		{"loopback", "KIND loopback lo | [ipv4] | method=manual | address1=127.0.0.1/8 | address2=192.0.2.9/32", parts{"<lo 192.0.2.9/32@0>"}, nil},
	})
}

func TestRefusals(t *testing.T) {
	run(t, []example{
		{"a type and its member", "KIND team team0 || NIC eth0 | master=team0 | slave-type=team", parts{"<team0 broken", "<eth0 broken name[eth0]"}, parts{`type "team"`, `member of a "team"`}},
		{"one that nothing starts", "KIND wifi wlan0 | autoconnect=false | [wifi] | ssid=x", nil, parts{"a:2: warning"}},
		{"nothing else of a refused file", "KIND vpn v | [vpn] | odd line", nil, parts{`"vpn"`}},
		{"a VPN leaves its NIC", "KIND vpn eth0 || NIC eth0", parts{"<eth0 dhcp4", "!broken"}, parts{`"vpn"`}},
		{"802.1X keeps its NIC", "NIC eth0 | [802-1x] | eap=tls", parts{"<eth0 broken name[eth0]"}, parts{"a:4: error: [802-1x]"}},
		{"sharing", "NIC eth0 | [ipv4] | method=shared", parts{"broken"}, parts{`"shared"`}},
		{"a stable MAC", "NIC eth0 | [ethernet] | cloned-mac-address=stable", parts{"<eth0 dhcp4"}, parts{`"stable"`}},
	})
}

func TestStandardFolders(t *testing.T) {
	const run, etc, uuid = "/run/NetworkManager/system-connections/", adminDir + "/", "7c1f0d52-6a0e-5b8c-9d31-2f4e8a60b10"
	nic := func(name, more string) string {
		return "[connection]\ntype=ethernet\ninterface-name=" + name + "\n" + more
	}
	files := inputtest.Folders{
		Texts: map[string]string{
			run + "a.nmconnection": nic("run0", "uuid="+uuid+"1"), etc + "other": nic("replaced0", "uuid="+uuid+"1"),
			run + "b.nmconnection": nic("run1", ""), etc + "b.nmconnection": nic("replaced1", ""),
			run + uuid + "2.nmmeta": inputtest.Null, etc + "c": nic("deleted", "uuid="+uuid+"2"),
			etc + "d.bak": nic("etc0", "uuid="+uuid+"3"), etc + "e": nic("copy", "uuid="+uuid+"3"),
			run + "plain": nic("skipped0", ""), etc + "f~": nic("skipped1", ""), etc + "f.Ab12Cd": nic("skipped2", ""), etc + ".f": nic("skipped3", ""),
			etc + "open": nic("skipped4", ""),

			"/etc/NetworkManager/conf.d/x.conf": "[connection]\nipv4.dhcp-client-id=mac\nipv4.route-metric=5\n[main]\ndns=none",
		},
		Modes: map[string]input.Access{etc + "open": {Mode: 0o644}},
	}
	want := parts{"<run0", "<run1", "<etc0", "!replaced", "!deleted", "!skipped", "!copy"}
	problems := parts{"x.conf:3: warning", "e:4: error: the file is not used", "chmod 600"}
	check(t, Parse(files, nil, host, kinds.All()), want, problems)
	check(t, Parse(files, []string{adminDir}, host, kinds.All()), parts{"<skipped4"}, problems[1:2])
}

func TestProblemsAreBounded(t *testing.T) {
	c := parse("NIC eth0 | " + strings.Repeat("x\n", 2*input.MaxProblems))
	if len(c.Problems) != input.MaxProblems || len(c.Links) != 1 {
		t.Errorf("%d problems and %d links", len(c.Problems), len(c.Links))
	}
}

func TestAnAbsentNICIsAwaitedAsLongAsTheProfileSays(t *testing.T) {
	got := map[string]time.Duration{}
	for _, l := range parse("NIC a || NIC b | wait-device-timeout=60000 || [connection] | type=vlan | [vlan] | parent=b | id=5").Links {
		got[l.Name] = l.DeviceGrace
	}
	if len(got) != 3 || got["a"] != 5*time.Second || got["b"] != time.Minute || got["b.5"] != time.Minute {
		t.Error(got)
	}
}
