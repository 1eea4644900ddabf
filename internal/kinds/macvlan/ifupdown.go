package macvlan

import (
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
)

const (
	rawDevice      = "macvlan-raw-device"
	virtual        = "address-virtual"
	virtualAddrgen = "address-virtual-ipv6-addrgen"
)

// shared are the options that the macvlans of address-virtual take from their parent.
var shared = []string{"vrf", "vrf-member", "link-down", "ip-forward", "forward-ipv4"}

func (macvlanKind) Dialect() kind.Dialect {
	return kind.Dialect{Spellings: setting.Spellings(kindName, options), ParentOption: rawDevice, Shorthands: []string{virtual, virtualAddrgen}}
}

func (macvlanKind) Recognise(_ string, lines model.Options) (kind.Shape, bool) {
	parent, named := lines.Last(rawDevice)
	return kind.Shape{Parent: parent}, named || kind.Uses(lines, kindName)
}

// Expand makes a macvlan of each "address-virtual MAC ADDRESS...", with the name and the settings that ifupdown2 gives it.
func (macvlanKind) Expand(name string, lines model.Options) (stanzas []kind.Stanza) {
	const longestStem = 13
	stem := strings.ReplaceAll(name[:min(len(name), longestStem)], ".", "-") + "-v"
	var common model.Options
	for _, o := range lines {
		if o.Name == virtualAddrgen {
			common = append(common, model.Option{Name: "ipv6-addrgen", Value: o.Value, Pos: o.Pos})
		} else if slices.Contains(shared, o.Name) {
			common = append(common, o)
		}
	}
	for _, o := range lines {
		words := strings.Fields(o.Value)
		if o.Name != virtual || len(words) == 0 {
			continue
		}
		s := kind.Stanza{Name: stem + strconv.Itoa(len(stanzas))}
		add := func(option, text string) {
			s.Options = append(s.Options, model.Option{Name: option, Value: text, Pos: o.Pos})
		}
		add(rawDevice, name)
		add(mode.Spellings[0], "private")
		// Other routers have the same addresses, and the parent's own route to the subnet must win.
		add("dad-transmits", "0")
		add("address-metric", "1024")
		if !strings.EqualFold(words[0], "none") {
			add("hwaddress", padded(words[0]))
		}
		for _, address := range words[1:] {
			add("address", address)
		}
		s.Options = append(s.Options, common...)
		stanzas = append(stanzas, s)
	}
	return stanzas
}

// padded gives each byte of a MAC two digits.
func padded(mac string) string {
	bytes := strings.Split(mac, ":")
	for i, b := range bytes {
		if len(b) == 1 {
			bytes[i] = "0" + b
		}
	}
	return strings.Join(bytes, ":")
}
