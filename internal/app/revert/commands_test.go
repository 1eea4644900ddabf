package revert

import "testing"

func TestUndoes(t *testing.T) {
	for command, want := range map[string]bool{
		"ip route add 10.0.0.0/8 via 192.0.2.1 dev $IFACE":       true,
		"/sbin/ip -6 ru add from ::1 table 7 2>/dev/null || :":   true,
		"ip a flush dev ${IFACE}; sleep 1 && ip l set eth0 down": true,
		"ip link set dev eth0 mtu 9000 master br0 up":            true,
		"ip link add mv0 link eth0 type macvlan":                 true,
		"ip tuntap add tap0 mode tap":                            true,
		"ip tuntap del tap0 mode tap":                            false,
		"ip link set eth0 netns blue":                            false,
		"ip link set br0 type bridge stp_state 1":                false,
		"ip -n blue route add default dev eth0":                  false,
		"ip neigh add 192.0.2.1 lladdr 02:00:00:00:00:01":        false,
		"ip route add default dev eth0 && nft -f rules":          false,
		"(sleep 9; ip route add default dev eth0) &":             false,
		"ip route add $(cat /etc/route)":                         false,
		"echo 1 >/proc/sys/net/ipv4/ip_forward":                  false,
		"iptables -F":                                            false,
	} {
		if got := Undoes(command); got != want {
			t.Errorf("Undoes(%q) is %v", command, got)
		}
	}
}
