package dhcp

import (
	"encoding/binary"
	"math"
	"net/netip"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/netup/netup/internal/core/wire"
)

// maxMessage4 fills an Ethernet frame.
const maxMessage4 = 1472

// requested4 has the classless routes before the router, as RFC 3442 demands.
var requested4 = []byte{1, 121, 249, 3, 33, 6, 12, 15, 119, 17, 26, 42, 51, 58, 59, 67, 245}

func broadcast4() netip.Addr { return netip.AddrFrom4([4]byte{255, 255, 255, 255}) }

func (m *v4) encode(q question, e *exchange) wire.Packet {
	kind := dhcpv4.MessageTypeRequest
	if q == searching {
		kind = dhcpv4.MessageTypeDiscover
	}
	d := m.message(kind, e.xid)
	d.NumSeconds = uint16(min(m.elapsed(q, e)/time.Second, math.MaxUint16))
	m.addRequestOptions(d.Options)
	// Some networks pass only unicast answers, and some only broadcast ones.
	broadcast := e.count > 2 && e.count%2 == 1
	src, dst := netip.IPv4Unspecified(), broadcast4()
	switch q {
	case requesting:
		broadcast = broadcast != m.offer.broadcast
		set4(d.Options, dhcpv4.OptionRequestedIPAddress, m.offer.address().AsSlice())
		set4(d.Options, dhcpv4.OptionServerIdentifier, m.offer.serverID.AsSlice())
	case renewing:
		broadcast, src, d.ClientIPAddr = false, m.wanted, m.wanted.AsSlice()
		if l := m.out.Lease; e.last < l.Rebind && l.Server.Is4() {
			dst = l.Server
		}
	default:
		set4(d.Options, dhcpv4.OptionRequestedIPAddress, m.wanted.AsSlice())
	}
	if broadcast {
		d.SetBroadcast()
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
	d := m.message(dhcpv4.MessageTypeDecline, m.rand.Uint32())
	set4(d.Options, dhcpv4.OptionRequestedIPAddress, address.AsSlice())
	set4(d.Options, dhcpv4.OptionServerIdentifier, server.AsSlice())
	p := datagram4(netip.IPv4Unspecified(), broadcast4(), d)
	p.Once = true
	return p
}

// message avoids the library's constructors, which block until the kernel has entropy.
func (m *v4) message(kind dhcpv4.MessageType, xid uint32) *dhcpv4.DHCPv4 {
	d := &dhcpv4.DHCPv4{OpCode: dhcpv4.OpcodeBootRequest, HWType: iana.HWTypeEthernet, ClientHWAddr: m.mac[:], Options: dhcpv4.Options{}}
	binary.BigEndian.PutUint32(d.TransactionID[:], xid)
	set4(d.Options, dhcpv4.OptionDHCPMessageType, kind.ToBytes())
	set4(d.Options, dhcpv4.OptionClientIdentifier, m.clientID)
	return d
}

func (m *v4) addRequestOptions(o dhcpv4.Options) {
	set4(o, dhcpv4.OptionParameterRequestList, requested4)
	set4(o, dhcpv4.OptionMaximumDHCPMessageSize, binary.BigEndian.AppendUint16(nil, maxMessage4))
	set4(o, dhcpv4.OptionHostName, []byte(m.hostname()))
	set4(o, dhcpv4.OptionClassIdentifier, []byte(m.options.VendorClass))
	if t := m.options.LeaseTime; t > 0 {
		set4(o, dhcpv4.OptionIPAddressLeaseTime, binary.BigEndian.AppendUint32(nil, uint32(min(t, infinite)/time.Second)))
	}
}

// set4 leaves out an empty option.
func set4(o dhcpv4.Options, code dhcpv4.OptionCode, data []byte) {
	if len(data) > 0 {
		o[code.Code()] = data
	}
}

func datagram4(src, dst netip.Addr, d *dhcpv4.DHCPv4) wire.UDP {
	return wire.UDP{Src: netip.AddrPortFrom(src, dhcpv4.ClientPort), Dst: netip.AddrPortFrom(dst, dhcpv4.ServerPort), Payload: d.ToBytes()}
}
