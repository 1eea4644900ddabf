package bridge

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/setting"
)

const (
	day = 24 * time.Hour
	// The range of the forward delay under spanning tree.
	minDelay, maxDelay = 2 * time.Second, 30 * time.Second
)

var (
	row      = setting.Row
	flag     = setting.Bool[uint8]()
	count    = setting.Int[uint32](0, math.MaxInt32)
	interval = setting.Seconds[uint64](0, day)
	// The kernel raises a shorter interval between queries to a second.
	queryInterval = setting.Seconds[uint64](time.Second, day)

	stp = row("bridge-stp", unix.IFLA_BR_STP_STATE, setting.Type{
		Parse: setting.Bool[uint32]().Parse,
		// The state is 2 when a daemon runs the protocol.
		Same: func(have, want setting.Value) bool { return have.Uint() != 0 && want.Uint() != 0 },
	}, "off")
	forwardDelay = row("bridge-fd", unix.IFLA_BR_FORWARD_DELAY, setting.Seconds[uint32](0, day), "15")
	hello        = row("bridge-hello", unix.IFLA_BR_HELLO_TIME, setting.Seconds[uint32](time.Second, 10*time.Second), "2")
	maxAge       = row("bridge-maxage", unix.IFLA_BR_MAX_AGE, setting.Seconds[uint32](6*time.Second, 40*time.Second), "20")
	ageing       = row("bridge-ageing", unix.IFLA_BR_AGEING_TIME, setting.Seconds[uint32](0, 365*day), "300")
	vlanAware    = row("bridge-vlan-aware", unix.IFLA_BR_VLAN_FILTERING, flag, "no")
	vlanProtocol = row("bridge-vlan-protocol", unix.IFLA_BR_VLAN_PROTOCOL, setting.VLANProtocol(), "802.1q")
)

// options are in an order that the kernel accepts: spanning tree limits the forward delay.
var options = []*setting.Option{
	stp, forwardDelay, hello, maxAge, ageing,
	row("bridge-bridgeprio", unix.IFLA_BR_PRIORITY, setting.Int[uint16](0, 65535), "32768"),
	vlanProtocol, vlanAware,
	row("bridge-vlan-stats", unix.IFLA_BR_VLAN_STATS_ENABLED, flag, "no"),

	row("bridge-mcsnoop", unix.IFLA_BR_MCAST_SNOOPING, flag, "yes"),
	row("bridge-mcquerier", unix.IFLA_BR_MCAST_QUERIER, flag, "no"),
	row("bridge-mcqifaddr", unix.IFLA_BR_MCAST_QUERY_USE_IFADDR, flag, "no"),
	row("bridge-mcstats", unix.IFLA_BR_MCAST_STATS_ENABLED, flag, "no"),
	row("bridge-mcrouter", unix.IFLA_BR_MCAST_ROUTER, router(), "auto"),
	row("bridge-igmp-version", unix.IFLA_BR_MCAST_IGMP_VERSION, setting.Int[uint8](2, 3), "2"),
	row("bridge-mld-version", unix.IFLA_BR_MCAST_MLD_VERSION, setting.Int[uint8](1, 2), "1"),
	row("bridge-hashmax", unix.IFLA_BR_MCAST_HASH_MAX, count, "4096"),
	row("bridge-mclmc", unix.IFLA_BR_MCAST_LAST_MEMBER_CNT, count, "2"),
	row("bridge-mcsqc", unix.IFLA_BR_MCAST_STARTUP_QUERY_CNT, count, "2"),
	row("bridge-mclmi", unix.IFLA_BR_MCAST_LAST_MEMBER_INTVL, interval, "1"),
	row("bridge-mcmi", unix.IFLA_BR_MCAST_MEMBERSHIP_INTVL, interval, "260"),
	row("bridge-mcqpi", unix.IFLA_BR_MCAST_QUERIER_INTVL, interval, "255"),
	row("bridge-mcqri", unix.IFLA_BR_MCAST_QUERY_RESPONSE_INTVL, interval, "10"),
	row("bridge-mcqi", unix.IFLA_BR_MCAST_QUERY_INTVL, queryInterval, "125"),
	row("bridge-mcsqi", unix.IFLA_BR_MCAST_STARTUP_QUERY_INTVL, queryInterval, "31.25"),
}

var portOptions = []*setting.Option{
	// The default cost depends on the port's speed.
	row("bridge-pathcost bridge-pathcosts", unix.IFLA_BRPORT_COST, setting.Int[uint32](1, 65535), ""),
	row("bridge-portprio bridge-portprios", unix.IFLA_BRPORT_PRIORITY, setting.Int[uint16](0, 63), "32"),
	row("bridge-learning", unix.IFLA_BRPORT_LEARNING, flag, "yes"),
	row("bridge-unicast-flood", unix.IFLA_BRPORT_UNICAST_FLOOD, flag, "yes"),
	row("bridge-multicast-flood", unix.IFLA_BRPORT_MCAST_FLOOD, flag, "yes"),
	row("bridge-broadcast-flood", unix.IFLA_BRPORT_BCAST_FLOOD, flag, "yes"),
	row("bridge-hairpin", unix.IFLA_BRPORT_MODE, flag, "no"),
	row("bridge-isolated bridge-port-isolation", unix.IFLA_BRPORT_ISOLATED, flag, "no"),
	row("bridge-arp-nd-suppress", unix.IFLA_BRPORT_NEIGH_SUPPRESS, flag, "no"),
	row("bridge-portmcfl", unix.IFLA_BRPORT_FAST_LEAVE, flag, "no"),
	row("bridge-portmcrouter", unix.IFLA_BRPORT_MULTICAST_ROUTER, router(), "auto"),
}

// needless are accepted and do nothing. netup waits on events, and the kernel has dropped the last two.
var needless = []string{"bridge-waitport", "bridge-maxwait", "bridge-gcint", "bridge-hashel"}

// router says whether a multicast router is behind a port. ifupdown2's "yes" is the kernel's 1.
func router() setting.Type {
	named := setting.Choice[uint8]("disabled", "auto", "enabled")
	return setting.Type{Parse: func(s string) (string, error) {
		if wire, err := flag.Parse(s); err == nil {
			return wire, nil
		}
		return named.Parse(s)
	}}
}
