package dhcp

import (
	"encoding/binary"
	"math"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// maxMessage4 fills an Ethernet frame.
const maxMessage4 = 1472

// requested4 has the classless routes before the router, as RFC 3442 demands.
var requested4 = []code4{
	optionSubnetMask, optionClasslessStaticRoute, optionMicrosoftRoutes, optionRouter, optionStaticRoutingTable,
	optionDomainNameServer, optionHostName, optionDomainName, optionDNSDomainSearchList, optionRootPath, optionInterfaceMTU,
	optionNTPServers, optionIPAddressLeaseTime, optionRenewTimeValue, optionRebindingTimeValue, optionBootfileName, optionAzureEndpoint,
}

func broadcast4() netip.Addr { return netip.AddrFrom4([4]byte{255, 255, 255, 255}) }

func (m *v4) encode(q question, e *exchange) wire.Packet {
	kind := typeRequest
	if q == searching {
		kind = typeDiscover
	}
	d := m.message(kind, e.xid)
	binary.BigEndian.PutUint16(d.header[atSecs:], uint16(min(m.elapsed(q, e)/time.Second, math.MaxUint16)))
	m.addRequestOptions(d)
	// Some networks pass only unicast answers, and some only broadcast ones.
	broadcast := e.count > 2 && e.count%2 == 1
	src, dst := netip.IPv4Unspecified(), broadcast4()
	switch q {
	case requesting:
		broadcast = broadcast != m.offer.broadcast
		d.options[optionRequestedIPAddress] = m.offer.address().AsSlice()
		d.options[optionServerIdentifier] = m.offer.serverID.AsSlice()
	case renewing:
		broadcast, src = false, m.wanted
		copy(d.header[atCiaddr:], m.wanted.AsSlice())
		if l := m.out.Lease; e.last < l.Rebind && l.Server.Is4() {
			dst = l.Server
		}
	default:
		d.options[optionRequestedIPAddress] = m.wanted.AsSlice()
	}
	if broadcast {
		d.header[atFlags] = broadcastFlag
	}
	return datagram4(src, dst, d)
}

// elapsed is the secs field. Relays and standby servers ignore a packet whose value is too low.
func (m *v4) elapsed(q question, e *exchange) time.Duration {
	switch q {
	case requesting: // as in the DISCOVER (RFC 2131, section 3.1)
		search := &m.exchanges[searching]
		return search.last.Sub(search.first)
	case renewing: // over all the transactions of this renewal
		return e.last.Sub(min(e.first, m.out.Lease.Renew))
	default:
		return e.last.Sub(e.first)
	}
}

func (m *v4) decline(address, server netip.Addr) wire.Packet {
	d := m.message(typeDecline, m.rand.Uint32())
	d.options[optionRequestedIPAddress] = address.AsSlice()
	d.options[optionServerIdentifier] = server.AsSlice()
	p := datagram4(netip.IPv4Unspecified(), broadcast4(), d)
	p.Once = true
	return p
}

func (m *v4) message(kind type4, xid uint32) *message4 {
	d := newMessage4(kind, xid, m.mac)
	d.options[optionClientIdentifier] = m.clientID
	return d
}

func (m *v4) addRequestOptions(d *message4) {
	for _, code := range requested4 {
		d.options[optionParameterRequestList] = append(d.options[optionParameterRequestList], byte(code))
	}
	d.options[optionMaximumDHCPMessageSize] = binary.BigEndian.AppendUint16(nil, maxMessage4)
	d.options[optionHostName] = []byte(m.hostname())
	d.options[optionClassIdentifier] = []byte(m.options.VendorClass)
	if t := m.options.LeaseTime; t > 0 {
		d.options[optionIPAddressLeaseTime] = appendSeconds(nil, t)
	}
}

// message4 is a message that is being written.
type message4 struct {
	header [atOptions]byte
	// options holds the value for each code. An empty one is left out.
	options [256][]byte
}

func newMessage4(kind type4, xid uint32, mac model.MAC) *message4 {
	d := &message4{header: [atOptions]byte{bootRequest, hardwareEthernet, byte(len(mac))}}
	binary.BigEndian.PutUint32(d.header[atXID:], xid)
	copy(d.header[atChaddr:], mac[:])
	binary.BigEndian.PutUint32(d.header[atCookie:], magicCookie)
	d.options[optionDHCPMessageType] = []byte{byte(kind)}
	return d
}

// bytes splits long options (RFC 3396), and pads to the size of a BOOTP message, below which relays drop it (RFC 1542).
func (d *message4) bytes() []byte {
	const longest, end, leastSize = 255, 255, 300
	b := slices.Clone(d.header[:])
	for code, value := range &d.options {
		for len(value) > 0 {
			n := min(len(value), longest)
			b, value = append(append(b, byte(code), byte(n)), value[:n]...), value[n:]
		}
	}
	b = append(b, end)
	return append(b, make([]byte, max(0, leastSize-len(b)))...)
}

func appendSeconds(b []byte, times ...time.Duration) []byte {
	for _, t := range times {
		b = binary.BigEndian.AppendUint32(b, uint32(min(t, infinite)/time.Second))
	}
	return b
}

func datagram4(src, dst netip.Addr, d *message4) wire.UDP {
	return wire.UDP{Src: netip.AddrPortFrom(src, ClientPort4), Dst: netip.AddrPortFrom(dst, ServerPort4), Payload: d.bytes()}
}
