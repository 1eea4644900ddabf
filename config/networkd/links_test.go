package networkd

import "testing"

func TestMatch(t *testing.T) {
	check(t, testHost, map[string]example{
		"a link for each item": {
			networkFile("a", "Name=eth0 en*|Driver=!veth"), want("eth0: by name; if [name eth0 driver not veth]", "en*: by pattern; if [name en* driver")},
		"MACs": {
			networkFile("a", "MACAddress=52-54-00-AA-10-01 5254.00aa.1003") + networkFile("b", "PermanentMACAddress=52:54:00:aa:10:02|Name=wan"),
			want("52:54:00:aa:10:01: by MAC", "52:54:00:aa:10:03: by MAC", "wan: by name; if [name wan MAC 52:54:00:aa:10:02]")},
		"every NIC": {
			networkFile("a", "Path=pci-*|Property=A=b \"C=d e\"") + networkFile("b", "Name=!eth0") + networkFile("c", "Name=*") + networkFile("d", "Name=eth1"),
			want("*: every NIC; if [ID_PATH pci-* A b C d e]", "*#2: every NIC; if [name not eth0]", "*#3: every NIC", "d.network:1: warning...takes no link")},
		"one name twice": {
			networkFile("a", "Name=eth0|Driver=igb") + networkFile("b", "Name=eth0"), want("eth0: by name", "eth0#2: first fit; if [name eth0]")},
		"a pattern comes first": {
			networkFile("a", "Name=en*") + networkFile("b", "Name=eno1 eth0"), want("en*:", "eth0:")},
		"unmanaged": {networkFile("a", "Name=cali*") + "DHCPServer=yes|[Link]|Unmanaged=yes", want("cali*: unmanaged")},
		"systemd's own files": {
			networkFile("/usr/lib/systemd/network/80-ve", "Name=ve-*|Kind=veth") + "DHCPServer=yes" +
				networkFile("/usr/lib/systemd/network/80-host0", "Name=host0|Virtualization=container") + "DHCP=yes" +
				networkFile("/usr/lib/systemd/network/80-adhoc", "Type=wlan|WLANInterfaceType=ad-hoc"),
			want("ve-*: unmanaged")},
		"the machine": {
			networkFile("a", "Name=a|KernelCommandLine=oem") + networkFile("b", "Name=b|KernelCommandLine=oem=cloud") +
				networkFile("c", "Name=c|KernelCommandLine=!root|Virtualization=vm|Host=node*") + networkFile("d", "Name=d|Virtualization=no") +
				networkFile("e", "Name=e|KernelVersion=>=5"),
			want("a:", "c:", "e.network:3: warning...cannot judge")},
		"a bad condition takes nothing": {
			networkFile("a", "Name=eth*|MACAddress=52:54") + networkFile("b", "Name=eth0,eth1") + "|-- c.network --|[Network]|DHCP=yes",
			want("a.network:3: error...takes no link", "b.network:2: error...takes no link", "c.network:1: warning...no condition")},
		"lo": {networkFile("a", "Name=lo") + "Address=192.0.2.1/32", want("lo: by name; 192.0.2.1/32;...NOT auto6...NOT accept_ra")},
	})
}

func TestNetdevs(t *testing.T) {
	check(t, testHost, map[string]example{
		"a bond with a VLAN": {
			networkFile("a", "Name=eth*") + "Bond=bond0|PrimarySlave=yes|DHCP=yes" + networkFile("b", "Type=bond") + "VLAN=v|LinkLocalAddressing=no" +
				netdevFile("bond0", "bond") + "MTUBytes=9K|[Bond]|Mode=active-backup|MIIMonitorSec=0.1|UpDelaySec=1s 200ms" +
				netdevFile("v", "vlan") + "[VLAN]|Id=20|-- v.netdev.d/a.conf --|[VLAN]|Id=21",
			want("eth*:...NOT dhcp4...NOT accept_ra",
				"bond0: by name; bond; on [eth*]; mtu 9216; mode=active-backup; miimon=100; updelay=1200; primary=eth*; addr_gen_mode=1; accept_ra=0",
				"v: by name; vlan; on [bond0]; down; id=21", "a.network:4: warning...member has no addresses")},
		"bond slips": {
			netdevFile("b", "bond") + "[Bond]|Mode=4|MIIMonitorSec=100", want("mode=4; fault...write the name...miimon=100000", ":6: warning...100 seconds")},
		"a bridge with VLANs": {
			eth0 + "Bridge=br0|[Bridge]|Cost=7|[BridgeVLAN]|VLAN=10-20|[BridgeVLAN]|PVID=15|EgressUntagged=15" +
				networkFile("b", "Name=br0") + "[BridgeVLAN]|VLAN=10" + netdevFile("br0", "bridge") + "[Bridge]|STP=y|ForwardDelaySec=4|VLANFiltering=1",
			want("cost=7; port_vlans=10-20 15/untagged 15/pvid/untagged; addr_gen_mode=1", "on [eth0]...stp_state=yes; forward_delay=4; vlan_filtering=yes; self_vlans=10 1/pvid/untagged")},
		"no such netdev": {
			eth0 + "Bond=bnd0|VLAN=bond0|DHCP=ipv4" + netdevFile("bond0", "bond"),
			want("eth0:...dhcp4", "bond0:...NOT on [", `:4: error...did you mean "bond0"`, ":5: error...bond0 is a bond")},
		"a VLAN that no parent names": {
			netdevFile("v", "vlan") + "[VLAN]|Id=2" + networkFile("v", "Name=v") + "VLAN=w|Bridge=br0" + netdevFile("w", "vlan") + "[VLAN]|Id=3" + netdevFile("br0", "bridge"),
			want("br0:...NOT on [", "v.netdev:2: warning: v is not made")},
		"a refused kind": {
			eth0 + "BatmanAdvanced=mesh" + netdevFile("mesh", "batadv") + networkFile("b", "Name=eth1") + "MACsec=sec|DHCP=ipv4" + netdevFile("x", "brige"),
			want("eth0:...broken", "eth1:...dhcp4...NOT broken", "mesh:...broken", "x:...broken", "mesh.netdev:3: error...batadv", `x.netdev:3: error...did you mean "bridge"`,
				"a.network:4: error...leaves its members alone", "b.network:4: error...MACsec")},
		"VXLAN's defaults": {
			eth0 + "VXLAN=vx" + netdevFile("vx", "vxlan") + "[VXLAN]|VNI=7|Remote=192.0.2.9|Local=dhcp4",
			want("eth0:", "vxlan; on [eth0]; down; id=7; group=192.0.2.9; port=8472; udp_csum=no")},
		"a VXLAN's peers": {
			netdevFile("vx", "vxlan") + "[VXLAN]|VNI=7|Independent=yes" + networkFile("vx", "Name=vx") +
				"[BridgeFDB]|MACAddress=00:00:00:00:00:00|Destination=192.0.2.8|[BridgeFDB]|MACAddress=02:00:00:00:00:01|Destination=192.0.2.9",
			want("remotes=192.0.2.8...NOT 192.0.2.9", ":7: warning: [BridgeFDB] is not applied")},
		"a pair in a VRF": {
			netdevFile("a", "veth") + "[Peer]|Name=b" + networkFile("b", "Name=b") + "VRF=red" + netdevFile("red", "vrf") + "[VRF]|Table=10",
			want("b: by name; veth; peer a", "a: by name; veth; peer b", "red: by name; vrf; on [b]; down; table=10")},
	})
}

func TestGeneratedMACs(t *testing.T) {
	host := testHost
	host.MachineID = "0123456789abcdef0123456789abcdef"
	check(t, host, map[string]example{"": {
		netdevFile("a", "bridge") + netdevFile("b", "bridge") + "MACAddress=none" + netdevFile("c", "bond") + "MACAddress=02:00:00:00:00:01",
		want("a:...mac ", "b:...NOT mac ", "c:...mac 02:00:00:00:00:01")}})
}
