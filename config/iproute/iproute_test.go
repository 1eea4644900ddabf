package iproute

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/model"
)

func contextOf(family model.Family) Context {
	names := TableNames{}
	names.Add("# 1 comment\r\n254\tmain\r\n100 isp1 # first\n0x10 hex\n007 2nd\nnonsense\n254 usual")
	return Context{Link: "eth0", Family: family, Table: names.Number}
}

// expect takes a want that begins with "!" for a part of an error.
func expect(t *testing.T, text, got string, err error, want string) {
	t.Helper()
	if part, fails := strings.CutPrefix(want, "!"); fails != (err != nil) || fails && !strings.Contains(err.Error(), part) || !fails && got != want {
		t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
	}
}

func TestRoutes(t *testing.T) {
	for text, want := range map[string]string{
		"198.51.100.0/24":                                        "198.51.100.0/24",
		"198.51.100.7 dev eth0 scope link":                       "198.51.100.7/32",
		"198.51.100.0/255.255.255.0 dev $IFACE":                  "198.51.100.0/24",
		"via 192.0.2.1 to default proto static":                  "0.0.0.0/0 via 192.0.2.1",
		"default via fe80::1 table isp1":                         "::/0 via fe80::1 table 100",
		"default table hex metric 0":                             "0.0.0.0/0 table 16 metric 0",
		"default table 2nd":                                      "0.0.0.0/0 table 7",
		"default table usual":                                    "0.0.0.0/0",
		"default table 254":                                      "0.0.0.0/0",
		"default table default":                                  "0.0.0.0/0 table 253",
		"blackhole 2001:db8::/32 table 4294967295":               "blackhole 2001:db8::/32 table 4294967295",
		"unreachable default preference 9":                       "unreachable 0.0.0.0/0 metric 9",
		"prohibit 198.51.100.0/24":                               "prohibit 198.51.100.0/24",
		"10.0.0.0/8 via 192.0.2.1 onlink src 192.0.2.2 mtu 1400": "10.0.0.0/8 via 192.0.2.1 src 192.0.2.2 mtu 1400 onlink",

		"via 192.0.2.1":                       "!no destination",
		"198.51.100.7/24":                     "!write 198.51.100.0/24 for the network",
		"198.51.100.0/33":                     "!prefix length",
		"198.51.100.0/24 192.0.2.1":           `!does not take "192.0.2.1"`,
		"defailt via 192.0.2.1":               `!did you mean "default"`,
		"default vai 192.0.2.1":               `!did you mean "via"`,
		"default via":                         "!needs a value",
		"default via 192.0.2.1 via 192.0.2.2": "!keep one",
		"default via 0.0.0.0":                 "!not the address of a host",
		"198.51.100.0/24 via 2001:db8::1":     "!different families",
		"default dev eth1":                    "!move the route",
		"default table isp2":                  `!did you mean "isp1"`,
		"default table other":                 "!rt_tables",
		"default table local":                 "!kernel's own",
		"default table 4294967296":            "!whole number",
		"default metric 010":                  "!octal",
		"default mtu 60":                      "!from 68",
		"default onlink":                      "!add via",
		"default scope host":                  "!scope link",
		"default proto bird":                  "!not static",
		"default initcwnd 10":                 "!use an up command",
		"add default":                         `!leave out "add"`,
		"blackhole default via 192.0.2.1":     "!sends nothing",
		"blackhole prohibit default":          "!keep one",
	} {
		r, err := contextOf(model.IPv4).Route(strings.Fields(text))
		expect(t, text, r.String(), err, want)
	}
	r, err := contextOf(model.IPv6).Route([]string{"blackhole", "default"})
	expect(t, "in an inet6 stanza", r.String(), err, "blackhole ::/0")
}

func TestRules(t *testing.T) {
	for text, want := range map[string]string{
		"from 192.0.2.2 lookup isp1":                  "from 192.0.2.2/32 table 100",
		"from 192.0.2.2/24 to all table main":         "from 192.0.2.0/24 table main",
		"to 2001:db8::/32 table local":                "to 2001:db8::/32 table 255",
		"from ::/0 fwmark 1 table 5":                  "from ::/0 fwmark 0x1 table 5",
		"fwmark 0x10/0xf0 table 5":                    "from 0.0.0.0/0 fwmark 0x10/0xf0 table 5",
		"fwmark 7/0xffffffff table 5":                 "from 0.0.0.0/0 fwmark 0x7 table 5",
		"fwmark 0 table 5":                            "from 0.0.0.0/0 fwmark 0x0/0xffffffff table 5",
		"not from all iif $IFACE oif wg0 unreachable": "not from 0.0.0.0/0 iif eth0 oif wg0 unreachable",

		"from 192.0.2.2":                        "!add table",
		"192.0.2.2 table 5":                     `!does not take "192.0.2.2"`,
		"form 192.0.2.2 table 5":                `!did you mean "from"`,
		"from 192.0.2.2 to 2001:db8::1 table 5": "!different families",
		"table 5 lookup 6":                      "!keep one",
		"table 5 blackhole":                     "!looks in no table",
		"fwmark 1/0 table 5":                    "!no bit",
		"iif a/b table 5":                       "!not a link name",
		"iif $WAN table 5":                      "!no shell",
		"priority -1 table 5":                   "!whole number",
	} {
		r, hasPriority, err := contextOf(model.IPv4).Rule(strings.Fields(text))
		expect(t, text, strings.TrimPrefix(r.String(), "priority 0 "), err, want)
		if hasPriority {
			t.Errorf("%s has a priority", text)
		}
	}
	r, hasPriority, err := contextOf(model.IPv6).Rule(strings.Fields("pref 9 table 5"))
	if expect(t, "in an inet6 stanza", r.String(), err, "priority 9 from ::/0 table 5"); !hasPriority {
		t.Error("pref gives no priority")
	}
}

func TestAsOption(t *testing.T) {
	link := &model.Link{Name: "eth0", Addresses: []model.Address{{Prefix: netip.MustParsePrefix("192.0.2.2/24")}}}
	for command, want := range map[string]string{
		"ip route add 10.0.0.0/8 via 192.0.2.1":                           "route 10.0.0.0/8 via 192.0.2.1",
		"/sbin/ip -4 ro a default via 198.51.100.1 dev $IFACE table isp1": "route default via 198.51.100.1 table isp1",
		"ip -6 route replace 2001:db8::/32 dev eth0 || true":              "route 2001:db8::/32",
		"ip r add blackhole 10.0.0.0/8":                                   "route blackhole 10.0.0.0/8",
		"ip rule add from 192.0.2.2 lookup 7":                             "rule from 192.0.2.2 lookup 7",

		"ip route add 10.0.0.0/8 via 198.51.100.1":         "",
		"ip route add 10.0.0.0/8 dev eth1":                 "",
		"ip route add 10.0.0.0/8 via $GW":                  "",
		"ip route add 10.0.0.0/8 dev eth0 initcwnd 10":     "",
		"ip route add 10.0.0.0/8 dev eth0 || logger fault": "",
		"ip route add 10.0.0.0/8 dev eth0; true":           "",
		"ip route del 10.0.0.0/8 dev eth0":                 "",
		"ip address add 10.0.0.1/8 dev eth0":               "",
		"ip -6 rule add fwmark 1 table 7":                  "",
		"ip -6 route add default dev eth0":                 "",
		"ip -6 route add":                                  "",
	} {
		if got := AsOption(command, link, model.IPv4); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

// FuzzWords checks that whatever is read can be written, and read back as the same.
func FuzzWords(f *testing.F) {
	f.Add("10.0.0.0/8 via 192.0.2.1 onlink src 192.0.2.2 mtu 1400 table isp1 metric 5")
	f.Add("not from ::/0 to 2001:db8::1 iif a fwmark 0/0xff pref 3 prohibit")
	f.Fuzz(func(t *testing.T, text string) {
		c := contextOf(model.IPv4)
		AsOption("ip "+text, &model.Link{Name: c.Link}, c.Family)
		if r, err := c.Route(strings.Fields(text)); err == nil {
			again, err := c.Route(strings.Fields(r.String()))
			expect(t, text, again.String(), err, r.String())
		}
		if r, _, err := c.Rule(strings.Fields(text)); err == nil {
			if again, _, err := c.Rule(strings.Fields(r.String())); err != nil || again != r {
				t.Errorf("%s: %v reads as %v, %v", text, r, again, err)
			}
		}
	})
}
