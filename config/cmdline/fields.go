package cmdline

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdefABCDEF"
	macFields = 6
)

// fields are the parts of a value. One that is missing reads as empty.
type fields []string

// split cuts at the colons outside brackets.
func split(s string) (f fields) {
	start, bracketed := 0, false
	for i := range len(s) {
		switch {
		case s[i] == '[' || s[i] == ']':
			bracketed = s[i] == '['
		case s[i] == ':' && !bracketed:
			f, start = append(f, s[start:i]), i+1
		}
	}
	return append(f, s[start:])
}

func (f fields) at(i int) string {
	if i < len(f) {
		return f[i]
	}
	return ""
}

// from returns the fields from i on, without the empty ones at the end.
func (f fields) from(i int) fields {
	for len(f) > 0 && f[len(f)-1] == "" {
		f = f[:len(f)-1]
	}
	return f[min(i, len(f)):]
}

func (f fields) String() string { return strings.Join(f, ":") }

// withMAC puts together a MAC with bare colons that starts at field i, if there is one.
func (f fields) withMAC(i int) fields {
	notByte := func(s string) bool { return len(s) != 2 || !madeOf(s, hexDigits) }
	if len(f) < i+macFields || slices.ContainsFunc(f[i:i+macFields], notByte) {
		return f
	}
	return slices.Concat(f[:i], fields{f[i : i+macFields].String()}, f[i+macFields:])
}

// endAt refuses anything after n fields.
func (f fields) endAt(n int, form string) error {
	if rest := f.from(n); len(rest) > 0 {
		return fmt.Errorf("%s is one field too many; write %s", value.Quote(rest.String()), form)
	}
	return nil
}

func madeOf(s, characters string) bool { return s != "" && strings.Trim(s, characters) == "" }

// unbracket turns [A], [A/N] and [A]/N into A and A/N.
func unbracket(s string) string {
	if inner, after, closed := strings.Cut(s, "]"); closed && strings.HasPrefix(inner, "[") && (after == "" || after[0] == '/') {
		return inner[1:] + after
	}
	return s
}

// parseMAC leaves out the dotted form, which could be a link's name.
func parseMAC(s string) (model.MAC, bool) {
	mac, err := model.ParseMAC(unbracket(s))
	return mac, err == nil && strings.ContainsAny(s, ":-")
}

// addressLike reports whether a field is meant as an IP address, well formed or not.
func addressLike(s string) bool {
	if _, isMAC := parseMAC(s); isMAC || s == "" {
		return false
	}
	return s[0] == '[' || madeOf(s, digits+"./") && strings.Contains(s, ".") ||
		madeOf(s[:1], digits) && strings.Count(s, ".") >= 3
}

// parseHost reads an address that one machine can have. Empty, 0.0.0.0 and :: give the zero Addr.
func parseHost(what, s string) (netip.Addr, error) {
	if s == "" {
		return netip.Addr{}, nil
	}
	a, err := value.Addr(unbracket(s))
	switch {
	case err != nil:
		return netip.Addr{}, fmt.Errorf("%s: %w", what, err)
	case a.IsUnspecified():
		return netip.Addr{}, nil
	case a.IsMulticast() || a == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		return netip.Addr{}, fmt.Errorf("%s: %s is not the address of one machine", what, value.Quote(s))
	}
	return a, nil
}

// parseAddress reads ADDR and MASK. Without an address it returns the zero Prefix.
func parseAddress(address, mask string) (netip.Prefix, error) {
	text, own, hasOwn := strings.Cut(unbracket(address), "/")
	a, err := parseHost("address", text)
	if err != nil {
		return netip.Prefix{}, err
	}
	size, bits := 128, 64
	if a.Is4() {
		size, bits = 32, value.ClassBits(a)
	}
	if hasOwn {
		if bits, err = value.Netmask(own, size); err != nil {
			return netip.Prefix{}, fmt.Errorf("prefix length: %w", err)
		}
	}
	if mask == "" || mask == "0.0.0.0" {
		return netip.PrefixFrom(a, bits), nil
	}
	if !a.IsValid() && strings.Contains(mask, ".") {
		size = 32
	}
	if bits, err = value.Netmask(unbracket(mask), size); err != nil {
		return netip.Prefix{}, fmt.Errorf("netmask: %w", err)
	}
	return netip.PrefixFrom(a, bits), nil
}

// parseGateway reads the next hop for an address or a destination, which may be the zero Addr.
func parseGateway(s string, beside netip.Addr) (netip.Addr, error) {
	gateway, err := parseHost("gateway", s)
	if gateway.IsValid() && beside.IsValid() && gateway.Is4() != beside.Is4() {
		return netip.Addr{}, fmt.Errorf("gateway: %s is not an %s address like %s", value.Quote(s), model.FamilyOf(beside), beside)
	}
	return gateway, err
}

// parseMTU takes an empty field and 0 for "not set".
func parseMTU(s string) (int, error) {
	if s == "" || s == "0" {
		return 0, nil
	}
	mtu, err := value.Int(s, 68, 65535)
	if err != nil {
		return 0, fmt.Errorf("MTU: %w", err)
	}
	return mtu, nil
}
