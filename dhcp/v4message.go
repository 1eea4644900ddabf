package dhcp

import (
	"bytes"
	"encoding/binary"
	"math"
	"net/netip"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

const (
	optionMicrosoftRoutes = dhcpv4.GenericOptionCode(249)
	optionAzureEndpoint   = dhcpv4.GenericOptionCode(245)
	// maxMessage4 fills an Ethernet frame.
	maxMessage4 = 1472
)

// requested4 has the classless routes before the router, as RFC 3442 demands.
var requested4 = []byte{1, 121, 249, 3, 6, 12, 15, 119, 17, 26, 42, 51, 58, 59, 67, 245}

func broadcast4() netip.Addr { return netip.AddrFrom4([4]byte{255, 255, 255, 255}) }

func (m *v4) encode(q question, e *exchange) wire.Packet {
	kind := dhcpv4.MessageTypeRequest
	if q == searching {
		kind = dhcpv4.MessageTypeDiscover
	}
	d := m.message(kind, e.xid)
	d.NumSeconds = uint16(min(e.last.Sub(e.first)/time.Second, math.MaxUint16))
	m.addWishes(d.Options)
	// Some networks pass only unicast answers, and some only broadcast ones.
	broadcast := e.count > 2 && e.count%2 == 1
	src, dst := netip.IPv4Unspecified(), broadcast4()
	switch q {
	case requesting:
		broadcast = broadcast != m.offer.broadcast
		set4(d.Options, dhcpv4.OptionRequestedIPAddress, m.offer.address.AsSlice())
		set4(d.Options, dhcpv4.OptionServerIdentifier, m.offer.server.AsSlice())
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

func (m *v4) decline(address, server netip.Addr) wire.Packet {
	d := m.message(dhcpv4.MessageTypeDecline, m.rand.Uint32())
	set4(d.Options, dhcpv4.OptionRequestedIPAddress, address.AsSlice())
	set4(d.Options, dhcpv4.OptionServerIdentifier, server.AsSlice())
	return datagram4(netip.IPv4Unspecified(), broadcast4(), d)
}

// message avoids the library's constructors, which block until the kernel has entropy.
func (m *v4) message(kind dhcpv4.MessageType, xid uint32) *dhcpv4.DHCPv4 {
	d := &dhcpv4.DHCPv4{OpCode: dhcpv4.OpcodeBootRequest, HWType: iana.HWTypeEthernet, ClientHWAddr: m.mac[:], Options: dhcpv4.Options{}}
	binary.BigEndian.PutUint32(d.TransactionID[:], xid)
	set4(d.Options, dhcpv4.OptionDHCPMessageType, kind.ToBytes())
	set4(d.Options, dhcpv4.OptionClientIdentifier, m.clientID)
	return d
}

func (m *v4) addWishes(o dhcpv4.Options) {
	set4(o, dhcpv4.OptionParameterRequestList, requested4)
	set4(o, dhcpv4.OptionMaximumDHCPMessageSize, binary.BigEndian.AppendUint16(nil, maxMessage4))
	set4(o, dhcpv4.OptionHostName, []byte(m.options.Hostname))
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

func datagram4(src, dst netip.Addr, d *dhcpv4.DHCPv4) wire.Packet {
	return wire.UDP{Src: netip.AddrPortFrom(src, dhcpv4.ClientPort), Dst: netip.AddrPortFrom(dst, dhcpv4.ServerPort), Payload: d.ToBytes()}
}

// reply4 is a server's message for this host.
type reply4 struct {
	*dhcpv4.DHCPv4
	from wire.UDP
	// server is the server identifier, if there is a sound one.
	server netip.Addr
}

func parseReply4(p wire.UDP, mac model.MAC) (reply4, bool) {
	d, err := dhcpv4.FromBytes(p.Payload)
	if err != nil || d.OpCode != dhcpv4.OpcodeBootReply || !bytes.Equal(d.ClientHWAddr, mac[:]) || unload(d, p.Payload) != nil {
		return reply4{}, false
	}
	r := reply4{DHCPv4: d, from: p}
	r.server = r.host(dhcpv4.OptionServerIdentifier)
	kind := d.MessageType()
	return r, kind == dhcpv4.MessageTypeOffer || kind == dhcpv4.MessageTypeAck || kind == dhcpv4.MessageTypeNak
}

// unload adds the options that option 52 puts in the file and sname fields, in the order of RFC 3396.
func unload(d *dhcpv4.DHCPv4, payload []byte) error {
	const inFile, inSname, snameAt, fileAt, fileEnd = 1, 2, 44, 108, 236
	overload := d.Options.Get(dhcpv4.OptionOptionOverload)
	if len(overload) != 1 {
		return nil
	}
	if overload[0]&inFile != 0 {
		d.BootFileName = ""
		if err := d.Options.FromBytes(payload[fileAt:fileEnd]); err != nil {
			return err
		}
	}
	if overload[0]&inSname != 0 {
		return d.Options.FromBytes(payload[snameAt:fileAt])
	}
	return nil
}

func (r reply4) xid() uint32 { return binary.BigEndian.Uint32(r.TransactionID[:]) }

// sender names the server for people.
func (r reply4) sender() netip.Addr {
	if r.server.IsValid() {
		return r.server
	}
	return r.from.Src.Addr()
}

// host returns the first sound address of an option.
func (r reply4) host(code dhcpv4.OptionCode) netip.Addr {
	if list := hosts(r.Options.Get(code), 4); len(list) > 0 {
		return list[0]
	}
	return netip.Addr{}
}

// seconds returns zero for an option that is missing or of the wrong size.
func seconds(data []byte) time.Duration {
	if len(data) != 4 {
		return 0
	}
	return time.Duration(binary.BigEndian.Uint32(data)) * time.Second
}
