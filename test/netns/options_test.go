package netns_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/test/internal/lab"
)

// dnsmasq sends only the options that were asked for.
func TestOptionsFromDnsmasq(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq(
		"--dhcp-option=option:mtu,1400",
		"--dhcp-option=option:dns-server,203.0.113.53,203.0.113.54",
		"--dhcp-option=option:domain-name,example.test",
		"--dhcp-option=option:domain-search,a.example.test,b.a.example.test,c.b.a.example.test",
		"--dhcp-option=option:ntp-server,203.0.113.123",
		"--dhcp-option=option:root-path,/srv/root",
		"--dhcp-option=option:classless-static-route,0.0.0.0/0,192.0.2.1,198.51.100.0/25,192.0.2.3",
		"--dhcp-option=12,node7",
		"--dhcp-boot=pxelinux.0,,192.0.2.9",
	)
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()

	if mtu := m.Link("eth0").Attrs().MTU; mtu != 1400 {
		t.Errorf("the MTU is %d", mtu)
	}
	wantText(t, "the routes", m.Routes(), "198.51.100.0/25 via 192.0.2.3 ")
	wantText(t, "resolv.conf", m.ReadFile("/etc/resolv.conf"),
		"nameserver 203.0.113.53\nnameserver 203.0.113.54\n", "search example.test a.example.test b.a.example.test c.b.a.example.test")
	l := m.Status().Links["eth0"].Lease
	got := fmt.Sprintln(l.Server, l.Hostname, l.Domain, l.NTP, l.RootPath, l.BootFile, l.NextServer)
	if want := "192.0.2.1 node7 example.test [203.0.113.123] /srv/root pxelinux.0 192.0.2.9\n"; got != want {
		t.Errorf("the lease has %q, want %q", got, want)
	}
}

func TestClasslessRoutesReplaceTheRouter(t *testing.T) {
	for _, code := range []uint8{121, 249} {
		t.Run(fmt.Sprint(code), func(t *testing.T) {
			network, m := start(t)
			serve(t, network, func(s *script) {
				s.setAddrs(dhcpv4.OptionRouter, "192.0.2.99")
				s.set(code, classlessRoutes("0.0.0.0/0", "192.0.2.1", "198.51.100.64/26", "0.0.0.0"))
			})
			network.Plug(m, "eth0")
			m.StartNetup().WaitOnline()
			wantText(t, "the routes", m.Routes(), "default via 192.0.2.1 ", "198.51.100.64/26 dev eth0")
			wantNoText(t, "the routes", m.Routes(), "192.0.2.99")
		})
	}
}

func TestOption249AddsToTheRouter(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq("--dhcp-option=249,198.51.100.0/24,192.0.2.3")
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	wantText(t, "the routes", m.Routes(), "default via 192.0.2.1 ", "198.51.100.0/24 via 192.0.2.3 ")
}

func TestOptionLongerThan255Bytes(t *testing.T) {
	network, m := start(t)
	var pairs []string
	for i := range 40 {
		pairs = append(pairs, fmt.Sprintf("198.51.100.%d/32", i+1), "192.0.2.1")
	}
	serve(t, network, func(s *script) { s.set(121, classlessRoutes(append(pairs, "0.0.0.0/0", "192.0.2.1")...)) })
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	if got := strings.Count(m.Routes(), "198.51.100."); got != 40 {
		t.Errorf("%d of 40 routes", got)
	}
}

func TestOptionsOverloadedIntoTheHeader(t *testing.T) {
	const sname, file = 44, 108 // offsets in the message
	network, m := start(t)
	serve(t, network, func(s *script) {
		s.options.Del(dhcpv4.OptionRouter)
		s.options.Del(dhcpv4.OptionDomainNameServer)
		s.set(dhcpv4.OptionOptionOverload.Code(), []byte{3})
		s.encode = func(reply *dhcpv4.DHCPv4) []byte {
			packet := reply.ToBytes()
			copy(packet[file:], []byte{3, 4, 192, 0, 2, 1, 255})
			copy(packet[sname:], []byte{6, 4, 203, 0, 113, 53, 255})
			return packet
		}
	})
	network.Plug(m, "eth0")
	fetches(m, lab.Server4)
	m.StartNetup().WaitOnline()
	if name := m.Status().Links["eth0"].Lease.BootFile; name != "" {
		t.Errorf("options were taken for the boot file %q", name)
	}
}

func TestDefaultIdentity(t *testing.T) {
	network, m := start(t)
	server := serve(t, network, renewOften)
	port := network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	server.waitRequests(t, 1)
	for _, message := range server.messages() {
		id := message.Options.Get(dhcpv4.OptionClientIdentifier)
		if !bytes.Equal(id, slices.Concat([]byte{1}, port.MAC)) || message.Options.Has(dhcpv4.OptionRapidCommit) {
			t.Errorf("want type 1 and the MAC as the client id, and no rapid commit: %s", message.Summary())
		}
	}
}

func TestConfiguredIdentity(t *testing.T) {
	for name, c := range map[string]struct{ file, cmdline string }{
		"file": {file: dhcpConfig + " hostname node7\n vendor rack-4\n client serial-123\n"},
		"kernel arguments": {
			cmdline: "ip=::::node7:eth0:dhcp rd.net.dhcp.vendor-class=rack-4 rd.net.dhcp.client-id=eth0:@serial-123",
		},
		"older kernel arguments": {cmdline: "ip=::::node7:eth0:dhcp,0,serial-123 dhcpclass=rack-4"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			server := serve(t, network, renewOften)
			network.Plug(m, "eth0")
			m.Configure(c.file)
			m.SetCmdline(c.cmdline)
			m.StartNetup().WaitOnline()
			server.waitRequests(t, 1)
			for _, message := range server.messages() {
				if message.HostName() != "node7" || message.ClassIdentifier() != "rack-4" ||
					!bytes.HasSuffix(message.Options.Get(dhcpv4.OptionClientIdentifier), []byte("serial-123")) {
					t.Errorf("sent %s", message.Summary())
				}
			}
		})
	}
}
