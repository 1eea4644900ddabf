package keyfile

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/netup/netup/internal/core/machineid"
	"github.com/netup/netup/internal/core/model"
)

const (
	v4, v6  = "NIC eth0 | [ipv4] | ", "NIC eth0 | [ipv6] | "
	manual4 = "method=manual | address1=192.0.2.5/24"
	static  = v4 + manual4
)

func TestAddresses(t *testing.T) {
	run(t, []example{
		{"order and separators", v4 + "method=manual | address10=10.0.0.3/8,10.0.0.9 | addresses2=10.0.0.2;8;10.0.0.1; | address=10.0.0.4/8,0.0.0.0",
			parts{"10.0.0.4/8@100 10.0.0.2/8@100 10.0.0.3/8@100 gateway(0.0.0.0/0 via 10.0.0.1 metric 100)"}, nil},
		{"the key beats the address's gateway", static + ",192.0.2.1 | gateway=192.0.2.2", parts{"via 192.0.2.2", "!192.0.2.1"}, nil},
		{"the first IPv6 address is added last", v6 + "method=manual | address1=2001:db8::1/64 | address2=2001:db8::2", parts{"2001:db8::2/64@100 2001:db8::1/64", "accept_ra:0"}, parts{"has no prefix length"}},
		{"a bad one costs itself", static + " | address2=192.0.2.310/24 | address3=10.0.0.1/33 | address4=::1/64", parts{"192.0.2.5/24@100 ra_"}, parts{"a:7: error", "a:8: error", "a:9: error"}},
		{"a netmask", v4 + "method=manual | address1=10.0.0.1/255.0.0.0", parts{"10.0.0.1/8", "!gateway("}, parts{"for a gateway; write 10.0.0.1/8"}},
		{"a gateway and no length", v4 + "method=manual | address1=10.0.0.2,10.0.0.1", parts{"10.0.0.2/24", "via 10.0.0.1"}, parts{"warning"}},
		{"no method", v4 + "address1=192.0.2.5/24", parts{"192.0.2.5/24", "!dhcp4"}, parts{"add method=manual"}},
		{"misspelt method", v4 + "method=manaul", parts{"!dhcp4"}, parts{`did you mean "manual"?`}},
		{"manual with none", v4 + "method=manual", nil, parts{"manual needs an address"}},
		{"disabled with one", v4 + "method=disabled | address1=192.0.2.5/24 | [ipv6]", parts{"!192"}, parts{"allows no address"}},
		{"a gateway alone", v4 + "gateway=192.0.2.1", nil, parts{"a gateway and no address"}},
		{"IPv6 off", v6 + "method=disabled", parts{"disable_ipv6:1", "!auto6"}, nil},
		{"another SLAAC address", v4 + "method=disabled", nil, parts{"addr-gen-mode=eui64"}},
		{"the same SLAAC address, once there is an [ipv6] group", v4 + "method=disabled | [ipv6] | method=auto", nil, nil},
	})
}

func TestRoutesAndRules(t *testing.T) {
	run(t, []example{
		{"forms", static + " | route1=10.1.2.3/16,,7 | route0=0.0.0.0/0,192.0.2.1 | route0_options=table=254 | [ipv6] | route1=2001:db8::/32,5",
			parts{"gateway(0.0.0.0/0 via 192.0.2.1 metric 100)", "route(10.1.0.0/16 metric 7)", "route(2001:db8::/32 metric 5)"}, nil},
		{"options", static + " | route1=10.0.0.0/8,198.51.100.1 | route1_options=table=7,onlink=true,src=192.0.2.5,mtu=1400,cwnd=9 | route2=10.9.0.0/16 | route2_options=type=blackhole",
			parts{"via 198.51.100.1 table 7 src 192.0.2.5 metric 100 mtu 1400 onlink", "blackhole 10.9.0.0/16"}, parts{`"cwnd=9" is not applied`}},
		{"never in the wrong table", static + " | route1=0.0.0.0/0,192.0.2.1 | route1_options=tabel=7 | route2=10.0.0.0/8 | route2_options=tos=4", parts{"!route(", "!gateway"}, parts{`"table"?`, "tos=4"}},
		{"a table for all", static + ",192.0.2.1 | route-table=9", parts{"no-subnet route(192.0.2.0/24 table 9 src 192.0.2.5 metric 100) route(0.0.0.0/0 via 192.0.2.1 table 9", "!gateway"}, nil},
		{"a bad table", static + ",192.0.2.1 | route-table=isp", parts{"broken"}, parts{`"isp"`}},
		{"never-default", v4 + "address1=192.0.2.5/24,192.0.2.1 | method=auto | never-default=true", parts{"!gateway(", "ignores[gateway]"}, nil},
		{"rules", static + " | routing-rule1=priority 5 from 192.0.2.5 table 7 | routing-rule2=priority 6 to 10.0.0.0/8 type prohibit table 254 | routing-rule3=priority 7 fwmark 0x1 suppress_prefixlength 0",
			parts{"rule(priority 5 from 192.0.2.5/32 table 7)", "10.0.0.0/8 prohibit)", "0x1 table main suppress_prefixlength 0)"}, nil},
		{"bad rules", static + " | routing-rule1=table 7 | routing-rule2=priority 1 from ::1 table 7 | routing-rule3=priority 2 tos 4", parts{"!rule("}, parts{"no priority", "for IPv6", `not support "tos"`}},
		{"metrics", "NIC eth1 | [ipv4] | " + manual4 + " || " + static + " || KIND bridge br0 | [ipv4] | " + manual4 + " || NIC eth2 | [ipv4] | route-metric=7 | " + manual4,
			parts{"<eth0 auto6 192.0.2.5/24@100", "<eth1 auto6 192.0.2.5/24@101", "@425", "<eth2 auto6 192.0.2.5/24@7"}, nil},
	})
}

func TestNameServers(t *testing.T) {
	const other = " || NIC eth1 | [ipv4] | "
	run(t, []example{
		{"IPv4 first", v6 + "dns=2001:db8::53 | [ipv4] | dns=10.0.0.1;10.0.0.2;", parts{"dns[10.0.0.1 10.0.0.2 2001:db8::53]"}, nil},
		{"by default route", static + " | dns=10.0.0.1 | [ipv6] | method=disabled" + other + manual4 + ",192.0.2.1 | dns=10.0.0.2", parts{"dns[10.0.0.2 10.0.0.1]"}, nil},
		{"by priority", v4 + "dns=10.0.0.1" + other + "dns=10.0.0.2 | dns-priority=40", parts{"dns[10.0.0.2 10.0.0.1]"}, nil},
		{"negative priority", v4 + "dns=10.0.0.1" + other + "dns=10.0.0.2 | dns-priority=-1", parts{"dns[10.0.0.2 10.0.0.1]", "dns-up-to:1"}, nil},
		{"commas", v4 + "dns=10.0.0.1, 10.0.0.2", parts{"dns[10.0.0.1 10.0.0.2]"}, parts{`put only ";"`}},
	})
}

func TestAwaitedFamilies(t *testing.T) {
	run(t, []example{
		{"default", "NIC eth0", parts{"either"}, nil},
		{"static", static, parts{"unawaited6", "!either", "!unawaited4"}, nil},
		{"IPv6 may not fail", v6 + "may-fail=false", parts{"unawaited4", "!unawaited6"}, nil},
		{"neither may", v4 + "may-fail=false | [ipv6] | may-fail=false", parts{"!unawaited", "!either"}, nil},
		{"required-timeout", v4 + "required-timeout=20000", parts{"either grace:20s"}, nil},
	})
}

func TestDHCPIdentity(t *testing.T) {
	usual := model.Identity{DUID: machineid.UUIDDUID(host.MachineID), IAIDFrom: model.HashOfName, Yields: true}
	ll := model.Identity{DUID: model.LinkLayerDUID, WithMAC: true}
	for keys, want := range map[string]model.DHCPOptions{
		"dhcp-hostname=web":        {Hostname: "web"},
		"dhcp-send-hostname=false": {NoHostname: true},
		"dhcp-client-id=none":      {NoClientID: true},
		"dhcp-client-id=1:ab":      {ClientID: []byte{1, 0xab}},
		`dhcp-client-id=a\sb`:      {ClientID: []byte("\x00a b")},
		"dhcp-client-id=mac":       {Identity: [2]model.Identity{{WithMAC: true}}},

		"dhcp-client-id=duid | dhcp-iaid=7":                                {Identity: [2]model.Identity{{DUID: machineid.DUID(host.MachineID), IAID: 7, IAIDFrom: model.GivenIAID}}},
		"dhcp-client-id=ipv6-duid | [ipv6] | dhcp-duid=ll | dhcp-iaid=mac": {Identity: [2]model.Identity{ll, ll}},
	} {
		if want.Identity[model.IPv6].DUID == "" {
			want.Identity[model.IPv6] = usual
		}
		want.Metric = new(uint32(100))
		c := parse(v4 + keys)
		if diff := cmp.Diff(want, c.Links[0].DHCP()); diff != "" || c.Problems != nil {
			t.Errorf("%s: %v\n%s", keys, c.Problems, diff)
		}
	}
}
