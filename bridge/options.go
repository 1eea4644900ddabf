package bridge

import (
	"math"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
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

	stp = row("stp_state", "bridge-stp mstpctl-stp", unix.IFLA_BR_STP_STATE, setting.Type{
		Parse: setting.Bool[uint32]().Parse,
		// The state is 2 when a daemon runs the protocol.
		Same: func(have, want setting.Value) bool { return have.Uint() != 0 && want.Uint() != 0 },
	}, "off")
	forwardDelay = row("forward_delay", "bridge-fd mstpctl-fdelay", unix.IFLA_BR_FORWARD_DELAY, setting.Seconds[uint32](0, day), "15")
	hello        = setting.Tolerated(row("hello_time", "bridge-hello mstpctl-hello", unix.IFLA_BR_HELLO_TIME, setting.Seconds[uint32](time.Second, 10*time.Second), "2"))
	maxAge       = setting.Tolerated(row("max_age", "bridge-maxage mstpctl-maxage", unix.IFLA_BR_MAX_AGE, setting.Seconds[uint32](6*time.Second, 40*time.Second), "20"))
	ageing       = row("ageing_time", "bridge-ageing mstpctl-ageing", unix.IFLA_BR_AGEING_TIME, setting.Seconds[uint32](0, 365*day), "300")
	defaultPVID  = row("vlan_default_pvid", "bridge-default-pvid", unix.IFLA_BR_VLAN_DEFAULT_PVID, setting.Int[uint16](0, maxVLAN), "1")
	vlanAware    = row("vlan_filtering", "bridge-vlan-aware", unix.IFLA_BR_VLAN_FILTERING, flag, "no")
	vlanProtocol = row("vlan_protocol", "bridge-vlan-protocol", unix.IFLA_BR_VLAN_PROTOCOL, setting.VLANProtocol(), "802.1q")
)

// options are in an order that the kernel accepts: spanning tree limits the forward delay.
var options = []*setting.Option{
	stp, forwardDelay, hello, maxAge, ageing,
	row("priority", "bridge-bridgeprio mstpctl-treeprio", unix.IFLA_BR_PRIORITY, setting.Int[uint16](0, 65535), "32768"),
	row("group_fwd_mask", "", unix.IFLA_BR_GROUP_FWD_MASK, setting.Int[uint16](0, 65535), ""),
	defaultPVID, vlanProtocol, vlanAware,
	row("vlan_stats_enabled", "bridge-vlan-stats", unix.IFLA_BR_VLAN_STATS_ENABLED, flag, "no"),

	row("mcast_snooping", "bridge-mcsnoop", unix.IFLA_BR_MCAST_SNOOPING, flag, "yes"),
	row("mcast_querier", "bridge-mcquerier", unix.IFLA_BR_MCAST_QUERIER, flag, "no"),
	row("mcast_query_use_ifaddr", "bridge-mcqifaddr", unix.IFLA_BR_MCAST_QUERY_USE_IFADDR, flag, "no"),
	row("mcast_stats_enabled", "bridge-mcstats", unix.IFLA_BR_MCAST_STATS_ENABLED, flag, "no"),
	row("mcast_router", "bridge-mcrouter", unix.IFLA_BR_MCAST_ROUTER, router(), "auto"),
	row("mcast_igmp_version", "bridge-igmp-version", unix.IFLA_BR_MCAST_IGMP_VERSION, setting.Int[uint8](2, 3), "2"),
	row("mcast_mld_version", "bridge-mld-version", unix.IFLA_BR_MCAST_MLD_VERSION, setting.Int[uint8](1, 2), "1"),
	row("mcast_hash_max", "bridge-hashmax", unix.IFLA_BR_MCAST_HASH_MAX, count, "4096"),
	row("mcast_last_member_cnt", "bridge-mclmc", unix.IFLA_BR_MCAST_LAST_MEMBER_CNT, count, "2"),
	row("mcast_startup_query_cnt", "bridge-mcsqc", unix.IFLA_BR_MCAST_STARTUP_QUERY_CNT, count, "2"),
	row("mcast_last_member_intvl", "bridge-mclmi", unix.IFLA_BR_MCAST_LAST_MEMBER_INTVL, interval, "1"),
	row("mcast_membership_intvl", "bridge-mcmi", unix.IFLA_BR_MCAST_MEMBERSHIP_INTVL, interval, "260"),
	row("mcast_querier_intvl", "bridge-mcqpi", unix.IFLA_BR_MCAST_QUERIER_INTVL, interval, "255"),
	row("mcast_query_response_intvl", "bridge-mcqri", unix.IFLA_BR_MCAST_QUERY_RESPONSE_INTVL, interval, "10"),
	setting.Tolerated(row("mcast_query_intvl", "bridge-mcqi", unix.IFLA_BR_MCAST_QUERY_INTVL, queryInterval, "125")),
	setting.Tolerated(row("mcast_startup_query_intvl", "bridge-mcsqi", unix.IFLA_BR_MCAST_STARTUP_QUERY_INTVL, queryInterval, "31.25")),
}

var portPriority = setting.Tolerated(portRow("port_priority", "bridge-portprio bridge-portprios", unix.IFLA_BRPORT_PRIORITY, setting.Int[uint16](0, 63), "32"))

var portOptions = []*setting.Option{
	// The default cost depends on the port's speed.
	setting.Tolerated(portRow("cost", "bridge-pathcost bridge-pathcosts mstpctl-portpathcost", unix.IFLA_BRPORT_COST, setting.Int[uint32](1, 65535), "")),
	portPriority,
	portRow("bpdu_guard", "mstpctl-bpduguard", unix.IFLA_BRPORT_GUARD, flag, "no"),
	portRow("root_block", "mstpctl-portrestrrole", unix.IFLA_BRPORT_PROTECT, flag, "no"),
	portRow("port_group_fwd_mask", "bridge-l2protocol-tunnel", unix.IFLA_BRPORT_GROUP_FWD_MASK,
		setting.Type{Parse: forwardMask, MaxWords: len(tunnelled)}, ""),
	portRow("learning", "bridge-learning", unix.IFLA_BRPORT_LEARNING, flag, "yes"),
	portRow("unicast_flood", "bridge-unicast-flood", unix.IFLA_BRPORT_UNICAST_FLOOD, flag, "yes"),
	portRow("mcast_flood", "bridge-multicast-flood", unix.IFLA_BRPORT_MCAST_FLOOD, flag, "yes"),
	portRow("bcast_flood", "bridge-broadcast-flood", unix.IFLA_BRPORT_BCAST_FLOOD, flag, "yes"),
	portRow("hairpin", "bridge-hairpin", unix.IFLA_BRPORT_MODE, flag, "no"),
	portRow("isolated", "bridge-isolated bridge-port-isolation", unix.IFLA_BRPORT_ISOLATED, flag, "no"),
	portRow("neigh_suppress", "bridge-arp-nd-suppress", unix.IFLA_BRPORT_NEIGH_SUPPRESS, flag, "no"),
	portRow("fast_leave", "bridge-portmcfl", unix.IFLA_BRPORT_FAST_LEAVE, flag, "no"),
	portRow("port_mcast_router", "bridge-portmcrouter", unix.IFLA_BRPORT_MULTICAST_ROUTER, router(), "auto"),
}

// address is a MAC, or the name of the link to copy one from. The engine sets it.
var address = row("address", "bridge-hw", 0, setting.Type{Parse: macOrLink}, "")

func portRow(key, spellings string, attr uint16, t setting.Type, fallback string) *setting.Option {
	return setting.ForPorts(row(key, spellings, attr, t, fallback))
}

func allRows() []*setting.Option {
	return slices.Concat([]*setting.Option{address}, options, portOptions, vlanOptions)
}

// router says whether a multicast router is behind a port. ifupdown2's "yes" is the kernel's 1.
func router() setting.Type {
	named := setting.Choice[uint8]("disabled", "auto", "enabled")
	return setting.Type{Parse: func(s string) (string, error) {
		if wire, err := flag.Parse(s); err == nil {
			return wire, nil
		}
		return named.Parse(strings.Replace(s, "automatic", "auto", 1))
	}}
}

// tunnelled are the protocols that a port can pass on, in place of ending them.
var tunnelled = []string{"stp", "lacp", "lldp", "all", "cdp", "pvst"}

// forwardMask has the bit N for the address 01:80:c2:00:00:0N. CDP and PVST have other addresses, which a bridge floods in any case.
func forwardMask(s string) (string, error) {
	const stpBit, lacpBit, lldpBit = 1 << 0x0, 1 << 0x2, 1 << 0xe
	var mask uint16
	for _, word := range value.Words(s) {
		i, err := value.Choice(word, tunnelled...)
		if err != nil {
			return "", err
		}
		mask |= [...]uint16{stpBit, lacpBit, lldpBit, stpBit | lacpBit | lldpBit, 0, 0}[i]
	}
	return kernel.Number(mask), nil
}
