package networkd

// dialect is how a .netdev file describes one kind of link.
type dialect struct {
	// name is the kernel's, and the value of Kind=.
	name string
	// section has the kind's settings, and attachKey joins a link to it or puts it on a parent.
	section, attachKey string
	// linkType and driver are what Type= and Driver= compare.
	linkType, driver string
	// keys has KEY=SETTING for each key, with :FORM after it where the kind writes the value another way.
	keys string
	// defaults has SETTING=VALUE where networkd's default is not netup's.
	defaults string
	// stacked is set for a kind that is made only on a parent. hashedMAC is set where networkd gives it an address.
	stacked, hashedMAC bool
}

// The forms of a value.
const (
	asFlag    = "flag"
	asName    = "name"
	asNumber  = "number"
	asList    = "list"
	asMillis  = "ms"
	asSeconds = "s"
	// asEnd is an address, or a word for one of the parent's, which the kernel then picks.
	asEnd = "end"
	// asTable is a routing table, or a false boolean for none.
	asTable = "table"
)

const tunnelKeys = "Local=local:end Remote=remote TOS=tos TTL=ttl DiscoverPathMTU=pmtudisc:flag IgnoreDontFragment=ignore_df:flag " +
	"Key=key InputKey=ikey OutputKey=okey SerializeTunneledPackets=seq:flag EncapsulationLimit=encap_limit IPv6FlowLabel=flowlabel Mode=mode"

var dialects = []dialect{
	{name: "bond", section: "Bond", attachKey: "Bond", linkType: "bond", driver: "bonding", hashedMAC: true,
		keys: "Mode=mode:name TransmitHashPolicy=xmit_hash_policy:name LACPTransmitRate=lacp_rate:name AdSelect=ad_select:name " +
			"FailOverMACPolicy=fail_over_mac:name ARPValidate=arp_validate:name ARPAllTargets=arp_all_targets:name " +
			"PrimaryReselectPolicy=primary_reselect:name ARPIPTargets=arp_ip_target:list ARPMissedMax=arp_missed_max " +
			"MIIMonitorSec=miimon:ms UpDelaySec=updelay:ms DownDelaySec=downdelay:ms ARPIntervalSec=arp_interval:ms " +
			"PeerNotifyDelaySec=peer_notif_delay:ms LearnPacketIntervalSec=lp_interval:s ResendIGMP=resend_igmp " +
			"PacketsPerSlave=packets_per_slave GratuitousARP=num_grat_arp AllSlavesActive=all_slaves_active:flag " +
			"DynamicTransmitLoadBalancing=tlb_dynamic_lb:flag MinLinks=min_links AdActorSystemPriority=ad_actor_sys_prio:number " +
			"AdUserPortKey=ad_user_port_key:number AdActorSystem=ad_actor_system"},
	{name: "bridge", section: "Bridge", attachKey: "Bridge", linkType: "bridge", driver: "bridge", hashedMAC: true,
		keys: "STP=stp_state:flag ForwardDelaySec=forward_delay:s HelloTimeSec=hello_time:s MaxAgeSec=max_age:s AgeingTimeSec=ageing_time:s " +
			"Priority=priority:number GroupForwardMask=group_fwd_mask:number DefaultPVID=vlan_default_pvid:number " +
			"VLANFiltering=vlan_filtering:flag VLANProtocol=vlan_protocol MulticastQuerier=mcast_querier:flag " +
			"MulticastSnooping=mcast_snooping:flag MulticastIGMPVersion=mcast_igmp_version"},
	{name: "vlan", section: "VLAN", attachKey: "VLAN", linkType: "vlan", driver: "802.1Q VLAN Support", stacked: true,
		keys: "Id=id:number Protocol=protocol GVRP=gvrp:flag MVRP=mvrp:flag LooseBinding=loose_binding:flag ReorderHeader=reorder_hdr:flag"},
	{name: "vxlan", section: "VXLAN", attachKey: "VXLAN", linkType: "vxlan", driver: "vxlan", stacked: true, hashedMAC: true,
		keys: "Id=id:number VNI=id:number Local=local:end Group=group Remote=group DestinationPort=port TOS=tos TTL=ttl MacLearning=learning:flag " +
			"FDBAgeingSec=ageing:s MaximumFDBEntries=limit PortRange=port_range FlowLabel=label:number ARPProxy=proxy:flag ReduceARPProxy=proxy:flag " +
			"L2MissNotification=l2miss:flag L3MissNotification=l3miss:flag RouteShortCircuit=rsc:flag UDPChecksum=udp_csum:flag UDPCheckSum=udp_csum:flag " +
			"UDP6ZeroChecksumTx=udp_zero_csum6_tx:flag UDP6ZeroCheckSumTx=udp_zero_csum6_tx:flag " +
			"UDP6ZeroChecksumRx=udp_zero_csum6_rx:flag UDP6ZeroCheckSumRx=udp_zero_csum6_rx:flag",
		defaults: "port=8472 udp_csum=no"},
	{name: "vrf", section: "VRF", attachKey: "VRF", linkType: "ether", driver: "vrf", hashedMAC: true, keys: "TableId=table:number Table=table:number"},
	{name: "dummy", linkType: "ether", driver: "dummy", hashedMAC: true},
	{name: "veth", linkType: "ether", driver: "veth", hashedMAC: true},
	{name: "macvlan", section: "MACVLAN", attachKey: "MACVLAN", linkType: "ether", driver: "macvlan", stacked: true, hashedMAC: true, keys: "Mode=mode:name"},
	{name: "ipip", section: "Tunnel", attachKey: "Tunnel", linkType: "ipip", stacked: true, keys: tunnelKeys},
	{name: "sit", section: "Tunnel", attachKey: "Tunnel", linkType: "sit", stacked: true, keys: tunnelKeys},
	{name: "gre", section: "Tunnel", attachKey: "Tunnel", linkType: "ipgre", stacked: true, keys: tunnelKeys},
	{name: "gretap", section: "Tunnel", attachKey: "Tunnel", linkType: "ether", stacked: true, hashedMAC: true, keys: tunnelKeys},
	{name: "ip6gre", section: "Tunnel", attachKey: "Tunnel", linkType: "ip6gre", stacked: true, keys: tunnelKeys, defaults: "ttl=64"},
	{name: "ip6gretap", section: "Tunnel", attachKey: "Tunnel", linkType: "ether", stacked: true, hashedMAC: true, keys: tunnelKeys, defaults: "ttl=64"},
	{name: "ip6tnl", section: "Tunnel", attachKey: "Tunnel", linkType: "tunnel6", stacked: true, keys: tunnelKeys, defaults: "ttl=64"},
	{name: "wireguard", section: "WireGuard", linkType: "wireguard", driver: "wireguard",
		keys: "PrivateKey=private_key PrivateKeyFile=private_key_file ListenPort=listen_port FwMark=fwmark FirewallMark=fwmark " + wireGuardRouteKeys},
}

const (
	wireGuardRouteKeys = "RouteTable=route_table:table RouteMetric=route_metric:number"
	// peerKeys begins with the one that opens a peer.
	peerKeys = "PublicKey=public_key Endpoint=endpoint AllowedIPs=allowed_ips:list PersistentKeepalive=persistent_keepalive " +
		"PresharedKey=preshared_key PresharedKeyFile=preshared_key_file " + wireGuardRouteKeys
	// portKeys are those of [Bridge] in a port's .network file.
	portKeys = "Cost=cost:number Priority=port_priority:number HairPin=hairpin:flag Isolated=isolated:flag FastLeave=fast_leave:flag " +
		"UnicastFlood=unicast_flood:flag MulticastFlood=mcast_flood:flag NeighborSuppression=neigh_suppress:flag Learning=learning:flag"
)

// otherKinds are those that networkd makes and netup does not. They are listed for hints.
const otherKinds = "bareudp batadv erspan fou geneve ifb ipoib ipvlan ipvtap l2tp macsec macvtap netdevsim nlmon tap tun vcan vti vti6 vxcan wlan xfrm"
