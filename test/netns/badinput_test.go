package netns_test

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

func TestNonsensicalLeaseIsRefused(t *testing.T) {
	address := func(text string) func(*script) {
		return func(s *script) { s.address = netip.MustParseAddr(text) }
	}
	for name, c := range map[string]struct {
		edit   func(*script)
		reason string
	}{
		"multicast address": {address("233.252.0.1"), "233.252.0.1"},
		"loopback address":  {address("127.0.0.5"), "127.0.0.5"},
		"broadcast address": {address("192.0.2.255"), "192.0.2.255"},
		"mask with holes":   {func(s *script) { s.setAddrs(dhcpv4.OptionSubnetMask, "255.0.255.0") }, "mask"},
		"zero time":         {func(s *script) { s.setTimes(0, 0, 0) }, "time"},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			server := serve(t, network, c.edit)
			network.Plug(m, "eth0")
			netup := m.StartNetup()
			waitReason(m, "eth0", c.reason)
			if got := m.Addresses("eth0"); len(got) > 0 || netup.Ready() {
				t.Errorf("the lease was taken: %v", got)
			}

			server.change(func(s *script) {
				s.address = network.First
				s.setAddrs(dhcpv4.OptionSubnetMask, "255.255.255.0")
				s.setTimes(time.Hour, 2*time.Hour, 3*time.Hour)
			})
			netup.WaitOnline()
		})
	}
}

func TestTextFromAServerStaysText(t *testing.T) {
	const text = "x\nnameserver 203.0.113.66\n\x1b[2J'\"$(touch /run/ran)`touch /run/ran`"
	network, m := start(t)
	serve(t, network, func(s *script) {
		for _, code := range []dhcpv4.OptionCode{
			dhcpv4.OptionHostName, dhcpv4.OptionDomainName, dhcpv4.OptionRootPath,
			dhcpv4.OptionBootfileName, dhcpv4.OptionTFTPServerName, dhcpv4.OptionMessage,
		} {
			s.set(code.Code(), []byte(text))
		}
		label := text[:31]
		s.set(dhcpv4.OptionDNSDomainSearchList.Code(), slices.Concat([]byte{byte(len(label))}, []byte(label), []byte{0}))
	})
	network.Plug(m, "eth0")
	m.Configure(dhcpConfig + " up env >/run/environment\n")
	fetches(m, lab.Server4)
	netup := m.StartNetup()
	netup.WaitOnline()

	waitNameservers(t, m, lab.DNS4.String())
	for what, output := range map[string]string{
		"resolv.conf":          m.ReadFile("/etc/resolv.conf"),
		"the status":           m.Netup("status").Stdout + m.Netup("status", "eth0").Stdout,
		"the log":              netup.Output(),
		"a hook's environment": m.ReadFile("/run/environment"),
		"the exported lease":   m.Sh("cat /run/systemd/netif/leases/*"),
	} {
		wantNoText(t, what, output, "\x1b", "\nnameserver 203.0.113.66")
	}
	if name := m.Run("uname", "-n"); name != "(none)\n" {
		t.Errorf("the host name is %q", name)
	}
	if m.Exists("/run/ran") {
		t.Error("a shell ran the server's text")
	}
}

func TestBadPacketsAreDroppedAndCounted(t *testing.T) {
	for name, spoil := range map[string]func(*dhcpv4.DHCPv4) []byte{
		"truncated":   func(r *dhcpv4.DHCPv4) []byte { return r.ToBytes()[:200] },
		"cut option":  func(r *dhcpv4.DHCPv4) []byte { return r.ToBytes()[:243] },
		"bad cookie":  func(r *dhcpv4.DHCPv4) []byte { return slices.Replace(r.ToBytes(), 236, 237, 0) },
		"another xid": func(r *dhcpv4.DHCPv4) []byte { r.TransactionID[0]++; return r.ToBytes() },
		"another MAC": func(r *dhcpv4.DHCPv4) []byte {
			r.ClientHWAddr = net.HardwareAddr{2, 1, 1, 1, 1, 1}
			return r.ToBytes()
		},
	} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			server := serve(t, network, func(s *script) { s.encode = spoil })
			network.Plug(m, "eth0")
			netup := m.StartNetup()
			m.WaitStatus("dropped packets", func(s client.Status) bool { return s.Links["eth0"].Dropped >= 2 })
			if len(server.messages(dhcpv4.MessageTypeRequest)) > 0 {
				t.Error("the offer was taken")
			}
			server.change(func(s *script) { s.encode = (*dhcpv4.DHCPv4).ToBytes })
			netup.WaitOnline()
		})
	}
}

func TestFloodStarvesNoOtherLink(t *testing.T) {
	network, m := start(t)
	network.Dnsmasq()
	noisy := lab.NewNetwork(t, lab.SubnetB)
	port := noisy.Plug(m, "eth0")
	netup := m.StartNetup()
	waitOnline(m, false)
	before := residentKB(t, m, netup)

	sent := flood(t, noisy, port.MAC)
	lab.Eventually(t, "the flood to rise", func() bool { return sent.Load() > 50_000 })
	network.Plug(m, "eth1")
	netup.WaitOnline()
	lab.Eventually(t, "the flood to go on", func() bool { return sent.Load() > 200_000 })

	if m.Status().Links["eth0"].Dropped == 0 {
		t.Error("the flood never reached netup")
	}
	// The packets come to 60 MB. Go's heap may grow a few megabytes before its first collection.
	if grown := residentKB(t, m, netup) - before; grown > 16<<10 && !lab.Race() {
		t.Errorf("memory grew by %d kB", grown)
	}
}

// flood broadcasts offers that nobody asked for, until the test ends.
func flood(t *testing.T, network *lab.Network, mac net.HardwareAddr) *atomic.Int64 {
	t.Helper()
	offer, err := dhcpv4.New(dhcpv4.WithHwAddr(mac), dhcpv4.WithMessageType(dhcpv4.MessageTypeOffer))
	check(t, err)
	offer.OpCode = dhcpv4.OpcodeBootReply
	server := serve(t, network, ignoreAll)
	var sent atomic.Int64
	var running sync.WaitGroup
	running.Go(func() {
		packet, random := offer.ToBytes(), rand.NewChaCha8([32]byte{})
		for to := (&net.UDPAddr{IP: net.IPv4bcast, Port: dhcpv4.ClientPort}); t.Context().Err() == nil; sent.Add(1) {
			_, _ = random.Read(packet[4:8]) // The transaction id. It cannot fail.
			if _, err := server.conn.WriteToUDP(packet, to); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(running.Wait)
	return &sent
}

func residentKB(t *testing.T, m *lab.Machine, netup *lab.Daemon) (size int) {
	t.Helper()
	_, rest, _ := strings.Cut(m.ReadFile(fmt.Sprintf("/proc/%d/status", netup.Pid())), "RssAnon:")
	_, err := fmt.Sscan(rest, &size)
	check(t, err)
	return size
}
