package chaos

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"
)

type family int

const (
	ipv4 family = iota
	ipv6
)

var families = []family{ipv4, ipv6}

func (f family) String() string { return [...]string{"IPv4", "IPv6"}[f] }

// A method is how a link gets its address in one family.
type method int

const (
	unused method = iota
	static
	dynamic // DHCP or SLAAC
)

// A hookRank says where a hook's default route stands among netup's own.
type hookRank int

const (
	preferred hookRank = iota
	lastResort
	ownTable // a second table, with a rule that sends everything there
)

// A hook adds the default route of one link and family, in place of a gateway option or a lease's router.
type hook struct {
	link   int
	family family
	rank   hookRank
	delay  time.Duration
}

// A link is a NIC, or a bridge with that NIC as its port.
type link struct {
	home              int // the network that its cable starts in, and that its static addresses fit
	methods           [2]method
	bridged, optional bool
	renumbered        bool // a reload has given it other static addresses
}

type network struct {
	routers int
	// servers is 0, 1 (its leases list all the routers) or 2 (each lists its own).
	servers    int
	advertises bool
	// unicast routers answer a solicitation to its sender alone.
	unicast bool
	// zombie routers go on advertising when they are dead.
	zombie bool
}

// A topology is a machine's configuration and the networks around it.
type topology struct {
	links    []link
	networks []network
	hook     *hook
	// unconfigured machines have no interfaces file, and so try everything on every NIC.
	unconfigured bool
	reversed     bool // the stanzas come in the opposite order
}

// The subnets are all reserved for documentation.
var subnets = [][2]netip.Prefix{
	{netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("2001:db8:a::/64")},
	{netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("2001:db8:b::/64")},
	{netip.MustParsePrefix("203.0.113.128/25"), netip.MustParsePrefix("2001:db8:c::/64")},
}

// address returns the nth address of a network.
func address(net int, f family, n int) netip.Prefix {
	subnet := subnets[net][f]
	bytes := subnet.Addr().AsSlice()
	bytes[len(bytes)-1] += byte(n)
	addr, _ := netip.AddrFromSlice(bytes)
	return netip.PrefixFrom(addr, subnet.Bits())
}

func routerAddress(net int, f family, router int) netip.Prefix { return address(net, f, 1+router) }

func routerLinkLocal(net, router int) netip.Prefix {
	return netip.MustParsePrefix(fmt.Sprintf("fe80::%x:%d/64", 0xa+net, 1+router))
}

func nicName(i int) string { return fmt.Sprint("eth", i) }

func networkName(net int) string { return string(rune('A' + net)) }

func (t *topology) hooked(link int, f family) bool {
	return t.hook != nil && t.hook.link == link && t.hook.family == f
}

// routerless reports whether a network's leases leave the default route to the hook.
func (t *topology) routerless(net int) bool {
	if t.hook == nil {
		return false
	}
	l := t.links[t.hook.link]
	return l.home == net && l.methods[t.hook.family] == dynamic
}

// uses returns how many links have an address in a family.
func (t *topology) uses(f family) (links int) {
	for _, l := range t.links {
		if l.methods[f] != unused {
			links++
		}
	}
	return links
}

// redundant reports whether netup may know two ways out in some family.
func (t *topology) redundant() bool {
	return t.uses(ipv4) > 1 || t.uses(ipv6) > 1 ||
		slices.ContainsFunc(t.networks, func(n network) bool { return n.routers > 1 })
}

func (t *topology) String() string {
	var b strings.Builder
	for i, n := range t.networks {
		fmt.Fprintf(&b, "network %s %v: %+v, cabled to", networkName(i), subnets[i], n)
		for nic, l := range t.links {
			if l.home == i {
				b.WriteString(" " + nicName(nic))
			}
		}
		b.WriteString("\n")
	}
	if t.unconfigured {
		return b.String() + "no configuration\n"
	}
	return b.String() + t.interfaces()
}
