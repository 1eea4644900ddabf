package cmdline

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

const (
	on    = "dhcp4, auto6, either family"
	mac1  = "02:00:5e:00:53:0a"
	pxe   = " BOOTIF=01-02-00-5E-00-53-0A"
	boots = "; boot device " + mac1
)

var grammar = []struct{ args, want string }{
	// Words.
	{`quiet ip= foo="a ip=dhcp" netup.keep rd.netup.x=1 IP=dhcp`, ""},
	{"\ufeff\"ip=eth0:dhcp\"\r\n\tip=\"eth1:dhcp\"", "eth0: dhcp4; eth1: dhcp4"},
	{`it's # \ -- --- ip=dhcp`, "*: dhcp4"},
	{`ip=dhcp rd.net.dhcp.vendor_class="a b`, "*: dhcp4, vendor a b"},
	{"rd.neednet", "network needed"},
	{"rd.neednet=1 rd.neednet=off", ""},

	// Methods.
	{"ip=on", "*: " + on},
	{"ip=any", "*: " + on},
	{"ip=auto", "*: " + on},
	{"ip=::::::", "*: " + on},
	{"ip=:dhcp", "*: dhcp4"},
	{"ip=single-dhcp", "*: dhcp4, first lease only"},
	{"ip=dhcp6", "*: dhcp6"},
	{"ip=auto6", "*: auto6"},
	{"ip=either6", "*: either6"},
	{"ip=eth0:link6", "eth0: link6, accept_ra=0"},
	{"ip=dhcp,dhcp6", "*: dhcp4, dhcp6"},
	{"ip=eth0:auto6,dhcp", "eth0: dhcp4, auto6"},
	{"ip=dhcp,1,a,b", "*: dhcp4, client id 01612c62"},
	{"ip=bootp", "*: dhcp4; warning"},
	{"ip=:::::eth0:both", "eth0: dhcp4; warning"},
	{"ip=off", "*:"},
	{"ip=eth0:static ip=dhcp", "eth0: accept_ra=0; *: dhcp4"},
	{"ip=eth0", "eth0: " + on + "; warning"},
	{"ip=eth0:", "eth0: " + on},
	{"ip=192.0.2.5:::24::eth0:on", "eth0: 192.0.2.5/24, auto6, either family"},
	{"ip=[2001:db8::5]:::::eth0:on", "eth0: 2001:db8::5/64, " + on},
	{"ip=192.0.2.5:::24::eth0:dhcp", "eth0: 192.0.2.5/24, dhcp4"},

	// Several for one link.
	{"ip=eth0:dhcp ip=eth0:dhcp6", "eth0: dhcp4, dhcp6"},
	{"ip=eth0:dhcp ip=192.0.2.5:::24::eth0:none ip=192.0.2.5:::24::eth0:off", "eth0: 192.0.2.5/24, dhcp4"},
	{"ip=192.0.2.5::192.0.2.1:24::eth0 ip=eth0:dhcp ip=eth0:off", "eth0: accept_ra=0"},
	{"ip=192.0.2.5:::24::eth0:none ip=eth0:none:9000", "eth0: mtu 9000, 192.0.2.5/24"},
	{"ip=eth0:dhcp ip=::::node:eth0:off", "eth0: dhcp4; host name node"},
	{"ip=eth0:link-local", "eth0: link6, accept_ra=0; warning"},
	{"ip=dhcp BOOTIF=06-02-00-5e-00-53-0a", mac1 + ": dhcp4" + boots},
	{"ip=192.0.2.005:::255.255.255.000::eth0", "eth0: 192.0.2.5/24"},
	{"ip=eth0:dhcp ip=eth0:static", "eth0: dhcp4"},
	{"ip=eth0:off ip=eth0:dhcp", "eth0: dhcp4"},
	{"ip=auto ip=off", "*:"},

	// Fields.
	{"ip=10.1.2.3:::::a ip=172.16.0.3:::::b ip=192.0.2.3:::0.0.0.0::c", "a: 10.1.2.3/8; b: 172.16.0.3/16; c: 192.0.2.3/24"},
	{"ip=10.0.0.5/22:::::a ip=10.0.0.6/22:::255.255.255.0::b", "a: 10.0.0.5/22; b: 10.0.0.6/24"},
	{"ip=[2001:db8::5/56]:::::a ip=[2001:db8::6]/48:::::b", "a: 2001:db8::5/56; b: 2001:db8::6/48"},
	{"ip=0.0.0.0:0.0.0.0:0.0.0.0:0.0.0.0::eth0:dhcp:0.0.0.0", "eth0: dhcp4"},
	{"ip=192.0.2.5:192.0.2.9:192.0.2.1:255.255.255.0", "*: 192.0.2.5/24, gateway 192.0.2.1"},
	{"ip=192.0.2.5:192.0.2.9::255.255.255.255::eth0", "eth0: 192.0.2.5/32, peer 192.0.2.9"},
	{"ip=::::a.example:eth0:dhcp ip=::::b.example:eth1:dhcp ip=eth2:dhcp", "eth0: dhcp4; eth1: dhcp4; eth2: dhcp4; host name b.example"},
	{"ip=eth0.5:dhcp", "eth0.5: dhcp4"},
	{"ip=02-00-5E-00-53-0A:dhcp:1400", mac1 + ": mtu 1400, dhcp4"},
	{"ip=[" + mac1 + "]:dhcp", mac1 + ": dhcp4"},
	{"ip=" + mac1 + ":dhcp", mac1 + ": dhcp4"},
	{"ip=" + mac1, mac1 + ": " + on},
	{"ip=192.0.2.5:::24::" + mac1 + ":static:9000", mac1 + ": mtu 9000, 192.0.2.5/24"},
	{"ip=eth0:dhcp:1400:" + mac1, "eth0: mtu 1400, mac " + mac1 + ", dhcp4"},
	{"ip=:::::eth0:dhcp::" + mac1, "eth0: mac " + mac1 + ", dhcp4"},
	{"nameserver=192.0.2.55,[2001:db8::53],192.0.2.53 ip=eth0:dhcp::192.0.2.53:192.0.2.123", "eth0: dhcp4; dns 192.0.2.53 192.0.2.55 2001:db8::53; ntp 192.0.2.123"},
	{"ip=192.0.2.5 netmask=255.255.255.128 gateway=192.0.2.1 hostname=h mtu=1400 ksdevice=eth1", "eth1: mtu 1400, 192.0.2.5/25, gateway 192.0.2.1; host name h"},
	{"ip=192.0.2.5 ksdevice=bootif" + pxe, mac1 + ": 192.0.2.5/24" + boots},
	{"ip=dhcp netmask=x gateway=y hostname=h mtu=1 ksdevice=eth1", "*: dhcp4"},

	// A fault costs the argument, or only a field that the link can do without.
	{"ip=192.0.2.300:::::eth0 ip=eth1:dhcp", "eth1: dhcp4; error"},
	{"ip=192.0.2.5:::24:a$b:eth0:none:192.0.2.999:192.0.2.54", "eth0: 192.0.2.5/24; dns 192.0.2.54; error; error"},

	// The boot device and names.
	{pxe, mac1 + ": " + on + boots},
	{"bootif=" + mac1 + " ip=dhcp", mac1 + ": dhcp4" + boots},
	{"BOOTIF=01-00-5e-00-53-0a ip=eth0:dhcp", "eth0: dhcp4; boot device 01:00:5e:00:53:0a"},
	{"ip=dhcp rd.bootif=0" + pxe, "*: dhcp4"},
	{"ip=::::h:BOOTIF ip6=off" + pxe, mac1 + ": " + on + "; host name h" + boots},
	{"ip=off ip6=dhcp" + pxe, mac1 + ": dhcp6" + boots},
	{"ip6=dhcp", "*: dhcp6"},
	{"bootdev=eth1 ip=dhcp" + pxe, mac1 + ": dhcp4; eth1: " + on + "; boot device eth1"},
	{"bootdev=eth1 ip=dhcp", "*: dhcp4; eth1: dhcp4; boot device eth1"},
	{"bootdev=eth0 bridge", "eth0:; br0: bridge on eth0, " + on + "; boot device eth0"},
	{"ifname=lan:02:00:5E:00:53:0A", "rename " + mac1 + " to lan"},
	{"ip=dhcp ifname=lan:" + mac1 + pxe, "lan: dhcp4; rename " + mac1 + " to lan; boot device lan"},

	// Bonds, bridges and VLANs.
	{"bond", "eth0:; eth1:; bond0: bond on eth0+eth1, " + on},
	{"bond=b:x,x:arp_ip_target=192.0.2.1;192.0.2.2,192.0.2.3:9000 ip=b:dhcp",
		"x:; b: bond on x, arp_ip_target 192.0.2.1 192.0.2.2, arp_ip_target 192.0.2.3, mtu 9000, dhcp4"},
	{"ip=b:dhcp:1400 bond=b:x::9000", "x:; b: bond on x, mtu 1400, dhcp4"},
	{"bond=b:x:ad_actor_system=" + mac1 + ",mode=4:9000 ip=b:dhcp", "x:; b: bond on x, ad_actor_system " + mac1 + ", mode 4, mtu 9000, dhcp4"},
	{"bond=b:x:slaves=y,miimom=1 ip=b:dhcp", "x:; b: bond on x, dhcp4; warning; warning"},
	{"vlan=vlan0010:x:7 ip=x:dhcp", "x: dhcp4; vlan0010: vlan on x, id 10, " + on + "; warning"},
	{"bridge=br:mgmt5 vlan=mgmt5:b bond=b:x", "x:; b: bond on x; mgmt5: vlan on b, id 5; br: bridge on mgmt5, " + on},
	{"bridge=br:x ip=dhcp", "x:; br: bridge on x, " + on + "; *: dhcp4"},
	{"bridge=br:x ip=192.0.2.5:::24 ip=[2001:db8::5]:::64", "x:; br: bridge on x, 192.0.2.5/24, 2001:db8::5/64"},
	{"bridge=a:x bridge=b:y ip=192.0.2.5:::24", "x:; a: bridge on x, " + on + "; y:; b: bridge on y, " + on + "; *: 192.0.2.5/24"},

	// Routes.
	{"ip=a:dhcp ip=192.0.2.5:::24::b rd.route=10.1.2.3/8:192.0.2.1 rd.route=10.0.0.1:198.51.100.1",
		"a: route 10.0.0.1/32 via 198.51.100.1, dhcp4; b: 192.0.2.5/24, route 10.0.0.0/8 via 192.0.2.1"},
	{"ip=a:dhcp ip=b:dhcp bootdev=b rd.route=10.0.0.0/8:", "a: dhcp4; b: route 10.0.0.0/8 on-link, dhcp4; boot device b"},
	{"bridge=br:x ip=a:none ip=c:dhcp ip=br:dhcp rd.route=10.0.0.0/8:", "x:; br: bridge on x, dhcp4; a: accept_ra=0; c: route 10.0.0.0/8 on-link, dhcp4"},
	{"ip=dhcp6 rd.route=[::/0]:[fe80::1]:" + mac1, "*: dhcp6; " + mac1 + ": route ::/0 via fe80::1, dhcp6"},
	{"rd.route=0.0.0.0/0:192.0.2.1", "*: route 0.0.0.0/0 via 192.0.2.1, " + on},

	// DHCP settings.
	{"ip=a:dhcp rd.net.dhcp.client-id=a:01-AB rd.peerdns=0", "a: dhcp4, client id 01ab; no dns from leases"},
	{"ip=a:dhcp rd.net.dhcp.client-id=a:@x:y rd.net.dhcp.vendor-class=1 dhcpclass=2", "a: dhcp4, client id 00783a79, vendor 2"},
	{"rd.neednet dhcpclass=v", "*: " + on + ", vendor v; network needed"},
	{"rd.net.dhcp.dscp=CS4 rd.net.dns-backend=x rd.ethtool=eth0:on", "warning; warning; warning"},

	// Roots and targets.
	{"root=UUID=1 root=LABEL=a url=http://a.example/", ""},
	{"root=/dev/disk/by-path/ip-192.0.2.9:3260-iscsi", ""},
	{"root=live:CDLABEL=x", ""},
	{"root=live:/dev/sr0", ""},
	{"root=dhcp", "network root"},
	{"root=dhcp6", "*: dhcp6; network root"},
	{"root=nfs", "network root"},
	{"boot=nfs", "network root"},
	{"rd.iscsi.firmware", "network root"},
	{"netroot=other", "network root"},
	{"root=/dev/nfs nfsroot=192.0.2.9:/srv,vers=3", "network root; targets 192.0.2.9"},
	{"nfsroot=/srv ip=:192.0.2.9::::eth0:dhcp", "eth0: dhcp4; network root; targets 192.0.2.9"},
	{"root=/srv/root", "network root"},
	{"root=192.0.2.9:/srv", "network root; targets 192.0.2.9"},
	{"root=nfs4:[2001:db8::9]:/srv:ro", "network root; targets 2001:db8::9"},
	{"root=nfs:/srv:ro", "network root"},
	{"root=nfs://files.example/srv", "network root; targets files.example"},
	{"netroot=iscsi:u:p@192.0.2.9::3260::iqn.x netroot=iscsi:[2001:db8::9]::::iqn.x iscsiroot=192.0.2.9::::iqn.x",
		"network root; targets 192.0.2.9 2001:db8::9; one is enough of 192.0.2.9 2001:db8::9"},
	{"root=nbd:192.0.2.8:root netroot=iscsi:192.0.2.9::::iqn.x netroot=iscsi:", "network root; targets 192.0.2.8 192.0.2.9"},
	{"iscsi_target_ip=192.0.2.9 iscsi_target_name=iqn.x", "targets 192.0.2.9"},
	{"iscsi_target_ip=192.0.2.9", ""},
	{"root=nbd:disk.example:root:ext4", "network root; targets disk.example"},
	{"nbdroot=192.0.2.9,root,nbd0", "network root; targets 192.0.2.9"},
	{"root=cifs://u:p@files.example/srv", "network root; targets files.example"},
	{"root=squash:http://192.0.2.9:5248/x", "network root; targets 192.0.2.9"},
	{"root=tftp://[2001:db8::9]/x", "network root; targets 2001:db8::9"},
	{"ignition.config.url=http://a.example/", ""},
	{"ignition.firstboot ignition.config.url=https://a.example/ coreos.live.rootfs_url=http://b.example/", "targets a.example b.example"},
	{"flatcar.first_boot=detected ignition.config.url=s3://bucket/x", ""},

	// Limits.
	{"rd.net.timeout.carrier=30 rd.net.timeout.ifup=1 rd.net.timeout.route=1 rd.net.timeout.ipv6dad=1 rd.net.timeout.ipv6auto=1", ""},
	{"rd.net.timeout.dhcp=45", "limit 45s"},
	{"rd.net.dhcp.retry=2 rd.net.timeout.carrier=30 rd.net.timeout.iflink=5", "limit 3m35s"},
	{"rd.net.timeout.dhcp=infinity rd.net.dhcp.retry=2", ""},
	{"rd.net.timeout.dhcp=999999 rd.net.dhcp.retry=2147483647", ""},
	{"rd.net.timeout.ip-required=5", "second family 5s"},
}

func TestGrammar(t *testing.T) {
	for _, c := range grammar {
		config := parse(c.args, nil)
		if got := strings.Join(describe(config), "; "); got != c.want {
			t.Errorf("%s\n got %s\nwant %s\n%v", c.args, got, c.want, config.Problems)
		}
	}
}

func TestErrorsQuoteTheArgumentAndTheField(t *testing.T) {
	for arg, want := range map[string]string{
		"ip=192.0.2.310":                              `address: "192.0.2.310"`,
		"ip=224.0.0.1:::24::eth0":                     `"224.0.0.1" is not the address of one machine`,
		"ip=192.0.2.5::192.0.2:24::eth0":              `gateway: "192.0.2"`,
		"ip=192.0.2.5::[fe80::1]:24::eth0":            "not an IPv4 address",
		"ip=192.0.2.5:::255.0.255.0::eth0":            `netmask: "255.0.255.0"`,
		"ip=192.0.2.5:::33::eth0":                     `netmask: "33"`,
		"ip=[2001:db8::5]:::129::eth0":                `netmask: "129"`,
		"ip=[2001:db8::5:::64::eth0":                  "address: ",
		"ip=2001:db8::5:::64::eth0:none":              "goes in brackets",
		"ip=eth0:dchp":                                `did you mean "dhcp"?`,
		"ip=rarp":                                     `method: "rarp"`,
		"ip=dhcp,256,x":                               "client id",
		"ip=a-name-that-is-too-long:dhcp":             "too long",
		"vlan=ib0.7:ib0":                              "InfiniBand",
		"ip=80" + strings.Repeat("-0a", 19) + ":dhcp": "InfiniBand",
		"ip=80" + strings.Repeat(":0a", 19) + ":dhcp": "InfiniBand",
		"ifname=x:80" + strings.Repeat(":0a", 19):     "InfiniBand",
		"BOOTIF=20-80" + strings.Repeat("-0a", 19):    "InfiniBand",
		"ip=BOOTIF:dhcp":                              "there is none",
		"ip6=maybe":                                   `"maybe"`,
		"BOOTIF=01-02":                                `"01-02"`,
		"vlan=eth0.4095:eth0":                         `VLAN id: "4095"`,
		"vlan=mgmt:eth0":                              "does not end in the VLAN id",
		"vlan=eth0.5":                                 "has no parent",
		"bond=b:x:mode=1:9000:y":                      `"y" is one field too many`,
		"bridge=br0:a/b":                              `"a/b"`,
		"bridge=lo:a":                                 "reserved",
		"team=team0:eth0":                             "use bond=",
		"ib.pkey=ib0.8004":                            "ib.pkey",
		"rd.znet=qeth":                                "rd.znet",
		"rd.route=10.0.0.0/33:192.0.2.1":              `destination: "33"`,
		"rd.route=2001:db8::/32:fe80::1":              "in brackets",
		"rd.route=[2001:db8::/32]:192.0.2.1:eth0":     "not an IPv6 address",
		"nameserver=dns.example":                      `name server: "dns.example"`,
		"ifname=lan":                                  "NAME:MAC",
		"ifname=lan:02:00":                            `"02:00"`,
		"rd.net.timeout.dhcp=soon":                    `"soon"`,
		"rd.net.dhcp.client-id=eth0:xyz":              `client id: "xyz"`,
	} {
		c := parse("quiet "+arg, nil)
		if len(c.Links) != 0 || len(c.Problems) != 1 || c.Problems[0].Severity != model.Error ||
			c.Problems[0].Pos.Arg != arg || !strings.Contains(c.Problems[0].Text, want) {
			t.Errorf("%s: got %v %v, want no link and one error with %s", arg, describe(c), c.Problems, want)
		}
	}
}

func TestHostNameIsSentInDHCP(t *testing.T) {
	c := parse("ip=::::a:eth0:dhcp ip=eth1:dhcp ip=::::b:eth2:dhcp", nil)
	for i, want := range []string{"a", "b", "b"} {
		if got := c.Links[i].DHCP().Hostname; got != want {
			t.Errorf("%s sends %q, want %q", c.Links[i].Name, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	if c := parse(strings.Repeat("ip=dhcp ", maxSize), nil); len(c.Links) != 0 || len(c.Problems) != 1 {
		t.Errorf("oversized arguments gave %v", describe(c))
	}
	if c := parse("nameserver="+strings.Repeat("x,", 1000), nil); len(c.Problems) != maxFaults {
		t.Errorf("one argument gave %d problems, want %d", len(c.Problems), maxFaults)
	}
}

// TestDocs checks each block of docs/cmdline.md in which arguments are followed by "=>" lines.
func TestDocs(t *testing.T) {
	page, err := os.ReadFile("../../docs/cmdline.md")
	if err != nil {
		t.Fatal(err)
	}
	examples := regexp.MustCompile(`(?m)^(\S.*)\n((?:  => .*\n)+)`).FindAllStringSubmatch(string(page), -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		if got := "  => " + strings.Join(describe(parse(example[1], nil)), "\n  => ") + "\n"; got != example[2] {
			t.Errorf("%s\ngives\n%sbut the page says\n%s", example[1], got, example[2])
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range grammar {
		f.Add(c.args)
	}
	f.Add("ip=ibft ip=a:fw rd.iscsi.ibft bond=ibft1.7")
	f.Fuzz(func(t *testing.T, args string) {
		c := parse(args, func() IBFT { return twoNICs })
		names := map[string]bool{}
		for _, l := range c.Links {
			if names[l.Name] || l.Select == model.ByName && value.LinkName(l.Name) != nil {
				t.Errorf("link %q is repeated or misnamed", l.Name)
			}
			names[l.Name] = true
		}
		for _, l := range c.Links {
			if l.Parent != "" && !names[l.Parent] || slices.ContainsFunc(l.Members, func(m string) bool { return !names[m] }) {
				t.Errorf("%s stands on a link that is not listed", l.Name)
			}
			if slices.ContainsFunc(l.Addresses, func(a model.Address) bool { return !a.Prefix.IsValid() }) ||
				slices.ContainsFunc(l.Routes, func(r model.Route) bool { return !r.To.IsValid() }) {
				t.Errorf("%s has an invalid address or route", l.Name)
			}
		}
		if c.Hostname != "" && value.Domain(c.Hostname) != nil || c.Boot.Limit < 0 {
			t.Errorf("host name %q, limit %v", c.Hostname, c.Boot.Limit)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, links := range []int{400, 4000} {
		var args strings.Builder
		for i := range links {
			fmt.Fprintf(&args, "vlan=v%d:eth0 ip=10.%d.%d.5:::24::v%[1]d rd.route=192.0.2.0/24:10.%[2]d.%[3]d.1 ", i+1, i/256, i%256)
		}
		b.Run(fmt.Sprint(links), func(b *testing.B) {
			for b.Loop() {
				parse(args.String(), nil)
			}
		})
	}
}
