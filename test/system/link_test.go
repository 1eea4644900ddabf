package system

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/test/internal/lab"
)

var someMAC = model.MAC{2, 0, 0x5e, 0, 0x53, 1}

func TestChangesToALinkThatIsDownShowAtOnce(t *testing.T) {
	m, index := cabled(t)
	m.sh("ip link property add eth0 altname uplink")
	m.apply(kernel.SetUp{Index: index})
	want := kernel.Link{
		Index: index, Name: "eth0", AltNames: []string{"uplink"}, Kind: "veth", Ethernet: true, IPv6: true,
		MTU: 1500, MAC: m.links[index].MAC, CarrierChanges: m.links[index].CarrierChanges, Peer: m.links[index].Peer,
	}
	for _, step := range []struct {
		change kernel.Change
		effect func()
	}{
		{kernel.SetMTU{Index: index, MTU: 9000}, func() { want.MTU = 9000 }},
		{kernel.SetMAC{Index: index, MAC: someMAC}, func() { want.MAC = someMAC }},
		{kernel.SetDescription{Index: index, Text: "to the core"}, func() { want.Description = "to the core" }},
		{kernel.SetDescription{Index: index}, func() { want.Description = "" }},
		{kernel.Rename{Index: index, Name: "wan.1"}, func() { want.Name = "wan.1" }},
		{kernel.SetSysctl{Link: "wan.1", Sysctl: model.Sysctl{Family: model.IPv6, Key: "disable_ipv6", Value: "1"}}, func() { want.IPv6 = false }},
		{kernel.SetSysctl{Link: "wan.1", Sysctl: model.Sysctl{Family: model.IPv6, Key: "disable_ipv6"}}, func() { want.IPv6 = true }},
		{kernel.Delete{Index: index}, func() { want = kernel.Link{} }},
		{kernel.Delete{Index: index}, func() {}},
	} {
		m.apply(step.change)
		if step.effect(); !reflect.DeepEqual(m.links[index], want) {
			t.Fatalf("after %v:\n got %+v\nwant %+v", step.change, m.links[index], want)
		}
	}
}

func TestErrorsHaveTheErrnoAndTheKernelsWords(t *testing.T) {
	m, index := cabled(t)
	if err := m.try(kernel.SetMTU{Index: index, MTU: 1}); !errors.Is(err, unix.EINVAL) || !strings.Contains(err.Error(), "minimum") {
		t.Errorf("a tiny MTU: %v", err)
	}
	if err := m.try(kernel.Create{Name: "eth0", Kind: "bridge"}); !errors.Is(err, unix.EEXIST) {
		t.Errorf("a taken name: %v", err)
	}
	if err := m.try(kernel.SetSysctl{Link: "../conf/all", Sysctl: model.Sysctl{Key: "forwarding", Value: "1"}}); err == nil {
		t.Error("a path passed as a link's name")
	}
}

// The kernel handles most carrier changes once a second, so most of these rounds meet a held one.
func TestCarrierIsNotHeldBack(t *testing.T) {
	t.Parallel()
	m := newMirror(t, lab.NewHost(t, "host"))
	other := lab.NewHost(t, "other")
	// A veth with its peer's index counts as hardware, whose changes are not urgent.
	m.sh("ip link add eth0 index 50 type veth peer name peer index 50 netns " + fmt.Sprint(other.Start("sleep", "inf").Pid()))
	other.Sh("ip link set peer up")
	m.Sysctl("net/ipv6/conf/eth0/disable_ipv6", "1")
	m.apply(kernel.AddAddr{Addr: permanent(50, "192.0.2.10/24")})
	for round := range 5 {
		m.apply(kernel.SetUp{Index: 50}, kernel.SetUp{Index: 50, Up: true})
		if !m.links[50].Carrier {
			t.Fatalf("round %d: no carrier after SetUp", round)
		}
		before := other.Link("peer").Attrs().Statistics.RxPackets
		must(t, m.Do(func() error {
			conn, err := net.Dial("udp", "192.0.2.255:9")
			if err == nil {
				_, err = conn.Write([]byte("now"))
				conn.Close()
			}
			return err
		}))
		if other.Link("peer").Attrs().Statistics.RxPackets == before {
			t.Fatalf("round %d: carrier, but no packet left", round)
		}
		changes := m.links[50].CarrierChanges
		for _, state := range []string{"down", "up"} {
			other.Sh("ip link set peer " + state)
			m.apply(kernel.Refresh{Index: 50})
			if inGuest && state == "up" { // Reading a link flushes nothing on Linux 6.1.
				m.await("carrier", func() bool { return m.links[50].Carrier })
			}
			if link := m.links[50]; link.Carrier != (state == "up") {
				t.Fatalf("round %d: with the peer %s: %+v", round, state, link)
			}
		}
		if got := m.links[50].CarrierChanges; got != changes+2 {
			t.Fatalf("%d carrier changes, want %d", got, changes+2)
		}
	}
}

func TestBridgePort(t *testing.T) {
	const listening, learning, forwarding = 1, 2, 3
	m, port := cabled(t)
	m.apply(kernel.Create{Name: "br0", Kind: "bridge", MAC: someMAC})
	bridge := m.link("br0").Index
	m.apply(kernel.SetData{Index: bridge, Kind: "bridge", Data: kernel.Attrs("").With(unix.IFLA_BR_FORWARD_DELAY, kernel.Number[uint32](0))})
	if link := m.links[bridge]; link.MAC != someMAC || link.Kind != "bridge" || link.Data == "" || link.Data.Uint(unix.IFLA_BR_FORWARD_DELAY) != 0 {
		t.Fatalf("the bridge is %+v", link)
	}
	m.apply(kernel.SetMaster{Index: port, Master: bridge}, kernel.SetUp{Index: bridge, Up: true},
		kernel.SetData{Index: port, Kind: "bridge", Port: true, Data: kernel.Attrs("").With(unix.IFLA_BRPORT_COST, kernel.Number[uint32](7))})
	if link := m.links[port]; link.Master != bridge || link.PortData.Uint(unix.IFLA_BRPORT_COST) != 7 {
		t.Fatalf("the port is %+v", link)
	}
	for _, state := range []uint64{listening, learning, forwarding} {
		m.sh(fmt.Sprint("bridge link set dev eth0 state ", state))
		if got, want := m.links[port].PortData.Uint(unix.IFLA_BRPORT_STATE), m.ReadFile("/sys/class/net/eth0/brport/state"); fmt.Sprintln(got) != want {
			t.Fatalf("port state %d, want %s", got, want)
		}
	}
	if !m.links[bridge].Carrier {
		t.Error("a bridge with a forwarding port has no carrier")
	}
	m.apply(kernel.SetMaster{Index: port})
	if link := m.links[port]; link.Name != "eth0" || link.Master != 0 || link.PortData != "" {
		t.Fatalf("after leaving, the port is %+v", link)
	}
}

func TestOverflowEndsInADump(t *testing.T) {
	m, index := cabled(t)
	var script strings.Builder
	for i := range 6000 {
		fmt.Fprintln(&script, "link set eth0 mtu", 2000+i)
	}
	m.WriteFile("/storm", script.String()+"link add br0 type bridge\n")
	m.sh("ip -batch /storm")
	if m.dumps != 2 || m.links[index].MTU != 7999 || m.link("br0").Index == 0 {
		t.Fatalf("%d dumps, and the links are %+v", m.dumps, m.links)
	}
	m.Sh("ip link del br0")
	m.await("an event after the overflow", func() bool { return m.link("br0").Index == 0 })
}

func TestIdlePollAllocatesNothing(t *testing.T) {
	m := newMirror(t, lab.NewHost(t, "host"))
	if n := testing.AllocsPerRun(1000, func() { m.conn.Poll() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestBondAndVLAN(t *testing.T) {
	if !inGuest {
		t.Skip("this runs on Debian's kernel")
	}
	m, member := cabled(t)
	own := m.links[member].MAC
	m.apply(kernel.Create{Name: "bond7", Kind: "bond", MAC: someMAC})
	bond := m.link("bond7").Index
	m.apply(kernel.SetUp{Index: member}, kernel.SetMaster{Index: member, Master: bond})
	if link := m.links[member]; link.Master != bond || link.MAC != someMAC || link.PermanentMAC != own || link.PortData == "" {
		t.Errorf("the member is %+v", link)
	}
	m.apply(kernel.Create{Name: "v5", Kind: "vlan", Parent: bond, Data: kernel.Attrs("").With(unix.IFLA_VLAN_ID, kernel.Number[uint16](5))})
	if link := m.link("v5"); link.Parent != bond || link.Data.Uint(unix.IFLA_VLAN_ID) != 5 {
		t.Errorf("the VLAN is %+v", link)
	}
}

func TestBridgeVLANs(t *testing.T) {
	if !inGuest {
		t.Skip("this runs on Debian's kernel")
	}
	m, port := cabled(t)
	expect := func(index int, want ...kernel.VLANRange) {
		t.Helper()
		if got, dumped := m.vlans[index], newMirror(t, m.Host).vlans[index]; !slices.Equal(got, want) || !slices.Equal(dumped, want) {
			t.Fatalf("events give %v and a dump %v, want %v", got, dumped, want)
		}
	}
	native := func(id uint16) kernel.VLANRange {
		return kernel.VLANRange{First: id, Last: id, PVID: true, Untagged: true}
	}
	trunk := kernel.VLANRange{First: 10, Last: 20}
	m.apply(kernel.Create{Name: "br0", Kind: "bridge"})
	bridge := m.link("br0").Index
	expect(bridge, native(1))
	m.apply(kernel.SetMaster{Index: port, Master: bridge}, kernel.SetVLANs{Index: port, VLANs: []kernel.VLANRange{trunk}})
	expect(port, native(1), trunk)
	m.apply(kernel.SetData{Index: bridge, Kind: "bridge", Data: kernel.Attrs("").With(unix.IFLA_BR_VLAN_DEFAULT_PVID, kernel.Number[uint16](3))})
	expect(port, native(3), trunk)
	m.apply(kernel.SetVLANs{Index: bridge, Self: true, VLANs: []kernel.VLANRange{trunk}})
	expect(bridge, native(3), trunk)
	m.apply(kernel.SetVLANs{Index: port, Remove: true, VLANs: []kernel.VLANRange{native(3), trunk, {First: 99, Last: 99}}})
	expect(port)
}
