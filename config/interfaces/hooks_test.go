package interfaces

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/netup/netup/internal/core/model"
)

func TestStanzasForHooks(t *testing.T) {
	c := parse(`auto a /x*=w
no-scripts a:1
iface a inet6 dhcp
	post-up one # for the shell \n
	my_speed 100
	up two \
	  three
	pre-up 3
	down 4
	pre-down 5
	post-down 6
iface a:1
	address 192.0.2.1/24
iface w
	use dhcp
`)
	want := []*model.Stanza{
		{
			Iface: "a", Logical: "a", Family: "inet6", Method: "dhcp", Class: "auto", Awaits: model.AwaitsDHCP6,
			Options: model.Options{{Name: "my-speed", Value: "100"}},
			Commands: []model.Command{
				{Phase: model.PostUp, Text: `one # for the shell \n`}, {Phase: model.PostUp, Text: "two \t  three"},
				{Phase: model.PreUp, Text: "3"}, {Phase: model.PreDown, Text: "4"}, {Phase: model.PreDown, Text: "5"}, {Phase: model.PostDown, Text: "6"},
			},
		},
		{Iface: "a:1", Logical: "a:1", Family: "inet", Method: "static", NoScripts: true, Follows: "a", Options: model.Options{{Name: "address", Value: "192.0.2.1/24"}}},
		{Logical: "w", Family: "inet", Method: "dhcp", Class: "auto", Awaits: model.AwaitsDHCP4, Options: model.Options{{Name: "use", Value: "dhcp"}}},
	}
	if diff := cmp.Diff(want, append(c.Links[0].Ifupdown.Stanzas, c.Links[1].Ifupdown.Stanzas...), cmpopts.IgnoreTypes(model.Pos{})); diff != "" {
		t.Error(diff)
	}
}

func TestMadeByHook(t *testing.T) {
	for stanza, want := range map[string]bool{
		"x\npre-up ip link add x type dummy":                            true,
		"x\npre-up /sbin/ip l a dev \"$IFACE\" type wireguard || true":  true,
		"x\npre-up modprobe y; ip link add link e name x type macvlan":  true,
		"x\npre-up ip link add y type veth peer name x":                 true,
		"x\npre-up ip link set eth3 name x":                             true,
		"x\npre-up ip -6 tunnel add ${IFACE} mode ip6gre":               true,
		"x\npre-up ip tuntap add mode tap dev x":                        true,
		"x\npre-up tunctl -u me -t x":                                   true,
		"x\npre-up brctl addbr x":                                       true,
		"x\npre-up openvpn --mktun --dev x":                             true,
		"x\npre-up iw phy phy0 interface add x type mesh":               true,
		"x\npre-up wg-quick up x":                                       true,
		"dummy0\npre-up modprobe dummy":                                 true,
		"vlan5\npre-up vconfig add e 5":                                 true,
		"tap0\ntx-offload off":                                          false,
		"tap0\nup true":                                                 false,
		"br0\nbridge-ports none\npre-up true":                           false,
		"eth0\npre-up ethtool -K eth0 gro off":                          false,
		"eth0\npre-up ip link set eth0 promisc on":                      false,
		"eth0\npre-up ip addr add 192.0.2.1/24 dev eth0":                false,
		"eth0\npre-up vconfig add eth0 5":                               false,
		"eth0\npre-up brctl addbr b; brctl addif b eth0":                false,
		"eth0\npre-up ip link add link $IFACE name m type macvlan":      false,
		"eth0\npre-up ip link add v type vxlan id 1 dev eth0 dstport 1": false,
	} {
		if got := parse("iface " + stanza).Links[0].MadeByHook; got != want {
			t.Errorf("%q: got %t", stanza, got)
		}
	}
}
