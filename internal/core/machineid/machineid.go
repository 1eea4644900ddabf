// Package machineid derives the identities that systemd-networkd and NetworkManager derive from
// /etc/machine-id, so that a server takes the machine for the same one under netup.
package machineid

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"

	"github.com/netup/netup/internal/core/model"
)

// The keys of systemd's hashes. They are public, and only keep one use apart from another.
const (
	dhcpKey = "\x80\x11\x8c\xc2\xfe\x4a\x03\xee\x3e\xd6\x0c\x6f\x36\x39\x14\x09"
	macKey  = "\x52\xe1\x45\xbd\x00\x6f\x29\x96\x21\xc6\x30\x6d\x83\x71\x04\x48"
)

// DUID returns the DUID-EN, under systemd's enterprise number, of a machine id in hex. It is empty if there is no id.
func DUID(machineID string) string {
	id, ok := decode(machineID)
	if !ok {
		return ""
	}
	return string(binary.LittleEndian.AppendUint64([]byte{0, 2, 0, 0, 0xab, 0x11}, sipHash(dhcpKey, id)))
}

// IAID returns that of a link with this name or, if it has none that lasts, with these bytes as its MAC.
func IAID(name string) uint32 {
	sum := sipHash(dhcpKey, []byte(name))
	return uint32(sum) ^ uint32(sum>>32)
}

// MAC returns the address that networkd gives a link of that name when it makes it, or zero if there is no machine id.
func MAC(machineID, name string) (mac model.MAC) {
	if id, ok := decode(machineID); ok {
		copy(mac[:], binary.LittleEndian.AppendUint64(nil, sipHash(macKey, append(id, name...))))
		mac[0] = mac[0]&^1 | 2 // unicast, locally administered
	}
	return mac
}

func decode(machineID string) ([]byte, bool) {
	id, err := hex.DecodeString(machineID)
	return id, err == nil && len(id) == 16
}

// sipHash is SipHash-2-4, which the standard library lacks.
func sipHash(key string, data []byte) uint64 {
	k0, k1 := binary.LittleEndian.Uint64([]byte(key)), binary.LittleEndian.Uint64([]byte(key[8:]))
	a, b, c, d := k0^0x736f6d6570736575, k1^0x646f72616e646f6d, k0^0x6c7967656e657261, k1^0x7465646279746573
	rounds := func(n int) {
		for range n {
			a, c = a+b, c+d
			b, d = bits.RotateLeft64(b, 13)^a, bits.RotateLeft64(d, 16)^c
			a, c = bits.RotateLeft64(a, 32)+d, c+b
			b, d = bits.RotateLeft64(b, 17)^c, bits.RotateLeft64(d, 21)^a
			c = bits.RotateLeft64(c, 32)
		}
	}
	// The last word ends in the length.
	padded := make([]byte, len(data)/8*8+8)
	padded[len(padded)-1] = byte(copy(padded, data))
	for ; len(padded) > 0; padded = padded[8:] {
		word := binary.LittleEndian.Uint64(padded)
		d ^= word
		rounds(2)
		a ^= word
	}
	c ^= 0xff
	rounds(4)
	return a ^ b ^ c ^ d
}
