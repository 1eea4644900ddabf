package dhcp

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// The offsets of a message's fields (RFC 2131, section 2).
const (
	atXID, atSecs, atFlags                 = 4, 8, 10
	atCiaddr, atYiaddr, atSiaddr, atChaddr = 12, 16, 20, 28
	atSname, atFile, atCookie, atOptions   = 44, 108, 236, 240
)

// reply4 is a server's message for this host. It may lack the end option.
type reply4 struct {
	from                wire.UDP
	kind                type4
	xid                 uint32
	broadcast           bool
	address, nextServer netip.Addr
	bootFile            string
	options             options4
	// serverID is option 54 as it came. server is the same, if a host can have that address.
	serverID, server netip.Addr
}

func parseReply4(p wire.UDP, mac model.MAC) (reply4, bool) {
	b := p.Payload
	if len(b) < atOptions || model.MAC(b[atChaddr:]) != mac {
		return reply4{}, false
	}
	r := reply4{
		from: p, xid: binary.BigEndian.Uint32(b[atXID:]), broadcast: b[atFlags]&broadcastFlag != 0,
		address: addr4(b[atYiaddr:]), bootFile: text(b[atFile:atCookie]), options: options4{},
	}
	whole := true
	switch binary.BigEndian.Uint32(b[atCookie:]) {
	case magicCookie:
		whole = r.options.read(b[atOptions:])
		r.readOverloaded(b)
	case 0: // BOOTP without extensions
	default:
		return reply4{}, false
	}
	if next := addr4(b[atSiaddr:]); isHost(next) {
		r.nextServer = next
	}
	if id := r.options.fixed(optionServerIdentifier, 4); id != nil {
		r.serverID, r.server = addr4(id), r.options.host(optionServerIdentifier)
	}
	kind := r.options.fixed(optionDHCPMessageType, 1)
	if kind == nil {
		// A message that was cut short may have lost its type, and must not pass for BOOTP.
		return r, whole && b[0] == bootReply
	}
	r.kind = type4(kind[0])
	return r, r.kind == typeOffer || r.kind == typeAck || r.kind == typeNak
}

// readOverloaded adds the options that option 52 puts in the file and sname fields, in the order of RFC 3396.
func (r *reply4) readOverloaded(b []byte) {
	const inFile, inSname = 1, 2
	overload := r.options.fixed(optionOverload, 1)
	if overload == nil {
		return
	}
	if overload[0]&inFile != 0 {
		r.bootFile = ""
		r.options.read(b[atFile:atCookie])
	}
	if overload[0]&inSname != 0 {
		r.options.read(b[atSname:atFile])
	}
}

func (r *reply4) isBOOTP() bool { return r.kind == typeBOOTP }

// sender names the server, even one that does not name itself.
func (r *reply4) sender() netip.Addr {
	if r.server.IsValid() {
		return r.server
	}
	return r.from.Src.Addr()
}

func addr4(b []byte) netip.Addr { return netip.AddrFrom4([4]byte(b)) }

// options4 holds each instance of each option.
type options4 map[code4][][]byte

// read stops at the end option or the end of the data. It reports false if the last option is cut short.
func (o options4) read(data []byte) (whole bool) {
	const pad, end = 0, 255
	for len(data) > 0 && data[0] != end {
		if data[0] == pad {
			data = data[1:]
			continue
		}
		if len(data) < 2 || len(data) < 2+int(data[1]) {
			return false
		}
		next := 2 + int(data[1])
		code := code4(data[0])
		o[code], data = append(o[code], data[2:next]), data[next:]
	}
	return true
}

// joined returns a long option in one piece (RFC 3396). An option that merely comes twice counts once.
func (o options4) joined(code code4) []byte {
	const longest = 255
	parts := o[code]
	if len(parts) > 1 && len(parts[0]) < longest && !slices.ContainsFunc(parts, func(p []byte) bool { return !bytes.Equal(p, parts[0]) }) {
		return parts[0]
	}
	return slices.Concat(parts...)
}

// fixed returns the first value of an option of fixed size, without any padding, or nil if there is none.
func (o options4) fixed(code code4, size int) []byte {
	for _, part := range o[code] {
		if len(part) >= size {
			return part[:size]
		}
	}
	if all := slices.Concat(o[code]...); len(all) >= size {
		return all[:size]
	}
	return nil
}

func (o options4) text(code code4) string        { return text(o.joined(code)) }
func (o options4) hosts(code code4) []netip.Addr { return hosts(o.joined(code), 4) }

// host returns the address in an option, if a host can have it.
func (o options4) host(code code4) netip.Addr {
	if b := o.fixed(code, 4); b != nil && isHost(addr4(b)) {
		return addr4(b)
	}
	return netip.Addr{}
}
