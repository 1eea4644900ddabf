package networkd

import (
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// treatment is what becomes of a key that netup does not act on.
type treatment uint8

const (
	// harmless keys change nothing about where packets go, or ask for what netup does anyway.
	harmless treatment = iota
	// offByDefault and onByDefault keys get a warning unless they state their default.
	offByDefault
	onByDefault
	// notApplied keys always get a warning.
	notApplied
	// refused keys are an error when they are on. So are those that break the link, which is then not made.
	refused
	breaking
	// read keys are those that the reader asks for. They are listed for hints, with those of the dialects.
	read
)

const useSysctl = "set forwarding for the whole machine in /etc/sysctl.d"

// otherKeys has a row for each section and treatment. A * stands for a whole section.
var otherKeys = []struct {
	sections string
	how      treatment
	keys     string
}{
	{"Match", read, "Name MACAddress PermanentMACAddress Path Driver Type Kind Property " + hostKeys},
	{"NetDev", read, "Name Kind MTUBytes MACAddress Description"},
	{"Link", read, "MTUBytes MACAddress Unmanaged ActivationPolicy RequiredForOnline RequiredFamilyForOnline"},
	{"Network", read, "Address Gateway DNS Domains DHCP Bond Bridge VLAN VRF VXLAN MACVLAN Tunnel LinkLocalAddressing IPv6AcceptRA PrimarySlave Description"},
	{"Address", read, "Address Peer Broadcast Label Scope PreferredLifetime RouteMetric AddPrefixRoute DuplicateAddressDetection"},
	{"Route", read, "Destination Gateway GatewayOnLink Metric Table Type Scope PreferredSource MTUBytes"},
	{"RoutingPolicyRule", read, "From To Table Priority FirewallMark IncomingInterface OutgoingInterface InvertRule Family Type"},
	{"DHCP DHCPv4 DHCPv6 IPv6AcceptRA", read, "UseDNS UseDomains UseMTU UseRoutes UseGateway UseHostname RouteMetric RouteTable ClientIdentifier Hostname"},

	{"Link Network", harmless, "OptionalAddresses"},
	{"Link", offByDefault, "Group AllMulticast Promiscuous"},
	{"Link", onByDefault, "ARP Multicast"},
	{"Network", harmless, "LLDP EmitLLDP LLMNR MulticastDNS ConfigureWithoutCarrier IgnoreCarrierLoss KeepConfiguration KeepMaster"},
	{"Network", offByDefault, "DNSSEC DNSOverTLS IPv4LL IPv4LLRoute"},
	{"Network", onByDefault, "DNSDefaultRoute"},
	{"Network", notApplied, "NTP IPv6Token IPv6StableSecretAddress IPv4LLStartAddress IPv6ProxyNDPAddress IPv6RetransmissionTimeSec DNSSECNegativeTrustAnchors"},
	{"Network", refused, "DHCPServer IPv6SendRA IPv6PrefixDelegation IPMasquerade DHCPPrefixDelegation DHCPv6PrefixDelegation BindCarrier"},
	{"Address", offByDefault, "HomeAddress ManageTemporaryAddress AutoJoin NetLabel NFTSet"},
	{"Route", harmless, "Protocol"},
	{"Route", notApplied, "IPv6Preference HopLimit InitialCongestionWindow InitialAdvertisedReceiveWindow QuickAck FastOpenNoCookie TTLPropagate " +
		"TCPAdvertisedMaximumSegmentSize TCPRetransmissionTimeoutSec TCPCongestionControlAlgorithm"},
	{"DHCP DHCPv4 DHCPv6 IPv6AcceptRA", harmless, "CriticalConnection RequestBroadcast RoutesToDNS RoutesToNTP UseSIP UseCaptivePortal UseDNR UsePREF64 " +
		"RapidCommit SendRelease MaxAttempts IPServiceType SocketPriority ForceDHCPv6PDOtherInformation UseICMP6RateLimit"},
	{"DHCPv6", harmless, "UseHostname RouteMetric UseDelegatedPrefix UnassignedSubnetPolicy"},
	{"DHCP DHCPv4 DHCPv6 IPv6AcceptRA", offByDefault, "UseTimezone Use6RD IPv6OnlyMode QuickAck SendDecline"},
	{"DHCPv6 IPv6AcceptRA", onByDefault, "UseAddress UseOnLinkPrefix UseRedirect UseHopLimit UseReachableTime UseRetransmissionTime"},
	{"DHCP DHCPv4 DHCPv6 IPv6AcceptRA", notApplied, "RequestAddress RequestOptions SendOption SendVendorOption UserClass VendorClass MUDURL Label ListenPort " +
		"ServerPort AllowList DenyList BlackList RouteMTUBytes InitialCongestionWindow InitialAdvertisedReceiveWindow FallbackLeaseLifetimeSec NetLabel NFTSet " +
		"UnassignedSubnetPolicy PrefixDelegationHint Token RouterAllowList RouterDenyList PrefixAllowList PrefixDenyList RouteAllowList RouteDenyList"},
	{"Bridge", offByDefault, "ProxyARP ProxyARPWiFi MulticastToUnicast FDBMaxLearned"},
	{"Bridge", onByDefault, "UseBPDU AllowPortToBeRoot"},
	{"Bridge VLAN MACVLAN", notApplied, "MulticastRouter EgressQOSMaps IngressQOSMaps SourceMACAddress BroadcastMulticastQueueLength BroadcastQueueThreshold"},
	{"VXLAN Tunnel", offByDefault, "RemoteChecksumTx RemoteChecksumRx IPDoNotFragment CopyDSCP AllowLocalRemote AssignToLoopback"},
	{"VXLAN Tunnel", breaking, "GroupPolicyExtension GenericProtocolExtension External ISATAP IPv6RapidDeploymentPrefix FooOverUDP"},
	{"Tunnel WireGuardPeer", notApplied, "FOUDestinationPort FOUSourcePort Encapsulation PublicKeyFile"},

	// These belong to a service that is refused where [Network] turns it on.
	{"LLDP DHCPServer DHCPServerStaticLease IPv6SendRA IPv6PrefixDelegation IPv6Prefix IPv6RoutePrefix IPv6PREF64Prefix " +
		"DHCPPrefixDelegation DHCPv6PrefixDelegation", harmless, "*"},
	{"NextHop Neighbor IPv6AddressLabel SR-IOV BridgeMDB CAN IPoIB QDisc TrafficControlQueueingDiscipline BFIFO PFIFO PFIFOFast PFIFOHeadDrop " +
		"CAKE ControlledDelay DeficitRoundRobinScheduler DeficitRoundRobinSchedulerClass EnhancedTransmissionSelection QuickFairQueueing " +
		"QuickFairQueueingClass FairQueueing FairQueueingControlledDelay FlowQueuePIE GenericRandomEarlyDetection HeavyHitterFilter " +
		"HierarchyTokenBucket HierarchyTokenBucketClass ClassfulMultiQueueing BandMultiQueueing NetworkEmulator PIE StochasticFairBlue " +
		"StochasticFairnessQueueing TokenBucketFilter TrivialLinkEqualizer", notApplied, "*"},
}

func treatmentOf(sectionName, key string) (how treatment, listed bool) {
	for i := range otherKeys {
		if row := &otherKeys[i]; row.how != read && hasWord(row.sections, sectionName) && hasWord(row.keys, key) {
			return row.how, true
		}
	}
	return 0, false
}

// finish reports the faults of the syntax, and each line that the reader has not asked for.
func (v *view) finish() {
	v.reportFaults()
	v.finishGroups("")
}

func (v *view) reportFaults() {
	for i := range v.unit.faults {
		p := &v.unit.faults[i]
		v.report(p.Severity, &p.Pos, v.link.Name, "%s", p.Text)
	}
}

// finishGroups goes backwards, since the last line of a key counts. With a name it takes only that section.
func (v *view) finishGroups(only string) {
	seen := map[string]int{}
	for i := len(v.unit.groups) - 1; i >= 0; i-- {
		g := v.unit.groups[i]
		if only != "" && value.NearMiss(g.name, only) == "" || strings.HasPrefix(g.name, "X-") {
			continue
		}
		if !g.asked {
			v.passOverSection(g)
			continue
		}
		for j := len(g.entries) - 1; j >= 0; j-- {
			e := g.entries[j]
			if e.asked || strings.HasPrefix(e.Name, "X-") {
				continue
			}
			if seen[g.name+"."+e.Name]++; seen[g.name+"."+e.Name] == 1 {
				v.passOver(g.name, e.Option)
			}
		}
	}
}

func (v *view) passOverSection(g *group) {
	switch how, listed := treatmentOf(g.name, "*"); {
	case !listed:
		known := strings.Fields("Match Link Network Address Route RoutingPolicyRule DHCPv4 DHCPv6 IPv6AcceptRA BridgeVLAN NetDev Bond Bridge VLAN")
		hint := value.Hint(g.name, known...)
		if strings.Contains(hint, `"`+g.name+`"`) {
			hint = "; it belongs in another kind of file"
		}
		severity := model.Warning
		if near := value.NearMiss(g.name, known...); near != "" && near != g.name {
			severity = model.Error
		}
		v.report(severity, &g.pos, v.link.Name, "unknown section %s is not applied%s", value.Quote("["+g.name+"]"), hint)
	case how == notApplied:
		v.warnf(&g.pos, "[%s] is not applied: netup has nothing like it", g.name)
	}
}

func (v *view) passOver(sectionName string, o model.Option) {
	how, listed := treatmentOf(sectionName, o.Name)
	on, notBool := parseBool(o.Value)
	switch {
	case !listed && v.misspelt(sectionName, o):
	case !listed:
		v.warnf(&o.Pos, "unknown key %s in [%s] is not applied%s", value.Quote(o.Name), sectionName, v.keyHint(sectionName, o.Name))
	case how == harmless || o.Value == "" || notBool == nil && how != notApplied && on == (how == onByDefault):
	case how == refused || how == breaking:
		v.link.Broken = v.link.Broken || how == breaking
		v.errorf(&o.Pos, "%s: netup does not support %s; leave it to another tool", written(&o), o.Name)
	default:
		v.warnf(&o.Pos, "%s is not applied", written(&o))
	}
}

// misspelt reports an error for a key that is a slip away from one that gives a link its address or its way out.
// With only a warning, a reload would take that away.
func (v *view) misspelt(sectionName string, o model.Option) bool {
	for i := range otherKeys {
		if row := &otherKeys[i]; row.how == read && hasWord(row.sections, sectionName) && v.counts[model.Warning] <= mostHinted {
			if near := value.NearMiss(o.Name, strings.Fields(row.keys)...); near != "" && near != o.Name {
				v.errorf(&o.Pos, "unknown key %s in [%s]%s", value.Quote(o.Name), sectionName, value.Hint(o.Name, near))
				return true
			}
		}
	}
	return false
}

// checkSpelling fails a section that would take more packets or links without its misspelt line.
func (s *section) checkSpelling(sectionName string) {
	for _, e := range s.entries {
		if !e.asked && s.counts[model.Error] <= mostHinted {
			_, listed := treatmentOf(sectionName, e.Name)
			s.failed = !listed && s.misspelt(sectionName, e.Option) || s.failed
		}
	}
}

// mostHinted is the number of problems after which nobody reads on, so that no more time goes into hints.
const mostHinted = 1000

func (v *view) keyHint(sectionName, key string) string {
	if v.counts[model.Warning] > mostHinted {
		return ""
	}
	var known []string
	home := ""
	for i := range otherKeys {
		if row := &otherKeys[i]; hasWord(row.sections, sectionName) {
			known = append(known, strings.Fields(row.keys)...)
		} else if row.how == read && hasWord(row.keys, key) && home == "" {
			home = "; it belongs in [" + strings.ReplaceAll(row.sections, " ", "] or [") + "]"
		}
	}
	for i := range dialects {
		for _, row := range strings.Fields(dialects[i].keys) {
			if name, _, _ := strings.Cut(row, "="); dialects[i].section == sectionName {
				known = append(known, name)
			}
		}
	}
	if near := value.Nearest(key, known...); near != "" && near != key {
		return value.Hint(key, near)
	}
	return home
}
