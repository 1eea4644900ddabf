package tunnel

import (
	"encoding/binary"
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
)

// attribute is the number of one thing among IFLA_GRE_* and among IFLA_IPTUN_*. Zero is none.
type attribute struct{ gre, plain uint16 }

var (
	attrLink        = attribute{1, 1}
	attrInFlags     = attribute{2, 0}
	attrOutFlags    = attribute{3, 0}
	attrInKey       = attribute{4, 0}
	attrOutKey      = attribute{5, 0}
	attrLocal       = attribute{6, 2}
	attrRemote      = attribute{7, 3}
	attrTTL         = attribute{8, 4}
	attrTOS         = attribute{9, 5}
	attrPathMTU     = attribute{10, 10}
	attrEncapLimit  = attribute{11, 6}
	attrFlowInfo    = attribute{12, 7}
	attrIPv6Flags   = attribute{13, 8}
	attrProtocol    = attribute{0, 9}
	attrEncap       = attribute{14, 15}
	attrEncapSource = attribute{16, 17}
	attrEncapPort   = attribute{17, 18}
	attrIgnoreDF    = attribute{19, 0}
	attrMark        = attribute{20, 20}
)

// The flags of a GRE header, and those of an IPv6 tunnel that are not the kernel's own notes.
const (
	greChecksum, greKey, greSequence = 0x8000, 0x2000, 0x1000

	noEncapLimit, inheritClass, inheritLabel = 1, 2, 4
	chosenIPv6Flags                          = noEncapLimit | inheritClass | inheritLabel
)

// hopLimit is what ip gives an IPv6 tunnel. The kernel itself would let it inherit.
const hopLimit = 64

func (d *driver) number(a attribute) uint16 {
	if d.gre {
		return a.gre
	}
	return a.plain
}

// options collects the attributes that a driver has.
type options struct {
	*driver
	kernel.Attrs
}

func (o *options) add(a attribute, wire string) {
	if n := o.number(a); n != 0 {
		o.Attrs = o.With(n, wire)
	}
}

func (o *options) addByte(a attribute, n uint64) { o.add(a, kernel.Number(uint8(n))) }

func bigEndian16(n uint64) string { return string(binary.BigEndian.AppendUint16(nil, uint16(n))) }

// identity returns the attributes that say which packets are the tunnel's.
func (s *spec) identity(parent int) kernel.Attrs {
	o := options{driver: s.driver}
	o.add(attrLink, kernel.Number(uint32(parent)))
	o.add(attrLocal, s.end(s.local))
	o.add(attrRemote, s.end(s.remote))
	o.add(attrInFlags, bigEndian16(s.greFlags(inKey, inChecksum, inSequence)))
	o.add(attrOutFlags, bigEndian16(s.greFlags(outKey, outChecksum, outSequence)))
	o.add(attrInKey, s.value(inKey).Wire)
	o.add(attrOutKey, s.value(outKey).Wire)
	if s.family == model.IPv6 {
		o.add(attrProtocol, s.value(mode).Wire)
	}
	if o.add(attrEncap, s.value(encap).Wire); s.has(encapPort) {
		o.add(attrEncapSource, bigEndian16(s.value(encapSource).Uint()))
		o.add(attrEncapPort, s.value(encapPort).Wire)
	}
	return o.Attrs
}

func (s *spec) end(addr netip.Addr) string {
	if !addr.IsValid() {
		addr = s.family.Default().Addr()
	}
	return string(addr.AsSlice())
}

func (s *spec) greFlags(key, checksum, sequence *setting.Option) uint64 {
	flags := s.value(checksum).Uint()*greChecksum | s.value(sequence).Uint()*greSequence
	if s.has(key) {
		flags |= greKey
	}
	return flags
}

// tuning returns the attributes of the tunable options.
func (s *spec) tuning() kernel.Attrs {
	o := options{driver: s.driver}
	o.add(attrMark, s.value(mark).Wire)
	hops, class := s.value(ttl).Uint(), s.value(tos).Uint()
	if s.family == model.IPv4 {
		o.addByte(attrTTL, hops)
		o.addByte(attrTOS, class)
		o.add(attrPathMTU, s.value(pathMTU).Wire)
		o.add(attrIgnoreDF, s.value(ignoreDF).Wire)
		return o.Attrs
	}
	if !s.has(ttl) {
		hops = hopLimit
	}
	var flags uint32
	limit, label := s.value(encapLimit).Uint(), s.value(flowLabel).Uint()
	if limit == special {
		limit, flags = 0, flags|noEncapLimit
	}
	if class == inheritTOS {
		class, flags = 0, flags|inheritClass
	}
	if label == special {
		label, flags = 0, flags|inheritLabel
	}
	o.addByte(attrTTL, hops)
	o.addByte(attrEncapLimit, limit)
	o.add(attrFlowInfo, string(binary.BigEndian.AppendUint32(nil, uint32(class<<20|label))))
	o.add(attrIPv6Flags, kernel.Number(flags))
	return o.Attrs
}

// attributesOf returns those in which a tunable option shows.
func attributesOf(o *setting.Option) []attribute {
	switch o {
	case ttl:
		return []attribute{attrTTL}
	case tos:
		return []attribute{attrTOS, attrFlowInfo, attrIPv6Flags}
	case pathMTU:
		return []attribute{attrPathMTU}
	case ignoreDF:
		return []attribute{attrIgnoreDF, attrPathMTU}
	case encapLimit:
		return []attribute{attrEncapLimit, attrIPv6Flags}
	case flowLabel:
		return []attribute{attrFlowInfo, attrIPv6Flags}
	}
	return []attribute{attrMark}
}

// differs reports whether both have the attribute of that number, with other values.
func (d *driver) differs(have, want kernel.Attrs, number uint16) bool {
	h, shown := have.Get(number)
	w, wanted := want.Get(number)
	if number == d.number(attrIPv6Flags) {
		return shown && wanted && have.Uint(number)&chosenIPv6Flags != want.Uint(number)
	}
	return shown && wanted && h != w
}
