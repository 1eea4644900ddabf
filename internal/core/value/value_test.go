package value

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func outcome[T any](v T, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(v)
}

func TestParsers(t *testing.T) {
	modes := []string{"slow", "fast"}
	for _, c := range []struct{ got, want string }{
		{outcome(Bool("ON")), "true"},
		{outcome(Bool("0")), "false"},
		{outcome(Bool("yse")), `error: "yse" is neither yes nor no; did you mean "yes"?`},
		{outcome(Int("0010", 1, 4094)), "10"},
		{outcome(Int("4095", 1, 4094)), `error: "4095" is not a whole number from 1 to 4094`},
		{outcome(Int[uint8]("256", 0, 255)), `error: "256" is not a whole number from 0 to 255`},
		{outcome(Seconds("2.5", 0, time.Minute)), "2.5s"},
		{outcome(Seconds("1m", 0, time.Hour)), `error: "1m" is not a number of seconds from 0 to 3600`},
		{outcome(Choice("FAST", modes...)), "1"},
		{outcome(Numbered("1", modes...)), "1"},
		{outcome(Numbered("2", modes...)), `error: "2" is not one of slow, fast`},
		{outcome(Choice("fsat", modes...)), `error: "fsat" is not one of slow, fast; did you mean "fast"?`},
		{outcome(Addr("2001:DB8:0::1")), "2001:db8::1"},
		{outcome(Addr("::ffff:192.0.2.1")), "192.0.2.1"},
		{outcome(Addr("192.0.2.1/24")), `error: "192.0.2.1/24" is not an IP address: leave out the prefix length`},
		{outcome(Addr("fe80::1%eth0")), `error: "fe80::1%eth0" is not an IP address: leave out the % and what follows it`},
		{outcome(Netmask("255.255.252.0", 32)), "22"},
		{outcome(Netmask("0.0.0.0", 32)), "0"},
		{outcome(Netmask("/64", 128)), "64"},
		{outcome(Netmask("ffff:ffff:ffff::", 128)), "48"},
		{outcome(Netmask("33", 32)), `error: "33" is neither a netmask nor a prefix length from 0 to 32`},
		{outcome(Netmask("255.0.0.0", 128)), `error: "255.0.0.0" is a netmask of the other family; write a length from 0 to 128`},
		{outcome(Netmask("255.0.255.0", 32)), `error: "255.0.255.0" is not a netmask: it must be a run of ones and then zeros, as in 255.255.252.0`},
	} {
		if c.got != c.want {
			t.Errorf("got  %s\nwant %s", c.got, c.want)
		}
	}
}

func TestClassBits(t *testing.T) {
	for addr, want := range map[string]int{"127.1.1.1": 8, "128.0.0.1": 16, "191.255.0.1": 16, "192.0.2.1": 24} {
		if got := ClassBits(netip.MustParseAddr(addr)); got != want {
			t.Errorf("%s: got /%d, want /%d", addr, got, want)
		}
	}
}

func TestLinkName(t *testing.T) {
	for name, good := range map[string]bool{
		"eth0.5": true, "enx02005e100001": true, "enx02005e1000012": false, "": false, "..": false,
		"a/b": false, "a:b": false, "a b": false, "eth%d": false, "a\x1b": false, "*": false,
	} {
		if err := LinkName(name); (err == nil) != good {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestDomain(t *testing.T) {
	for name, good := range map[string]bool{
		"a.example.": true, "my_host": true, "": false, "a..b": false, "-a": false, "a\nb": false, "a;b": false,
		strings.Repeat("a", 64): false, strings.Repeat("a.", 127) + "a": false,
	} {
		if err := Domain(name); (err == nil) != good {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestNearest(t *testing.T) {
	for word, want := range map[string]string{
		"addrss": "address", "Gateway": "gateway", "gatewya": "gateway", "mut": "mtu", "netmask": "", "x": "", "": "",
	} {
		if got := Nearest(word, "address", "gateway", "mtu", "y"); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestQuoteIsShortAndInert(t *testing.T) {
	got := Quote("\x1b[2J" + strings.Repeat("a", 1<<20))
	if len(got) > 2*maxQuoted || strings.Contains(got, "\x1b") || !strings.HasSuffix(got, "...") {
		t.Errorf("got %q", got)
	}
}
