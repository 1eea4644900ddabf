package reload_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A file is a list of choices, and an edit makes a few of them again.
type file struct {
	uplink, side link
	// sidePorts are the ports of the side link, if that is a bridge.
	sidePorts []string
	vxlanID   int
	// macvlan is the stanza's ending for a link that a hook makes, or empty.
	macvlan string
}

type link struct {
	// name is empty for a link that the file leaves out.
	name, method string
	// net picks the side link's subnet, and hosts the addresses in a subnet.
	net         int
	hosts       []int
	ipv6        bool
	mtu, mac    string
	hooks, opts []int
}

func pick[T any](r *rand.Rand, of ...T) T { return of[r.IntN(len(of))] }

// some returns up to most of the numbers below n, in any order.
func some(r *rand.Rand, n, most int) []int { return r.Perm(n)[:r.IntN(most+1)] }

// choices returns a function for each choice that makes it anew.
func (f *file) choices(r *rand.Rand) []func() {
	all := []func(){
		func() { f.uplink.name = pick(r, "eth0", "eth0", "br0", "vmbr0") },
		func() { f.uplink.method = pick(r, "static", "static", "dhcp") },
		func() { f.side.name = pick(r, "", "eth1", "eth2", "br1", "br1") },
		func() { f.side.net = r.IntN(2) },
		func() {
			f.sidePorts = pick(r, []string{"none"}, []string{"eth1"}, []string{"eth2"}, []string{"eth1", "eth2"}, []string{"eth2", "eth1"})
		},
		func() { f.vxlanID = pick(r, 0, 0, 10, 20) },
		func() { f.macvlan = pick(r, "", "", "mode bridge", "mode private") },
	}
	for i, l := range []*link{&f.uplink, &f.side} {
		all = append(all,
			func() { l.hosts = r.Perm(3)[:1+r.IntN(2)] },
			func() { l.ipv6 = r.IntN(2) == 0 },
			func() { l.mtu = pick(r, "", "", "1400", "9000") },
			func() { l.mac = pick(r, "", "", "", fmt.Sprintf("02:00:00:77:a%d:0%d", i, r.IntN(2))) },
			func() { l.hooks = some(r, len(pairedHooks), 3) },
			func() { l.opts = some(r, len(options), 3) },
		)
	}
	return all
}

// In these, GATEWAY is a neighbour on the link, and N a number that no other link has.
var (
	// pairedHooks have a down command that takes back the up command, with the second word in place of the first.
	pairedHooks = [][3]string{
		{"ip route %s 10.N.0.0/16 via GATEWAY dev $IFACE", "add", "del"},
		{"ip route %s 10.N.1.0/24 dev $IFACE table 1N mtu 1300", "add", "del"},
		{"ip route %s blackhole 10.N.2.0/24 metric 7", "add", "del"},
		{"ip -6 route %s 2001:db8:N::/48 dev $IFACE", "add", "del"},
		{"ip rule %s priority 1N from 10.N.0.0/16 lookup 1N", "add", "del"},
		{"ip -6 rule %s priority 1N fwmark N prohibit", "add", "del"},
		{"ip address %s 10.N.3.1/24 dev $IFACE", "add", "del"},
		{"ip link set $IFACE promisc %s", "on", "off"},
		{"ip link %s hookN type bridge", "add", "del"},
	}
	options = []string{
		"route 172.16.N.0/24 via GATEWAY",
		"route 172.17.N.0/24 via GATEWAY table 2N metric 5",
		"route unreachable 172.18.N.0/24",
		"rule to 172.17.N.0/24 table 2N priority 2N",
	}
	// wildHooks have no down command, so only a revert takes them back. Some fail, depending on the rest of the file.
	wildHooks = []string{
		"ip route add 203.0.113.0/24 via 192.0.2.77",
		"ip route replace default via 192.0.2.77",
		"ip route del default",
		"ip route flush table 77",
		"ip route flush dev $IFACE",
		"ip route replace 10.77.0.0/16 dev $IFACE",
		"ip route add local 10.66.0.0/24 dev lo",
		"ip -6 route add unreachable 2001:db8:66::/48",
		"ip rule add from 10.66.0.0/16 lookup 66",
		"ip rule del priority 77",
		"ip rule del priority 32766",
		"ip address add 10.66.1.1/24 dev $IFACE",
		"ip address add 2001:db8:66::1/64 dev $IFACE",
		"ip address del 10.78.0.1/24 dev eth3",
		"ip -4 address flush dev $IFACE",
		"ip link set $IFACE mtu 1280",
		"ip link set $IFACE address 02:00:00:77:66:01",
		"ip link set eth3 down",
		"ip link set eth3 mtu 1200 alias wild",
		"ip link set eth3 down; ip link set eth3 name wild3",
		"ip link add wild0 type bridge; ip link set eth3 master wild0",
		"ip link add wild1 link $IFACE up type macvlan",
		"ip link add wild2 type veth peer name wild2p",
		"ip link set tap0 nomaster",
		"ip link del guest0",
	}
)

// text writes the file. The wild hooks go into the uplink's stanza.
func (f file) text(wild []string) string {
	// This hook is in every file and has no down command, so it fails whenever it runs again.
	hooks := []string{"ip rule add priority 50 to 10.50.0.0/16 prohibit"}
	text := f.uplink.stanza(1, "192.0.2.", []string{"eth0"}, "gateway 192.0.2.1", append(hooks, wild...))
	if f.side.name != "" {
		text += f.side.stanza(2, fmt.Sprintf("10.20%d.0.", f.side.net), f.sidePorts, "", nil)
	}
	if f.vxlanID != 0 {
		text += fmt.Sprintf("auto vx0\niface vx0 inet static\n vxlan-id %d\n address 10.30.0.1/24\n", f.vxlanID)
	}
	if f.macvlan != "" {
		text += "auto mv0\niface mv0 inet static\n pre-up ip link add mv0 link eth3 type macvlan " + f.macvlan + "\n post-down ip link del mv0\n address 10.40.0.1/24\n"
	}
	return text
}

func (l link) stanza(n int, subnet string, ports []string, gateway string, wild []string) string {
	var lines []string
	add := func(when bool, line string) {
		if when {
			lines = append(lines, " "+strings.NewReplacer("GATEWAY", subnet+"1", "N", fmt.Sprint(n)).Replace(line)+"\n")
		}
	}
	for _, host := range l.hosts {
		add(l.method == "static", fmt.Sprintf("address %s1%d/24", subnet, host))
	}
	add(l.method == "static" && gateway != "", gateway)
	add(l.isBridge(), "bridge-ports "+strings.Join(ports, " ")+"\n bridge-fd 0")
	add(l.mtu != "", "mtu "+l.mtu)
	add(l.mac != "", "hwaddress "+l.mac)
	for _, i := range l.opts {
		add(true, options[i])
	}
	for _, i := range l.hooks {
		h := pairedHooks[i]
		add(true, "up "+fmt.Sprintf(h[0], h[1])+"\n down "+fmt.Sprintf(h[0], h[2]))
	}
	for _, command := range wild {
		add(true, "up "+command)
	}
	text := fmt.Sprintf("auto %s\niface %[1]s inet %s\n%s", l.name, l.method, strings.Join(lines, ""))
	if l.ipv6 {
		text += fmt.Sprintf("iface %s inet6 static\n address 2001:db8:f%d::1%d/64\n", l.name, n, l.hosts[0])
	}
	return text
}

func (l link) isBridge() bool { return strings.Contains(l.name, "br") }

// A draw is all that a seed decides.
type draw struct {
	old, edited file
	wild        []string
	// serverDies says that the DHCP server is silent during the trials.
	serverDies bool
	kill       kill
}

// A kill comes some milliseconds after the start of the trial, or after its deadline.
type kill struct {
	atDeadline   bool
	milliseconds int
}

func newDraw(seed int) (d draw) {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	d.old.side.method = "static"
	for _, choose := range d.old.choices(r) {
		choose()
	}
	d.edited = d.old
	for choices, edits := d.edited.choices(r), 1+r.IntN(5); edits > 0 || d.edited.text(nil) == d.old.text(nil); edits-- {
		pick(r, choices...)()
	}
	for _, i := range some(r, len(wildHooks), 3) {
		d.wild = append(d.wild, wildHooks[i])
	}
	d.serverDies, d.kill = r.IntN(2) == 0, kill{r.IntN(2) == 0, r.IntN(1 << r.IntN(9))}
	return d
}

// others returns the scripts by which other programs add to the old file's network, and take that away again.
func (d draw) others() (add, remove string) {
	add = `ip address add 10.78.0.1/24 dev eth3; ip route add 10.77.0.0/16 via 10.78.0.2; ip rule add priority 77 lookup 77
		ip route add 10.77.1.0/24 table 77 nexthop via 10.78.0.2 nexthop via 10.78.0.3; ip -6 route add 2001:db8:77::/48 dev eth3
		ip route add 10.79.0.0/16 via 192.0.2.79; ip tuntap add tap0 mode tap; ip link set tap0 up`
	remove = "ip route del 10.79.0.0/16; ip address del 10.78.0.1/24 dev eth3; ip rule del priority 77; ip -6 route del 2001:db8:77::/48; ip link del tap0"
	links := []link{d.old.side, d.old.uplink}
	if i := slices.IndexFunc(links, link.isBridge); i >= 0 {
		add += "; ip link add guest0 link " + links[i].name + " up type macvlan; ip address add 10.80.0.1/24 dev guest0"
		remove += "; ip link del guest0"
		// A bridge with no port of its own would take the tap's MAC, and keep it.
		if i == 1 || d.old.sidePorts[0] != "none" {
			add += "; ip link set tap0 mtu $(cat /sys/class/net/" + links[i].name + "/mtu) master " + links[i].name
		}
	}
	return add, remove
}
