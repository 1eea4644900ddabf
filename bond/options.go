package bond

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// modes is a set of bond modes. The bit of each is its number in the kernel.
type modes uint8

const (
	roundRobin modes = 1 << iota
	activeBackup
	balanceXOR
	broadcast
	lacp
	balanceTLB
	balanceALB

	anyMode = 1<<iota - 1
	// oneActive are the modes that have an active member, and so can have a primary one.
	oneActive = activeBackup | balanceTLB | balanceALB
	// miiOnly are the modes that depend on the MII monitor.
	miiOnly = lacp | balanceTLB | balanceALB
	arpAble = anyMode &^ miiOnly
)

var modeNames = []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}

// needs is the state that a bond must be in for the kernel to change an option.
type needs uint8

const (
	live needs = iota
	down
	downAndEmpty
)

type option struct {
	*setting.Option
	modes modes
	needs needs
}

// Attributes that x/sys does not name yet.
const (
	attrBroadcastNeighbor = unix.IFLA_BOND_COUPLED_CONTROL + 1
	attrActorPortPrio     = unix.IFLA_BOND_SLAVE_PRIO + 1
)

const (
	maxTargets   = 16
	maxPrimaries = 64
	// forcedMIIMon is the interval that the kernel starts in the miiOnly modes.
	forcedMIIMon = "100"
)

var (
	flag   = setting.Bool[uint8]()
	count  = setting.Int[uint32](0, math.MaxInt32)
	millis = count

	mode        = row("mode", unix.IFLA_BOND_MODE, setting.Choice[uint8](modeNames...), "balance-rr")
	failOverMAC = row("fail_over_mac", unix.IFLA_BOND_FAIL_OVER_MAC, setting.Choice[uint8]("none", "active", "follow"), "none")
	miimon      = row("miimon", unix.IFLA_BOND_MIIMON, millis, "0")
	arpInterval = row("arp_interval", unix.IFLA_BOND_ARP_INTERVAL, millis, "0")
	adSelect    = row("ad_select", unix.IFLA_BOND_AD_SELECT, setting.Choice[uint8]("stable", "bandwidth", "count", "actor_port_prio"), "stable")
	upDelay     = row("updelay", unix.IFLA_BOND_UPDELAY, millis, "0")
	downDelay   = row("downdelay", unix.IFLA_BOND_DOWNDELAY, millis, "0")
	notifDelay  = row("peer_notif_delay peer_notify_delay", unix.IFLA_BOND_PEER_NOTIF_DELAY, setting.Int[uint32](0, 300000), "0")
	// delays are kept by the kernel as multiples of miimon.
	delays = []*setting.Option{upDelay, downDelay, notifDelay}
)

// options are in an order that the kernel accepts. The mode and the monitors rewrite options below them.
var options = []option{
	{mode, anyMode, downAndEmpty},
	{failOverMAC, anyMode, downAndEmpty},
	{row("lacp_rate", unix.IFLA_BOND_AD_LACP_RATE, setting.Choice[uint8]("slow", "fast"), "slow"), lacp, down},
	{row("lacp_active", unix.IFLA_BOND_AD_LACP_ACTIVE, flag, "yes"), lacp, down},
	{row("coupled_control", unix.IFLA_BOND_COUPLED_CONTROL, flag, "yes"), lacp, down},
	{row("ad_user_port_key", unix.IFLA_BOND_AD_USER_PORT_KEY, setting.Int[uint16](0, 1023), "0"), lacp, down},
	{adSelect, anyMode, down},
	{row("tlb_dynamic_lb", unix.IFLA_BOND_TLB_DYNAMIC_LB, flag, "yes"), balanceTLB | balanceALB, down},

	{miimon, anyMode, live},
	{upDelay, anyMode, live},
	{downDelay, anyMode, live},
	{notifDelay, anyMode, live},
	{row("use_carrier", unix.IFLA_BOND_USE_CARRIER, flag, "yes"), anyMode, live},
	{row("arp_ip_target", unix.IFLA_BOND_ARP_IP_TARGET, targets(model.IPv4, unix.IFLA_BOND_ARP_INTERVAL), ""), anyMode, live},
	{row("ns_ip6_target", unix.IFLA_BOND_NS_IP6_TARGET, targets(model.IPv6, unix.IFLA_BOND_MISSED_MAX), ""), anyMode, live},
	{arpInterval, arpAble, live},
	{row("arp_validate", unix.IFLA_BOND_ARP_VALIDATE,
		setting.Choice[uint32]("none", "active", "backup", "all", "filter", "filter_active", "filter_backup"), "none"), arpAble, live},
	{row("arp_all_targets", unix.IFLA_BOND_ARP_ALL_TARGETS, setting.Choice[uint32]("any", "all"), "any"), anyMode, live},
	{row("arp_missed_max", unix.IFLA_BOND_MISSED_MAX, setting.Int[uint8](1, 255), "2"), arpAble, live},

	{row("xmit_hash_policy", unix.IFLA_BOND_XMIT_HASH_POLICY,
		setting.Choice[uint8]("layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4", "vlan+srcmac"), "layer2"), anyMode, live},
	{row("min_links", unix.IFLA_BOND_MIN_LINKS, count, "0"), anyMode, live},
	{setting.Tolerated(row("ad_actor_sys_prio ad_sys_priority", unix.IFLA_BOND_AD_ACTOR_SYS_PRIO, setting.Int[uint16](1, 65535), "65535")), lacp, live},
	{row("ad_actor_system ad_sys_mac_addr", unix.IFLA_BOND_AD_ACTOR_SYSTEM, setting.Type{Parse: actorSystem}, "00:00:00:00:00:00"), lacp, live},
	{row("broadcast_neighbor", attrBroadcastNeighbor, flag, "no"), lacp, live},
	{row("primary_reselect", unix.IFLA_BOND_PRIMARY_RESELECT, setting.Choice[uint8]("always", "better", "failure"), "always"), anyMode, live},
	{row("all_slaves_active", unix.IFLA_BOND_ALL_SLAVES_ACTIVE, flag, "no"), anyMode, live},
	{row("num_grat_arp num_unsol_na", unix.IFLA_BOND_NUM_PEER_NOTIF, setting.Int[uint8](0, 255), "1"), anyMode, live},
	{row("resend_igmp", unix.IFLA_BOND_RESEND_IGMP, setting.Int[uint32](0, 255), "1"), anyMode, live},
	{row("packets_per_slave", unix.IFLA_BOND_PACKETS_PER_SLAVE, setting.Int[uint32](0, 65535), "1"), roundRobin, live},
	{row("lp_interval", unix.IFLA_BOND_LP_INTERVAL, setting.Int[uint32](1, math.MaxInt32), "1"), anyMode, live},
}

// These name members. Their payload is the text, because a link's index is known only when it is there.
var (
	primary     = row("primary", unix.IFLA_BOND_PRIMARY, setting.Type{Parse: linkNames, MaxWords: maxPrimaries}, "")
	activeSlave = row("active_slave", unix.IFLA_BOND_ACTIVE_SLAVE, setting.Type{Parse: linkName}, "")
	choosers    = []option{{primary, oneActive, live}, {activeSlave, oneActive, live}}
)

var memberOptions = []option{
	{setting.ForPorts(row("queue_id", unix.IFLA_BOND_SLAVE_QUEUE_ID, setting.Int[uint16](0, 65535), "0")), anyMode, live},
	{setting.ForPorts(row("prio", unix.IFLA_BOND_SLAVE_PRIO, setting.Type{Parse: signed}, "0")), oneActive, live},
	{setting.ForPorts(row("actor_port_prio", attrActorPortPrio, setting.Int[uint16](0, 65535), "255")), lacp, live},
}

// row takes the names of the bonding driver. interfaces(5) spells each with "bond-" and dashes.
func row(keys string, attr uint16, t setting.Type, fallback string) *setting.Option {
	return setting.Row(keys, "bond-"+strings.ReplaceAll(strings.ReplaceAll(keys, "_", "-"), " ", " bond-"), attr, t, fallback)
}

func allRows() []*setting.Option { return rows(slices.Concat(options, choosers, memberOptions)...) }

func rows(list ...option) []*setting.Option {
	all := make([]*setting.Option, len(list))
	for i, o := range list {
		all[i] = o.Option
	}
	return all
}

// targets is the list of hosts that the ARP monitor asks.
func targets(family model.Family, witness uint16) setting.Type {
	return setting.Type{MaxWords: maxTargets, Witness: witness, Parse: func(s string) (string, error) {
		var seen []netip.Addr
		var list kernel.Attrs
		for _, word := range value.Words(s) {
			a, err := value.Addr(strings.TrimPrefix(strings.Trim(word, "[]"), "+"))
			switch {
			case err != nil:
				return "", err
			case model.FamilyOf(a) != family || !a.IsGlobalUnicast() && !a.IsLinkLocalUnicast():
				return "", fmt.Errorf("%s is not the %s address of a host", value.Quote(word), family)
			case slices.Contains(seen, a):
				continue
			}
			list = list.With(uint16(len(seen)), string(a.AsSlice()))
			seen = append(seen, a)
		}
		return string(list), nil
	}}
}

func actorSystem(s string) (string, error) {
	mac, err := model.ParseMAC(s)
	if err == nil && mac[0]&1 != 0 {
		err = errors.New(value.Quote(s) + " is a multicast address; the first byte must be even")
	}
	return string(mac[:]), err
}

func signed(s string) (string, error) {
	n, err := value.Int[int64](s, math.MinInt32, math.MaxInt32)
	return kernel.Number(uint32(n)), err
}

// linkName also takes the MAC or the pattern that a member goes by in the plan.
func linkName(s string) (string, error) {
	if _, notMAC := model.ParseMAC(s); notMAC == nil || strings.Contains(s, "*") {
		return s, nil
	}
	return s, value.LinkName(s)
}

func linkNames(s string) (string, error) {
	for _, name := range value.Words(s) {
		if _, err := linkName(name); err != nil {
			return "", err
		}
	}
	return s, nil
}
