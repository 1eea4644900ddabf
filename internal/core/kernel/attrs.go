package kernel

import (
	"encoding/binary"
	"iter"
	"math"
)

// Attrs is a run of netlink attributes, as on the wire. It is a string so that it is compact and comparable.
type Attrs string

const (
	attrHeader   = 4
	attrTypeMask = 0x3fff
)

func align(n int) int { return (n + 3) &^ 3 }

// All yields the type and the value of each attribute.
func (a Attrs) All() iter.Seq2[uint16, string] {
	return func(yield func(uint16, string) bool) {
		for typ, value, rest, ok := a.cut(); ok && yield(typ, value); typ, value, rest, ok = rest.cut() {
		}
	}
}

// cut takes the first attribute off.
func (a Attrs) cut() (typ uint16, value string, rest Attrs, ok bool) {
	if len(a) < attrHeader {
		return 0, "", "", false
	}
	header := []byte(a[:attrHeader])
	size := int(binary.NativeEndian.Uint16(header))
	if size < attrHeader || size > len(a) {
		return 0, "", "", false
	}
	return binary.NativeEndian.Uint16(header[2:]) & attrTypeMask, string(a[attrHeader:size]), a[min(align(size), len(a)):], true
}

// Get returns the value of the first attribute of that type. It runs too often for All, which allocates.
func (a Attrs) Get(typ uint16) (string, bool) {
	for {
		t, value, rest, ok := a.cut()
		if !ok || t == typ {
			return value, ok
		}
		a = rest
	}
}

// Uint returns a number of any width in host order, or zero if there is none.
func (a Attrs) Uint(typ uint16) uint64 {
	switch value, _ := a.Get(typ); len(value) {
	case 1:
		return uint64(value[0])
	case 2:
		return uint64(binary.NativeEndian.Uint16([]byte(value)))
	case 4:
		return uint64(binary.NativeEndian.Uint32([]byte(value)))
	case 8:
		return binary.NativeEndian.Uint64([]byte(value))
	}
	return 0
}

// With returns a with one more attribute.
func (a Attrs) With(typ uint16, value string) Attrs {
	size := attrHeader + len(value)
	b := make([]byte, align(size))
	binary.NativeEndian.PutUint16(b, uint16(size))
	binary.NativeEndian.PutUint16(b[2:], typ)
	copy(b[attrHeader:], value)
	return a + Attrs(b)
}

// Number encodes n in host order, in as many bytes as its type has.
func Number[T uint8 | uint16 | uint32 | uint64](n T) string {
	switch uint64(^T(0)) {
	case math.MaxUint8:
		return string([]byte{byte(n)})
	case math.MaxUint16:
		return string(binary.NativeEndian.AppendUint16(nil, uint16(n)))
	case math.MaxUint32:
		return string(binary.NativeEndian.AppendUint32(nil, uint32(n)))
	}
	return string(binary.NativeEndian.AppendUint64(nil, uint64(n)))
}
