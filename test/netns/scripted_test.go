package netns_test

import (
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/vishvananda/netlink"

	"github.com/netup/netup/test/internal/lab"
)

// A script says how the scripted DHCP server answers. It does what real
// servers cannot be told to: leases of seconds, odd options, nonsense.
type script struct {
	// address is the only one that it leases. A request for another gets a NAK.
	address netip.Addr
	options dhcpv4.Options
	// unicast sends to the offered address and the client's MAC.
	unicast bool
	ignore  func(request *dhcpv4.DHCPv4) bool
	encode  func(reply *dhcpv4.DHCPv4) []byte
}

func (s *script) set(code uint8, value []byte) { s.options[code] = value }

func (s *script) setAddrs(code dhcpv4.OptionCode, addrs ...string) {
	var value []byte
	for _, addr := range addrs {
		value = append(value, netip.MustParseAddr(addr).AsSlice()...)
	}
	s.set(code.Code(), value)
}

func (s *script) setTimes(renew, rebind, expire time.Duration) {
	s.set(dhcpv4.OptionRenewTimeValue.Code(), dhcpv4.Duration(renew).ToBytes())
	s.set(dhcpv4.OptionRebindingTimeValue.Code(), dhcpv4.Duration(rebind).ToBytes())
	s.set(dhcpv4.OptionIPAddressLeaseTime.Code(), dhcpv4.Duration(expire).ToBytes())
}

// renewOften has the client renew every 2 s, far from any risk of expiry.
func renewOften(s *script) { s.setTimes(2*time.Second, 4*time.Second, 10*time.Minute) }

// classlessRoutes encodes pairs of a destination and a router, as in RFC 3442.
func classlessRoutes(pairs ...string) (value []byte) {
	for pair := range slices.Chunk(pairs, 2) {
		to := netip.MustParsePrefix(pair[0])
		value = append(value, byte(to.Bits()))
		value = append(value, to.Addr().AsSlice()[:(to.Bits()+7)/8]...)
		value = append(value, netip.MustParseAddr(pair[1]).AsSlice()...)
	}
	return value
}

type scriptedServer struct {
	network *lab.Network
	conn    *net.UDPConn
	bridge  int

	mu     sync.Mutex
	script script
	heard  []*dhcpv4.DHCPv4
}

// serve leases the network's first address for an hour, as changed by edits.
func serve(t *testing.T, network *lab.Network, edits ...func(*script)) *scriptedServer {
	t.Helper()
	s := &scriptedServer{network: network, bridge: network.Link(lab.Bridge).Attrs().Index}
	s.script = script{address: network.First, options: dhcpv4.Options{}, encode: (*dhcpv4.DHCPv4).ToBytes}
	s.change(func(s *script) {
		s.setAddrs(dhcpv4.OptionServerIdentifier, network.Gateway4.Addr().String())
		s.setAddrs(dhcpv4.OptionRouter, network.Gateway4.Addr().String())
		s.setAddrs(dhcpv4.OptionSubnetMask, "255.255.255.0")
		s.setAddrs(dhcpv4.OptionDomainNameServer, lab.DNS4.String())
		s.set(dhcpv4.OptionIPAddressLeaseTime.Code(), dhcpv4.Duration(time.Hour).ToBytes())
	})
	for _, edit := range edits {
		s.change(edit)
	}
	network.Run("ip", "route", "add", "255.255.255.255", "dev", lab.Bridge)
	check(t, network.Do(func() (err error) {
		s.conn, err = net.ListenUDP("udp4", &net.UDPAddr{Port: dhcpv4.ServerPort})
		return err
	}))
	var running sync.WaitGroup
	running.Go(func() { s.run(t) })
	t.Cleanup(func() {
		s.conn.Close()
		running.Wait()
	})
	return s
}

func (s *scriptedServer) change(edit func(*script)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.script)
}

// messages returns what clients have sent, of the given types or of all.
func (s *scriptedServer) messages(types ...dhcpv4.MessageType) []*dhcpv4.DHCPv4 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.heard), func(m *dhcpv4.DHCPv4) bool {
		return len(types) > 0 && !slices.Contains(types, m.MessageType())
	})
}

// waitRequests waits for n more DHCPREQUESTs.
func (s *scriptedServer) waitRequests(t *testing.T, n int) {
	t.Helper()
	n += len(s.messages(dhcpv4.MessageTypeRequest))
	lab.Eventually(t, "more requests", func() bool { return len(s.messages(dhcpv4.MessageTypeRequest)) >= n })
}

func (s *scriptedServer) run(t *testing.T) {
	for {
		buf := make([]byte, 1500)
		size, err := s.conn.Read(buf)
		if err != nil {
			return
		}
		request, err := dhcpv4.FromBytes(buf[:size])
		if err != nil {
			t.Errorf("the client sent a malformed message: %v", err)
			continue
		}
		if err := s.answer(request); err != nil {
			t.Logf("scripted server: %v", err)
		}
	}
}

func (s *scriptedServer) answer(request *dhcpv4.DHCPv4) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, request)
	if s.script.ignore != nil && s.script.ignore(request) {
		return nil
	}
	reply, err := s.script.reply(request)
	if reply == nil {
		return err
	}
	to := net.IPv4bcast
	if reply.MessageType() != dhcpv4.MessageTypeNak && (s.script.unicast || !request.ClientIPAddr.IsUnspecified()) {
		to = reply.YourIPAddr
		if err := s.network.Netlink.NeighSet(&netlink.Neigh{
			LinkIndex: s.bridge, IP: to, HardwareAddr: request.ClientHWAddr, State: netlink.NUD_STALE,
		}); err != nil {
			return err
		}
	}
	_, err = s.conn.WriteToUDP(s.script.encode(reply), &net.UDPAddr{IP: to, Port: dhcpv4.ClientPort})
	return err
}

func (s *script) reply(request *dhcpv4.DHCPv4) (*dhcpv4.DHCPv4, error) {
	address := net.IP(s.address.AsSlice())
	kind := dhcpv4.MessageTypeAck
	switch {
	case request.MessageType() == dhcpv4.MessageTypeDecline:
		s.address = s.address.Next()
		return nil, nil
	case request.MessageType() == dhcpv4.MessageTypeDiscover:
		kind = dhcpv4.MessageTypeOffer
	case request.MessageType() != dhcpv4.MessageTypeRequest:
		return nil, nil
	case !address.Equal(request.RequestedIPAddress()) && !address.Equal(request.ClientIPAddr):
		return dhcpv4.NewReplyFromRequest(request, dhcpv4.WithMessageType(dhcpv4.MessageTypeNak),
			dhcpv4.WithGeneric(dhcpv4.OptionServerIdentifier, s.options.Get(dhcpv4.OptionServerIdentifier)))
	}
	return dhcpv4.NewReplyFromRequest(request, dhcpv4.WithMessageType(kind), dhcpv4.WithYourIP(address),
		func(reply *dhcpv4.DHCPv4) {
			for code, value := range s.options {
				reply.Options[code] = value
			}
		})
}
