package cmdline

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// method is a set, since methods add up.
type method uint16

const (
	methodDHCP method = 1 << iota
	methodSingle
	// methodOn is methodOn4 and methodOn6, of which either is enough.
	methodOn4
	methodOn6
	methodDHCP6
	methodAuto6
	methodEither6
	methodLink6
	methodStatic
	methodOff
	methodIBFT
	// methodBOOTP is only a mark, for the warning.
	methodBOOTP
	// methodLink4 is another such mark.
	methodLink4

	methodOn = methodOn4 | methodOn6
	// ipv6Asked are the methods that want an IPv6 address in its own right.
	ipv6Asked = methodDHCP6 | methodAuto6 | methodEither6
	automatic = methodDHCP | methodOn | ipv6Asked
)

func (m method) has(some method) bool { return m&some != 0 }

func methodNamed(word string) method {
	switch word {
	case "dhcp":
		return methodDHCP
	case "single-dhcp":
		return methodDHCP | methodSingle
	case "bootp", "both", "all":
		return methodDHCP | methodBOOTP
	case "on", "any", "auto":
		return methodOn
	case "none", "off":
		return methodOff
	case "static":
		return methodStatic
	case "dhcp6":
		return methodDHCP6
	case "auto6":
		return methodAuto6
	case "either6":
		return methodEither6
	case "link6":
		return methodLink6
	case "link-local":
		return methodLink6 | methodLink4
	case "ibft", "fw":
		return methodIBFT
	}
	return 0
}

func methodHint(word string) string {
	return value.Hint(word, "dhcp", "dhcp6", "single-dhcp", "auto", "auto6", "either6", "link6", "link-local", "none", "off", "static", "any", "ibft")
}

// meantAsMethod takes in what only the methods' error can explain.
func meantAsMethod(s string) bool {
	return methodNamed(s) != 0 || s == "rarp" || strings.Contains(s, ",")
}

// parseMethods reads a comma list, or the kernel's dhcp,TYPE,ID.
func parseMethods(s string) (m method, clientID []byte, err error) {
	if parts := strings.SplitN(s, ",", 3); len(parts) == 3 && parts[0] == "dhcp" && parts[1] != "" && madeOf(parts[1][:1], digits) {
		kind, err := strconv.ParseUint(parts[1], 0, 8)
		if err != nil || parts[2] == "" || len(parts[2]) >= maxOption {
			return 0, nil, fmt.Errorf("client id: %s is not TYPE,ID with a type from 0 to 255 and 1 to %d characters", value.Quote(s[len("dhcp,"):]), maxOption-1)
		}
		return methodDHCP, slices.Concat([]byte{byte(kind)}, []byte(parts[2])), nil
	}
	for _, word := range commaList(s) {
		if methodNamed(word) == 0 {
			hint := methodHint(word)
			if hint == "" {
				hint = "; use dhcp, dhcp6, auto6, on or none"
			}
			return 0, nil, fmt.Errorf("method: %s is not a method that netup has%s", value.Quote(word), hint)
		}
		m |= methodNamed(word)
	}
	return m, nil, nil
}

func commaList(s string) []string {
	return strings.FieldsFunc(s, func(c rune) bool { return c == ',' })
}

func (m method) ipv6() model.IPv6Method {
	switch {
	case m.has(methodDHCP6):
		return model.IPv6DHCP
	case m.has(methodEither6):
		return model.IPv6Either
	case m.has(methodAuto6 | methodOn6):
		return model.IPv6Auto
	case m.has(methodLink6):
		return model.IPv6LinkLocal
	}
	return model.IPv6Unasked
}
