package keyfile

import (
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// The keys that the reader has no use for, by group. "ip" stands for [ipv4] and [ipv6].
var (
	// needless keys ask for nothing that netup would have to do.
	needless = map[string]string{
		"connection": "id timestamp read-only stable-id metered lldp mdns llmnr auth-retries autoconnect-retries " +
			"wait-activation-delay gateway-ping-timeout down-on-poweroff multi-connect",
		ethernet: "port auto-negotiate duplex",
		"ip":     "dad-timeout dhcp-timeout ra-timeout dhcp-hostname-flags dhcp-dscp",
	}
	// unapplied keys get a warning, unless they have one of the values after "=", which ask for nothing.
	unapplied = map[string]string{
		"connection": "permissions zone secondaries mud-url dns-over-tls=-1,0 dnssec=-1,0 mptcp-flags=0,1 " +
			"ip-ping-addresses ip-ping-timeout=0 ip-ping-addresses-require-all=-1",
		ethernet: "speed=0 wake-on-lan=0,1,32768 wake-on-lan-password generate-mac-address-mask accept-all-mac-addresses=-1,0 " +
			"mac-address mac-address-denylist mac-address-blacklist",
		"match": "driver path",
		bridge:  "group-address=01:80:C2:00:00:00",
		vlan:    "ingress-priority-map egress-priority-map",
		"ip": "dns-options token link-local=0,1,2 dhcp-reject-servers dhcp-send-release=-1,0 dhcp-pd-hint dhcp-ipv6-only-preferred=-1,0 clat=-1,0 " +
			"routed-dns=-1,0 auto-route-ext-gw=-1,0 replace-local-rule=-1,0 temp-valid-lifetime=0 temp-preferred-lifetime=0 " +
			"shared-dhcp-range shared-dhcp-lease-time=0",
	}
	// vital keys decide where packets go. A slip in one is an error, so that a reload refuses it.
	vital = strings.Fields("address1 route1 route1_options routing-rule1 route-table gateway method never-default " +
		"interface-name mac-address controller master parent mode")
	needlessGroups  = []string{"proxy", "user", ".nmmeta", "ovs-external-ids", "ovs-other-config"}
	unappliedGroups = []string{"ethtool", "sriov", "tc", "dcb", "link", "hostname", "prefix-delegation"}
	commonGroups    = []string{"connection", ethernet, "match", "ipv4", "ipv6"}
)

// skip passes over the whole group.
func (g *group) skip() {
	for _, e := range g.entries {
		e.taken = true
	}
}

// checkLeftovers reports each line that nothing has read.
func (p *profile) checkLeftovers() {
	known := append([]string{p.typ}, commonGroups...)
	if p.master != nil {
		known = append(known, p.master.typ+"-port")
	}
	for _, g := range p.groups {
		left := slices.DeleteFunc(slices.Clone(g.entries), func(e *entry) bool { return e.taken || strings.TrimSpace(e.Value) == "" })
		switch {
		case len(left) == 0 || slices.Contains(needlessGroups, g.name) || p.silenced(model.Warning):
		case slices.Contains(known, g.name) || p.typ == wireGuard && strings.HasPrefix(g.name, peerPrefix):
			for _, e := range left {
				g.checkLeftover(e)
			}
		case slices.Contains(unappliedGroups, g.name):
			p.warnf(new(g.header()), "the group is not applied: netup does not make these settings")
		case value.NearMiss(g.name, known...) != "":
			p.errorf(new(g.header()), "unknown group, which is not applied%s", value.Hint(g.name, known...))
		default:
			p.warnf(new(g.header()), "the group is not applied: a profile of type %s has none of that name%s", p.typ, value.Hint(g.name, known...))
		}
	}
}

func (g *group) checkLeftover(e *entry) {
	if g.silenced(model.Warning) {
		return
	}
	name := g.name
	if strings.HasPrefix(name, "ipv") {
		name = "ip"
	}
	known := strings.Fields(needless[name])
	if slices.Contains(known, e.key) {
		return
	}
	for _, row := range strings.Fields(unapplied[name]) {
		key, idle, _ := strings.Cut(row, "=")
		if key != e.key {
			known = append(known, key)
			continue
		}
		if !slices.Contains(strings.Split(idle, ","), strings.TrimSpace(e.Value)) {
			g.notApplied(&e.Option, "netup does not make this setting")
		}
		return
	}
	known = append(known, g.asked[g.name]...)
	severity := model.Warning
	if stem, _ := splitKey(e.key); slices.Contains(vital, value.NearMiss(e.key, known...)) && !slices.Contains(vital, stem+"1") {
		severity = model.Error
	}
	g.note(severity, &e.Option, "unknown key, which is not applied%s", value.Hint(e.key, known...))
}
