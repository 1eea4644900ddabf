package dhcp

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// maxDUID is from RFC 8415, section 11.1, with the type code.
const maxDUID = 130

// reply6 is a server's Advertise or Reply for this host. One bad option does not spoil it.
type reply6 struct {
	advertise bool
	xid       uint32
	options   options6
	from      netip.Addr
	// server is nil if the message names none.
	server []byte
}

func parseReply6(p wire.UDP, duid []byte) (reply6, bool) {
	const header = 4
	if len(p.Payload) < header {
		return reply6{}, false
	}
	kind := type6(p.Payload[0])
	options, whole := readOptions6(p.Payload[header:])
	r := reply6{
		advertise: kind == type6Advertise, xid: binary.BigEndian.Uint32(p.Payload) & xidMask6,
		options: options, from: p.Src.Addr().WithZone(""), server: bytes.Clone(options.first(option6ServerID)),
	}
	// Without a client id the transaction id must do, unless the id may have been cut off.
	client := options.first(option6ClientID)
	forUs := bytes.Equal(client, duid) || (client == nil && whole && len(options) > 0)
	return r, (r.advertise || kind == type6Reply) && forUs && len(r.server) <= maxDUID
}

// options6 holds each instance of each option that is not empty.
type options6 map[code6][][]byte

// readOptions6 reads as far as the data is sound, and reports whether all of it was.
func readOptions6(data []byte) (o options6, whole bool) {
	const header = 4
	o = options6{}
	for len(data) >= header {
		code, next := code6(binary.BigEndian.Uint16(data)), header+int(binary.BigEndian.Uint16(data[2:]))
		if next > len(data) {
			break
		}
		if next > header {
			o[code] = append(o[code], data[header:next])
		}
		data = data[next:]
	}
	return o, len(data) == 0
}

func (o options6) first(code code6) []byte {
	if len(o[code]) == 0 {
		return nil
	}
	return o[code][0]
}

// joined returns a list that a server has spread over several instances of its option.
func (o options6) joined(code code6) []byte { return slices.Concat(o[code]...) }

type status6 struct {
	code    statusCode
	message []byte
}

// status is success where the option is missing.
func (o options6) status() status6 {
	if b := o.first(option6StatusCode); len(b) >= 2 {
		return status6{statusCode(binary.BigEndian.Uint16(b)), b[2:]}
	}
	return status6{code: statusSuccess}
}

// association is an IA_NA.
type association struct {
	t1, t2    time.Duration
	status    status6
	addresses []assignedAddress
}

type assignedAddress struct {
	address          netip.Addr
	preferred, valid time.Duration
}

// association returns the IA_NA with that id. The client asks for only one, so one with another id
// will do. It is empty if there is none.
func (r *reply6) association(iaid uint32) (ia association) {
	const header, addressSize = 12, 24
	all := slices.DeleteFunc(slices.Clone(r.options[option6IANA]), func(b []byte) bool { return len(b) < header })
	if len(all) == 0 {
		return ia
	}
	b := all[max(slices.IndexFunc(all, func(b []byte) bool { return binary.BigEndian.Uint32(b) == iaid }), 0)]
	inner, _ := readOptions6(b[header:])
	ia = association{t1: seconds(b[4:]), t2: seconds(b[8:]), status: inner.status()}
	for _, a := range inner[option6IAAddr] {
		if len(a) >= addressSize {
			ia.addresses = append(ia.addresses, assignedAddress{netip.AddrFrom16([16]byte(a)), seconds(a[16:]), seconds(a[20:])})
		}
	}
	return ia
}

// grants reports whether it gives an address, which outweighs a failure status of the whole message.
func (ia association) grants() bool {
	return ia.status.code == statusSuccess && slices.ContainsFunc(ia.addresses, func(a assignedAddress) bool { return a.valid > 0 })
}

func (r *reply6) refusal(s status6) string {
	return fmt.Sprintf("server %s answered %s%s", r.from, s.code, remark(s.message))
}

func (r *reply6) preference() int {
	if p := r.options.first(option6Preference); p != nil {
		return int(p[0])
	}
	return 0
}

// ceiling returns the longest pause that the server asks for (RFC 8415, section 21.24), or else the old one.
func (r *reply6) ceiling(stateful bool, old time.Duration) time.Duration {
	code := option6InfMaxRT
	if stateful {
		code = option6SolMaxRT
	}
	if d := seconds(r.options.first(code)); d >= time.Minute && d <= 24*time.Hour {
		return d
	}
	return old
}
