package interfaces

import (
	"net/netip"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/netup/netup/internal/core/model"
)

const clean = `auto br0
# a comment
iface br0 inet static
  address 192.0.2.2/24
  bridge-ports eth0 \
eth1
  up echo done
  unheard-of 1
`

func TestSavedForms(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(clean)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := parse(clean)
	expect(t, want, "br0 bridge [eth0 eth1] auto 192.0.2.2/24 | eth0 | eth1", "8: warning: unknown option")
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"BOM inside":       strings.Replace(clean, "iface", "\ufeffiface", 1),
		"UTF-16":           string(wide),
		"tabs":             strings.NewReplacer("  ", "\t", " inet ", "\tinet\t", "address ", "address\t\t").Replace(clean),
		"no-break spaces":  strings.NewReplacer("  ", "\u00a0", "address ", "address\u00a0").Replace(clean),
		"trailing blanks":  strings.ReplaceAll(clean, "\n", " \t\n"),
		"no final newline": strings.TrimSuffix(clean, "\n"),
		"accents":          strings.Replace(clean, "a comment", "réseau, r\xe9seau", 1),
	} {
		if diff := cmp.Diff(want, parse(text), cmpopts.EquateComparable(model.Address{}, netip.Addr{})); diff != "" {
			t.Errorf("%s (-clean +got):\n%s", name, diff)
		}
	}
}

func TestLines(t *testing.T) {
	run(t, []example{
		{"comment after a value", "auto a # b; iface a inet dhcp\t# c; mtu 1400 #d", "a auto mtu:1400 dhcp4", nil},
		{"a hash inside a word or in free text stays", "iface a#b; alias port #2", `a#b "port #2"`, nil},
		{"a comment never continues", `iface a; # x \; mtu 1400`, "a mtu:1400", nil},
		{"a continued line keeps its first number", `auto a \;  b; iface a; iface b; mtu \;  x`, "a auto | b auto", []string{`5: error: mtu: "x"`}},
		{"a backslash at the very end", `iface a; mtu 1400 \`, "a mtu:1400", nil},
		{"underscores", "iface a; dns_search x; ip6_forward on", "a IPv6.forwarding=1 dns{[] [x]}", nil},
		{"case matters", "iface a; MTU 1400", "a", []string{`2: error: unknown option "MTU"; did you mean "mtu"?`}},
		{"a near miss", "iface a; addrss 192.0.2.2/24; gateway 192.0.2.1", "a BROKEN", []string{`2: error: unknown option "addrss"; did you mean "address"?`}},
		{"one that a command reads", "iface a; address6 x; up echo ${IF_ADDRESS6}", "a", []string{"2: warning: unknown option"}},
		{"another tool's option", "iface a; forward-ipv4-mc yes; wake-up yes; mpls-enable no; mstpctl-portautoedge no", "a", []string{
			`2: warning: netup only passes "forward-ipv4-mc" to hooks: the kernel`, "3: warning: unknown option", `5: warning: netup only passes "mstpctl-portautoedge" to hooks: only mstpd`,
		}},
		{"no value", "iface a; mtu; gateway # none", "a", []string{`2: error: "mtu" has no value`, `3: error: "gateway" has no value`}},
		{"an empty port list still makes a bridge", "iface a; bridge_ports", "a bridge", []string{`2: error: "bridge_ports" has no value`}},
		{"outside a stanza", "atuo a; iface a; auto a; mtu 1400", "a auto", []string{
			`1: error: "atuo a" is outside any stanza: options must follow their iface line; did you mean "auto"?`,
			`4: error: "mtu 1400" is outside`,
		}},
		{"NUL", "iface a; up x\x00y", "a", []string{`2: error: "up": the line holds a NUL`}},
	})
}
