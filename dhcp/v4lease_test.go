package dhcp

import (
	"bytes"
	"maps"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

var comparableAddresses = cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{})

var sameOptions = cmp.Options{
	comparableAddresses,
	cmpopts.IgnoreFields(proto.Lease{}, "Addresses", "Server", "ServerDUID", "ClientID", "IAID", "Acquired", "Renew", "Rebind", "Expires", "Dates"),
}

func via(to, gateway string) model.Route { return model.Route{To: prefix(to), Via: ip(gateway)} }

func TestV4Options(t *testing.T) {
	router := []byte{192, 0, 2, 1}
	byRouter := proto.Lease{Routes: []model.Route{via("0.0.0.0/0", "192.0.2.1")}}
	longPath := "nfs:/" + strings.Repeat("x", 400)
	for name, c := range map[string]struct {
		options dhcpv4.Options
		want    proto.Lease
	}{
		"plain values": {
			dhcpv4.Options{6: {192, 0, 2, 53, 192, 0, 2, 54}, 12: []byte("web1\x00"), 15: []byte("example.com."), 26: {0x23, 0x28},
				42: {192, 0, 2, 123}, 17: []byte("iscsi:a b;$(c)"), 67: []byte("pxelinux.0"), 245: {203, 0, 113, 16}},
			proto.Lease{DNS: []netip.Addr{ip("192.0.2.53"), ip("192.0.2.54")}, Hostname: "web1", Domain: "example.com", Search: []string{"example.com"}, MTU: 9000,
				NTP: []netip.Addr{ip("192.0.2.123")}, RootPath: "iscsi:a b;$(c)", BootFile: "pxelinux.0", AzureEndpoint: ip("203.0.113.16")},
		},
		"bad values cost only themselves": {
			dhcpv4.Options{3: router, 6: {1, 2, 3}, 12: []byte("$(reboot)"), 15: []byte("a\nnameserver 192.0.2.66"), 26: {2, 64},
				42: {224, 0, 0, 1, 0, 0, 0, 0}, 17: []byte("/a\nb"), 67: []byte("\xff"), 119: {0xc0, 0}, 121: {33, 1}, 245: {1}},
			byRouter,
		},
		"first sound router, and spare ones": {
			dhcpv4.Options{3: {0, 0, 0, 0, 192, 0, 2, 1, 192, 0, 2, 3, 192, 0, 2, 1, 192, 0, 2, 100, 192, 0, 2, 2}},
			proto.Lease{Routes: byRouter.Routes, SpareRouters: []netip.Addr{ip("192.0.2.3"), ip("192.0.2.2")}},
		},
		"own address as router": {dhcpv4.Options{3: {192, 0, 2, 100}}, proto.Lease{Routes: []model.Route{{To: prefix("0.0.0.0/0")}}}},
		"a /32 with an off-link router": {
			dhcpv4.Options{1: {255, 255, 255, 255}, 3: {203, 0, 113, 1}},
			proto.Lease{Routes: []model.Route{via("0.0.0.0/0", "203.0.113.1")}},
		},
		"121 replaces 249 and 3, with on-link routes first": {
			dhcpv4.Options{3: router, 249: {8, 10, 192, 0, 2, 9}, 121: {0, 203, 0, 113, 1, 32, 203, 0, 113, 1, 0, 0, 0, 0}},
			proto.Lease{Routes: []model.Route{{To: prefix("203.0.113.1/32")}, via("0.0.0.0/0", "203.0.113.1")}},
		},
		"249 adds to 3, and has stray host bits": {
			dhcpv4.Options{3: router, 249: {25, 198, 51, 100, 129, 192, 0, 2, 9}},
			proto.Lease{Routes: []model.Route{via("198.51.100.128/25", "192.0.2.9"), via("0.0.0.0/0", "192.0.2.1")}},
		},
		"121 without a default route still replaces 3": {
			dhcpv4.Options{3: {192, 0, 2, 1, 192, 0, 2, 2}, 121: {8, 10, 192, 0, 2, 9}},
			proto.Lease{Routes: []model.Route{via("10.0.0.0/8", "192.0.2.9")}},
		},
		"33 adds to 3": {
			dhcpv4.Options{3: router, 33: {198, 51, 100, 0, 192, 0, 2, 9, 203, 0, 113, 7, 192, 0, 2, 9}},
			proto.Lease{Routes: []model.Route{via("198.51.100.0/24", "192.0.2.9"), via("203.0.113.7/32", "192.0.2.9"), via("0.0.0.0/0", "192.0.2.1")}},
		},
		"15 comes before 119": {
			dhcpv4.Options{15: []byte("own.example"), 119: []byte("\x01a\x07example\x00\x03own\xc0\x02")},
			proto.Lease{Domain: "own.example", Search: []string{"own.example", "a.example"}},
		},
		"padding after a value": {
			dhcpv4.Options{3: {192, 0, 2, 1, 0}, 12: []byte("web1\x00\xffjunk"), 26: {0x23, 0x28, 0, 0}},
			proto.Lease{Routes: byRouter.Routes, Hostname: "web1", MTU: 9000},
		},
		"chained pointers and a bad name": {
			dhcpv4.Options{119: []byte("\x07example\x03com\x00\x01a\xc0\x00\x03b\nc\xc0\x00\x03d.e\x00\x01b\xc0\x0d")},
			proto.Lease{Search: []string{"example.com", "a.example.com", "b.a.example.com"}},
		},
		"a search list in option 15": {
			dhcpv4.Options{15: []byte("a.example b.example")},
			proto.Lease{Domain: "a.example", Search: []string{"a.example", "b.example"}},
		},
		"a long option": {dhcpv4.Options{17: []byte(longPath)}, proto.Lease{RootPath: longPath}},
	} {
		s := server4()
		s.Options = c.options
		if diff := cmp.Diff(&c.want, newLink(t, 1, proto.Config{}, NewV4, s).leaseWithin(time.Second), sameOptions); diff != "" {
			t.Errorf("%s: -want +got\n%s", name, diff)
		}
	}
}

func TestV4Overload(t *testing.T) {
	s := server4()
	s.Options = dhcpv4.Options{52: {3}, 17: []byte("/a")}
	overloading := rewriting{s, func(b []byte) []byte {
		const sname, file = 44, 108
		copy(b[file:], "\x11\x02/b\x03\x04\xc0\x00\x02\x01\xff")
		copy(b[sname:], "\x11\x02/c\xff")
		return b
	}}
	want := &proto.Lease{RootPath: "/a/b/c", Routes: []model.Route{via("0.0.0.0/0", "192.0.2.1")}}
	if diff := cmp.Diff(want, newLink(t, 1, proto.Config{}, NewV4, overloading).leaseWithin(time.Second), sameOptions); diff != "" {
		t.Error(diff)
	}
}

func TestV4Addresses(t *testing.T) {
	for _, c := range []struct {
		address string
		options dhcpv4.Options
		// want is the prefix, or the reason for the refusal.
		want string
	}{
		{"192.0.2.9", dhcpv4.Options{1: nil}, "192.0.2.9/24"},
		{"192.0.2.0", dhcpv4.Options{1: {255, 255, 255, 254}}, "192.0.2.0/31"},
		{"169.254.7.7", dhcpv4.Options{1: {255, 255, 255, 255}}, "169.254.7.7/32"},
		{"224.0.0.5", nil, "224.0.0.5 is not a host address"},
		{"0.0.0.0", nil, "0.0.0.0 is not a host address"},
		{"127.0.0.2", nil, "127.0.0.2 is not a host address"},
		{"255.255.255.255", nil, "255.255.255.255 is not a host address"},
		{"192.0.2.255", nil, "192.0.2.255/24 is not a host address in its subnet"},
		{"192.0.2.0", nil, "192.0.2.0/24 is not a host address in its subnet"},
		{"192.0.2.9", dhcpv4.Options{1: {255, 0, 255, 0}}, "255.0.255.0 is not a netmask"},
		{"192.0.2.9", dhcpv4.Options{1: {0, 0, 0, 0}}, "192.0.2.9/24"},
		{"192.0.2.9", dhcpv4.Options{1: bytes.Repeat([]byte{255}, 16)}, "192.0.2.9/32"},
		{"192.0.2.9", dhcpv4.Options{51: {0, 0, 0, 0}}, "its lease time is zero"},
		{"192.0.2.9", dhcpv4.Options{51: nil}, "192.0.2.9/24"},
		{"192.0.2.9", dhcpv4.Options{54: nil}, "192.0.2.9/24"},
	} {
		s := server4()
		maps.Copy(s.Options, c.options)
		s.Next = ip(c.address)
		l := newLink(t, 1, proto.Config{}, NewV4, s)
		l.run(time.Second)
		_, got, _ := strings.Cut(l.out.Trouble, "of server 192.0.2.1: ")
		if l.out.Lease != nil {
			got = l.out.Lease.Addresses[0].Prefix.String()
		}
		if got != c.want {
			t.Errorf("%s with %v: got %q, want %q", c.address, c.options, got, c.want)
		}
	}
}

func TestTimers(t *testing.T) {
	for _, c := range []struct{ t1, t2, renew, rebind time.Duration }{
		{0, 0, 400, 700}, {100, 200, 100, 200}, {300, 210, 120, 210}, {800, 900, 400, 700}, {0, 140, 80, 140},
	} {
		if renew, rebind := timers(0, c.t1, c.t2, 800); renew.Sub(0) != c.renew || rebind.Sub(0) != c.rebind {
			t.Errorf("%+v: got %d and %d", c, renew, rebind)
		}
	}
}
