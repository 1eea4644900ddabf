package machineid

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// UUIDDUID returns NetworkManager's DUID for a machine, a DUID-UUID, or "" if it has no id.
func UUIDDUID(machineID string) string {
	id, ok := decode(machineID)
	if !ok {
		return ""
	}
	return "\x00\x04" + string(shortSHA256(id)[:16])
}

// shortSHA256 is SHA-256 (FIPS 180-4) for up to 55 bytes, which fill one block. It only has to give
// NetworkManager's result, and package crypto/sha256 would bring all of Go's FIPS module into the binary.
func shortSHA256(data []byte) (sum []byte) {
	var block [64]byte
	block[copy(block[:], data)] = 0x80
	binary.BigEndian.PutUint64(block[56:], uint64(8*len(data)))
	start, rounds := sha256Constants()
	ror := func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }
	var w [64]uint32
	s := start
	for i := range w {
		if i < 16 {
			w[i] = binary.BigEndian.Uint32(block[4*i:])
		} else {
			x, y := w[i-15], w[i-2]
			w[i] = w[i-16] + (ror(x, 7) ^ ror(x, 18) ^ x>>3) + w[i-7] + (ror(y, 17) ^ ror(y, 19) ^ y>>10)
		}
		a, e := s[0], s[4]
		t1 := s[7] + (ror(e, 6) ^ ror(e, 11) ^ ror(e, 25)) + (e&s[5] ^ ^e&s[6]) + rounds[i] + w[i]
		t2 := (ror(a, 2) ^ ror(a, 13) ^ ror(a, 22)) + (a&s[1] ^ a&s[2] ^ s[1]&s[2])
		s = [8]uint32{t1 + t2, a, s[1], s[2], s[3] + t1, e, s[5], s[6]}
	}
	for i := range s {
		sum = binary.BigEndian.AppendUint32(sum, start[i]+s[i])
	}
	return sum
}

// sha256Constants are the fractions of the square and cube roots of the first primes.
func sha256Constants() (start [8]uint32, rounds [64]uint32) {
	for n, found := 2, 0; found < len(rounds); n++ {
		divisor := 2
		for n%divisor != 0 {
			divisor++
		}
		if divisor < n {
			continue
		}
		if found < len(start) {
			start[found] = uint32(uint64(math.Sqrt(float64(n)) * (1 << 32)))
		}
		rounds[found] = uint32(uint64(math.Cbrt(float64(n)) * (1 << 32)))
		found++
	}
	return start, rounds
}
