package interfaces

import (
	"fmt"
	"strings"
	"testing"
)

func TestEthtoolOptionsBecomeCommands(t *testing.T) {
	for options, want := range map[string]string{
		"link-speed 100; link-speed 1000; link-duplex full; link-autoneg no": `ethtool -s "$IFACE" speed 1000 duplex full autoneg off; []`,
		"link-speed 1000; link-autoneg yes":                                  `ethtool -s "$IFACE" autoneg on; [/n/f:2: warning: the speed has no effect`,
		"gro-offload off; ring-rx 512; ethtool-offload-sg 1; link-fec rs":    `ethtool -K "$IFACE" gro off sg on; ethtool -G "$IFACE" rx 512; ethtool --set-fec "$IFACE" encoding rs; []`,
		"ethtool-coalesce-rx-usecs 1; ethtool-ethernet-wol g":                `ethtool -C "$IFACE" rx-usecs 1; ethtool -s "$IFACE" wol g; []`,
		"ethtool-ethernet-wol s 02:00:5e:00:53:01":                           `ethtool -s "$IFACE" wol s sopass 02:00:5e:00:53:01; []`,
		"ethtool-coalesce-adaptive-rx yes":                                   `ethtool -C "$IFACE" adaptive-rx on; []`,
		"link-speed 10G":                                                     `[/n/f:2: error: link-speed: "10G"`,
		"link-duplex ful":                                                    `[/n/f:2: error: link-duplex: "ful"`,
		"link-autoneg of":                                                    `[/n/f:2: error: link-autoneg: "of"`,
		"ring-rx MAX":                                                        `[/n/f:2: error: ring-rx: "MAX"`,
		"link-speed $(reboot)":                                               `[/n/f:2: error: link-speed: "$(reboot)" is not for ethtool`,
		"ethtool-offload-`id` on":                                            "[/n/f:2: error: ",
		"link-speedy 1":                                                      "[/n/f:2: warning: unknown option",
	} {
		c, got := parse("iface a\n"+strings.ReplaceAll(options, "; ", "\n")), ""
		for _, command := range c.Links[0].Ifupdown.Stanzas[0].Commands {
			got += command.Text + "; "
		}
		if got += fmt.Sprint(c.Problems); !strings.HasPrefix(got, want) {
			t.Errorf("%s:\ngot  %s\nwant %s", options, got, want)
		}
	}
}

func TestRarerWordsOfIfupdown2(t *testing.T) {
	run(t, []example{
		{"mstpd's list of ports", "iface b; mstpctl-ports x y; mstpctl-stp on", "b bridge [x y] | x | y", nil},
		{"a multicast group with no parent", "iface v; vxlan-id 1; vxlan-mcastgrp 239.1.1.1", "v vxlan on:ipmr-lo | ipmr-lo dummy", nil},
		{"an IPv6 peer", "iface a; address 2001:db8::1/64; pointopoint 2001:db8::2/128; scope universe; address-purge no", "a 2001:db8::1/64 peer:2001:db8::2", nil},
		{"xfrm", "auto x; iface x; xfrm-id 1; xfrm-physdev a", "x auto BROKEN", []string{`3: error: "xfrm-id": netup does not support IPsec`}},
	})
}
