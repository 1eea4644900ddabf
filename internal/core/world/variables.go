package world

import (
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// OptionVariables returns the IF_ variables of a hook. It joins the values of a repeated option with newlines, as ifupdown does.
func OptionVariables(options model.Options) map[string]string {
	values := map[string][]string{}
	for _, o := range options {
		name := "IF_" + strings.Map(variableRune, o.Name)
		values[name] = append(values[name], o.Value)
	}
	vars := map[string]string{}
	for name, list := range values {
		vars[name] = strings.Join(list, "\n")
	}
	// Scripts take IF_ADDRESS for one bare address.
	if addresses := values["IF_ADDRESS"]; len(addresses) > 0 {
		vars["IF_ADDRESS"] = addresses[0]
		if p, err := netip.ParsePrefix(addresses[0]); err == nil {
			vars["IF_ADDRESS"], vars["IF_NETMASK"] = p.Addr().String(), netmask(p)
		}
		deriveBroadcast(vars)
	}
	return vars
}

func deriveBroadcast(vars map[string]string) {
	address, _ := netip.ParseAddr(vars["IF_ADDRESS"])
	if given := vars["IF_BROADCAST"]; !address.Is4() || given != "" && given != "+" {
		return
	}
	bits, err := value.Netmask(vars["IF_NETMASK"], 32)
	if err != nil {
		bits = value.ClassBits(address)
	}
	if broadcast := model.DefaultBroadcast(netip.PrefixFrom(address, bits)); broadcast.IsValid() {
		vars["IF_BROADCAST"] = broadcast.String()
	}
}

func variableRune(c rune) rune {
	switch {
	case c == '-' || c == '_':
		return '_'
	case c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)):
		return unicode.ToUpper(c)
	}
	return -1
}

func netmask(p netip.Prefix) string {
	if p.Addr().Is4() {
		return model.Netmask(p).String()
	}
	return strconv.Itoa(p.Bits())
}
