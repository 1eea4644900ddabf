package hooks

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
	"github.com/netup/netup/internal/core/world"
)

const searchPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// environment is all that a hook gets. Nothing of netup's own is passed on, so no hook can tell
// systemd that the machine is online, or feed the watchdog.
func environment(link string, h world.Hook) []string {
	iface, mode := cmp.Or(h.Stanza.Iface, link), "start"
	if h.Phase == model.PreDown || h.Phase == model.PostDown {
		mode = "stop"
	}
	env := []string{
		"IFACE=" + iface,
		"LOGICAL=" + cmp.Or(h.Stanza.Logical, iface),
		"ADDRFAM=" + h.Stanza.Family,
		"METHOD=" + h.Stanza.Method,
		"MODE=" + mode,
		"PHASE=" + h.Phase.String(),
		"CLASS=" + h.Stanza.Class,
		"VERBOSITY=0",
		searchPath,
	}
	options := optionVariables(h.Stanza.Options)
	for _, name := range slices.Sorted(maps.Keys(options)) {
		env = append(env, name+"="+options[name])
	}
	return env
}

// optionVariables joins the values of a repeated option with newlines, as ifupdown does.
func optionVariables(options model.Options) map[string]string {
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
	case isAlphanumeric(c):
		return unicode.ToUpper(c)
	}
	return -1
}

func netmask(p netip.Prefix) string {
	if p.Addr().Is4() {
		return net.IP(net.CIDRMask(p.Bits(), 32)).String()
	}
	return strconv.Itoa(p.Bits())
}
