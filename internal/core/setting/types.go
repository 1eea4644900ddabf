package setting

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/value"
)

// Type turns the text of an option into the payload of its attribute.
type Type struct {
	Parse func(text string) (wire string, err error)
	// Same, if set, says whether a different payload is only the kernel's rendering of the wanted one.
	Same func(have, want Value) bool
	// MaxWords, unless zero, makes it a list, whose lines add up. Parse must take any run of good words, also none.
	MaxWords int
	// Witness is an attribute that a kernel with this list always shows, since it leaves an empty list out.
	Witness uint16
}

func (t Type) list() bool { return t.MaxWords > 0 }

type width interface{ uint8 | uint16 | uint32 }

// Bool is yes or no, sent as a T.
func Bool[T width]() Type {
	return Type{Parse: func(s string) (string, error) {
		var n T
		on, err := value.Bool(s)
		if on {
			n = 1
		}
		return kernel.Number(n), err
	}}
}

// Int is a number in a range.
func Int[T width](least, most T) Type {
	return Type{Parse: func(s string) (string, error) {
		n, err := value.Int(s, least, most)
		return kernel.Number(n), err
	}}
}

// Choice is one of the words, which are in the kernel's order, or its number.
func Choice[T width](words ...string) Type {
	return Type{Parse: func(s string) (string, error) {
		i, err := value.Numbered(s, words...)
		return kernel.Number(T(i)), err
	}}
}

// Port is a UDP or TCP port, which is sent in network order.
func Port() Type {
	return Type{Parse: func(s string) (string, error) {
		n, err := value.Int[uint16](s, 1, math.MaxUint16)
		return string(binary.BigEndian.AppendUint16(nil, n)), err
	}}
}

// Tick is the unit of time on netlink.
const Tick = 10 * time.Millisecond

// Seconds is a time, sent in Ticks as a T.
func Seconds[T uint32 | uint64](least, most time.Duration) Type {
	return Type{
		Parse: func(s string) (string, error) {
			d, err := value.Seconds(s, least, most)
			return kernel.Number(T(d / Tick)), err
		},
		// The kernel keeps jiffies, and rounds down both ways. At 300 Hz a jiffy is also a little short.
		Same: func(have, want Value) bool {
			h, w := have.Uint(), want.Uint()
			return h <= w && w-h <= 1+w/1e6
		},
	}
}

// VLANProtocol is the EtherType of a VLAN tag, which is sent in network order.
func VLANProtocol() Type {
	return Type{Parse: func(s string) (string, error) {
		i, err := value.Choice(s, "802.1q", "802.1ad", "qinq", "q-in-q")
		return [...]string{"\x81\x00", "\x88\xa8"}[min(i, 1)], err
	}}
}
