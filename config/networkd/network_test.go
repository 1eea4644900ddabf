package networkd

import "testing"

func TestAddresses(t *testing.T) {
	check(t, testHost, map[string]example{
		"in order, once each": {
			eth0 + "Address=192.0.2.5/24|[Address]|Address=10.0.0.8/24|Address=10.0.0.9/24|[Network]|Address=10.1.0.1/8|Address=192.0.2.5/24",
			want("192.0.2.5/24; 10.0.0.9/24; 10.1.0.1/8; auto6", ":7: warning...replaces the address above")},
		"details": {
			eth0 + "[Address]|Address=192.0.2.5/24|Peer=192.0.2.1/32|[Address]|Address=10.0.0.1/24|Broadcast=10.0.0.7|Label=web|Scope=link|RouteMetric=9" +
				"|[Address]|Address=2001:db8::5/64|DuplicateAddressDetection=none|AddPrefixRoute=no|PreferredLifetime=0",
			want(`192.0.2.5/32; peer 192.0.2.1; 10.0.0.1/24; broadcast 10.0.0.7; label "web" scope 253 metric 9; 2001:db8::5/64; nodad true nosubnet true deprecated true`)},
		"the peer's length": {eth0 + "[Address]|Peer=198.51.100.1/32|Address=203.0.113.9", want("203.0.113.9/32; peer 198.51.100.1")},
		"a pool":            {eth0 + "Address=0.0.0.0/24", want("NOT /24", ":4: error...pool")},
		"DNS": {
			eth0 + "DNS=192.0.2.53:5353%eth0#ns [2001:db8::53]:53|Domains=a.example ~b.example",
			want("dns {[192.0.2.53 2001:db8::53] [a.example]}", ":4: warning...port", ":5: warning...~b.example")},
	})
}

func TestRoutes(t *testing.T) {
	const static = eth0 + "Address=192.0.2.5/24|"
	check(t, testHost, map[string]example{
		"gateways": {
			static + "Gateway=192.0.2.1|[Route]|Gateway=192.0.2.1|[Route]|Destination=::/0|Gateway=fe80::1|Metric=5|Table=254|[Route]|Gateway=192.0.2.2|Table=100",
			want("gateways [0.0.0.0/0 via 192.0.2.1 ::/0 via fe80::1 metric 5]; routes [0.0.0.0/0 via 192.0.2.2 table 100]")},
		"forms": {
			static + "[Route]|Destination=10.1.2.3/16|Gateway=192.0.2.9|PreferredSource=192.0.2.5|MTUBytes=1400|[Route]|Destination=10.4.0.9|Scope=link" +
				"|[Route]|Destination=10.5.0.0/16|Type=prohibit|[Route]|Destination=10.6.0.0/16|Gateway=10.9.9.9|GatewayOnLink=yes",
			want("routes [10.1.0.0/16 via 192.0.2.9 src 192.0.2.5 mtu 1400 10.4.0.9/32 prohibit 10.5.0.0/16 10.6.0.0/16 via 10.9.9.9 onlink]")},
		"a far gateway": {static + "Gateway=10.0.0.1", want("gateways [0.0.0.0/0 via 10.0.0.1]", ":5: warning...in no subnet")},
		"a bad line costs its whole route": {
			static + "[Route]|Destination=10.0.0.0/33|Gateway=192.0.2.1|[Route]|Gateway=192.0.2.1|Table=nowhere",
			want("NOT via", ":6: error: Destination", ":10: error...networkd.conf")},
		"named tables": {
			static + "[Route]|Gateway=192.0.2.1|Table=out|-- /etc/systemd/networkd.conf.d/a.conf --|[Network]|RouteTable=out:7", want("table 7")},
		"what netup lacks": {
			static + "[Route]|Destination=10.0.0.0/8|Type=throw|[Route]|MultiPathRoute=192.0.2.1|MultiPathRoute=192.0.2.2|[Route]|Destination=10.0.0.0/8|Gateway=fe80::1",
			want("NOT routes...NOT gateways", ":7: warning...Type=throw", ":10: error...MultiPathRoute", ":13: warning...fe80::1")},
		"by the lease's router": {
			eth0 + "DHCP=yes|[DHCPv4]|UseGateway=no|[Route]|Gateway=_dhcp4|Metric=7|[Route]|Gateway=_dhcp4|Table=9|[Route]|Gateway=_ipv6ra|Destination=2001:db8::/32",
			want("by lease [0.0.0.0/0 table 9 2001:db8::/32]; dhcp4 ignores [search mtu]...lease metric 7")},
		"around a tunnel": {eth0 + "[RoutingPolicyRule]|SuppressPrefixLength=0|Priority=9", want("priority 9 from 0.0.0.0/0...suppress_prefixlength 0")},
		"rules": {
			eth0 + "[RoutingPolicyRule]|From=10.0.0.1/8|Table=5|[RoutingPolicyRule]|FirewallMark=0x10/0xf0|Family=both|Type=prohibit|Priority=32765" +
				"|[RoutingPolicyRule]|DestinationPort=80|Table=5|[RoutingPolicyRule]|From=::/0|To=10.0.0.1",
			want("rules [priority 32764 from 10.0.0.0/8 table 5 priority 32765 from 0.0.0.0/0 fwmark 0x10/0xf0 prohibit priority 32765 from ::/0 fwmark 0x10/0xf0 prohibit]",
				":13: error...DestinationPort", ":15: error...families")},
	})
}

func TestMethods(t *testing.T) {
	check(t, testHost, map[string]example{
		"ipv4":         {eth0 + "DHCP=ipv4", want("dhcp4 ignores [search mtu]; auto6 ignores [search]; IPv6 unawaited; accept_ra=2")},
		"yes":          {eth0 + "DHCP=true", want("dhcp4...auto6...either family...NOT unawaited")},
		"ipv6":         {eth0 + "DHCP=ipv6", want("either6...NOT dhcp4")},
		"solicit":      {eth0 + "DHCP=ipv6|IPv6AcceptRA=no|[DHCPv6]|WithoutRA=solicit", want("dhcp6...accept_ra=0")},
		"never starts": {eth0 + "DHCP=yes|IPv6AcceptRA=no", want("dhcp4...NOT 6 ignores", ":4: warning...WithoutRA")},
		"static":       {eth0 + "Address=192.0.2.5/24|Address=2001:db8::5/64", want("accept_ra=2...NOT auto6...NOT unawaited")},
		"routers only": {eth0, want("optional; auto6")},
		"a spare link": {eth0 + networkFile("b", "Name=eth1") + "DHCP=yes", want("NOT auto6", "dhcp4")},
		"the old name": {
			eth0 + "DHCP=yes|[DHCP]|RouteMetric=100|UseMTU=true|UseRoutes=false|UseDNS=false|UseDomains=yes|RouteTable=7|SendHostname=no",
			want(`dhcp4 ignores [gateway routes dns]; auto6 ignores [dns]...IPv4 table 7; IPv6 table 7; lease metric 100; sends ""...ra_defrtr_metric=100`)},
		"a stated metric ranks against 1024": {
			eth0 + "DHCP=ipv4" + networkFile("b", "Name=eth1") + "[Route]|Gateway=192.0.2.1|Metric=2000", want("lease metric 1024", "metric 2000")},
		"sysctls": {
			eth0 + "IPv6Forwarding=yes|IPv4ReversePathFilter=loose|IPv6PrivacyExtensions=yes|IPv6MTUBytes=1400", want("rp_filter=2; forwarding=1; use_tempaddr=2; mtu=1400; accept_ra=0")},
		"optional":      {eth0 + "DHCP=yes|[Link]|RequiredForOnline=no|ActivationPolicy=manual", want("manual; optional")},
		"both families": {eth0 + "DHCP=yes|[Link]|RequiredForOnline=routable|RequiredFamilyForOnline=both", want("required...NOT either family...NOT unawaited")},
		"one family":    {eth0 + "DHCP=yes|[Link]|RequiredFamilyForOnline=ipv6|RequiredForOnline=degraded:routable", want("IPv4 unawaited...NOT required")},
	})
}

func TestIdentity(t *testing.T) {
	host := testHost
	host.MachineID = "0123456789abcdef0123456789abcdef"
	const dhcp = eth0 + "DHCP=yes|[DHCPv4]|"
	check(t, host, map[string]example{
		"default": {dhcp, want("IPv4 id 00020000ab11dede0fabf5e9fca3 mac false iaid 0 yields true; IPv6 id 00020000ab11dede0fabf5e9fca3")},
		"mac":     {dhcp + "ClientIdentifier=mac", want("IPv4 id  mac true iaid 0 yields false; IPv6 id 0002")},
		"stated":  {dhcp + "IAID=7|DUIDType=link-layer|[DHCPv6]|IAID=8", want("IPv4 id 00030001 mac true iaid 7 yields false; IPv6 id 00030001 mac true iaid 8")},
		"global":  {dhcp + "|-- /etc/systemd/networkd.conf --|[DHCPv4]|DUIDType=uuid|DUIDRawData=1:ab", want("IPv4 id 000401ab")},
		"uuid":    {dhcp + "DUIDType=uuid", want("NOT id ", ":6: warning...DUIDRawData")},
	})
	check(t, testHost, map[string]example{"no machine id": {dhcp, want("NOT id ")}})
}
