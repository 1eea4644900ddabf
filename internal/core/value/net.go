package value

import (
	"fmt"
	"net"
	"net/netip"
	"strings"
)

// MaxLinkName is the most bytes that the kernel takes in a link's name or an address label.
const MaxLinkName = 15

// Addr reads an IP address of either family, with no zone and no prefix length.
func Addr(s string) (netip.Addr, error) {
	a, err := netip.ParseAddr(unpadded(s))
	if err != nil || a.Zone() != "" {
		return netip.Addr{}, fmt.Errorf("%s is not an IP address: %s", Quote(s), addrFault(s))
	}
	return a.Unmap(), nil
}

// unpadded drops the leading zeros of an IPv4 address where they leave it one meaning. Some programs
// take 010 for eight and some for ten, so such a number stays, and is an error.
func unpadded(s string) string {
	if strings.Count(s, ".") != 3 || !strings.HasPrefix(s, "0") && !strings.Contains(s, ".0") {
		return s
	}
	numbers := strings.Split(s, ".")
	for i, n := range numbers {
		if last := len(n) - 1; last > 0 && strings.Trim(n[:last], "0") == "" && n[last] < '8' {
			numbers[i] = n[last:]
		}
	}
	return strings.Join(numbers, ".")
}

func addrFault(s string) string {
	switch {
	case strings.Contains(s, "/"):
		return "leave out the prefix length"
	case strings.Contains(s, "%"):
		return "leave out the % and what follows it"
	case strings.Contains(s, ":"):
		return `IPv6 has eight groups of up to four hex digits, or fewer with one "::"`
	}
	return "IPv4 has four numbers from 0 to 255, with dots and no leading zeros"
}

// Netmask reads a prefix length, or a mask written like an address, for an address of that many bits.
func Netmask(s string, bits int) (int, error) {
	mask, err := netip.ParseAddr(unpadded(s))
	if err != nil {
		n, err := Int(strings.TrimPrefix(s, "/"), 0, bits)
		if err != nil {
			return 0, fmt.Errorf("%s is neither a netmask nor a prefix length from 0 to %d", Quote(s), bits)
		}
		return n, nil
	}
	if mask.BitLen() != bits {
		return 0, fmt.Errorf("%s is a netmask of the other family; write a length from 0 to %d", Quote(s), bits)
	}
	ones, size := net.IPMask(mask.AsSlice()).Size()
	if size == 0 {
		return 0, fmt.Errorf("%s is not a netmask: it must be a run of ones and then zeros, as in 255.255.252.0", Quote(s))
	}
	return ones, nil
}

// Prefix reads an address with a prefix length or a netmask after a slash, and keeps its host bits. An address alone is a host.
func Prefix(s string) (netip.Prefix, error) {
	text, length, hasLength := strings.Cut(s, "/")
	addr, err := Addr(text)
	bits := addr.BitLen()
	if err == nil && hasLength {
		bits, err = Netmask(length, bits)
	}
	return netip.PrefixFrom(addr, bits), err
}

// ClassBits returns the prefix length of an IPv4 address's class: 8, 16 or 24.
func ClassBits(a netip.Addr) int {
	switch first := a.As4()[0]; {
	case first < 128:
		return 8
	case first < 192:
		return 16
	}
	return 24
}

// IsInfiniBand reports whether a name is one that the kernel or udev gives to an InfiniBand port, such as ib0 or ibp3s0.
func IsInfiniBand(name string) bool {
	rest, found := strings.CutPrefix(name, "ib")
	if rest != "" && strings.Contains("oPps", rest[:1]) {
		rest = rest[1:]
	}
	return found && rest != "" && '0' <= rest[0] && rest[0] <= '9' && strings.Trim(rest, "0123456789abcdefghijklmnopqrstuvwxyzP") == ""
}

// LinkName checks that the kernel would take a name for a link.
func LinkName(s string) error {
	switch {
	case s == "" || s == "." || s == "..":
		return fmt.Errorf("%s is not a link name", Quote(s))
	case len(s) > MaxLinkName:
		return fmt.Errorf("%s is too long for a link name; the kernel takes %d bytes", Quote(s), MaxLinkName)
	}
	for _, r := range s {
		if r <= ' ' || r == 0x7f || strings.ContainsRune("/:%*", r) {
			return fmt.Errorf("%s is not a link name: it may not hold %q", Quote(s), r)
		}
	}
	return nil
}

// Domain checks a host or domain name, which may end in a dot.
func Domain(s string) error {
	name := strings.TrimSuffix(s, ".")
	ok := len(name) <= 253
	for label := range strings.SplitSeq(name, ".") {
		ok = ok && label != "" && len(label) <= 63 && label[0] != '-' && !strings.ContainsFunc(label, notInLabel)
	}
	if !ok {
		return fmt.Errorf("%s is not a host or domain name: use letters, digits and dashes, with dots between the parts", Quote(s))
	}
	return nil
}

func notInLabel(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}
