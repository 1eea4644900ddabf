package dhcp

import (
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// endOption returns the offset of a message's end option.
func endOption(b []byte) int {
	at := atOptions
	for b[at] != 255 {
		at += 2 + int(b[at+1])
	}
	return at
}

func appending(options ...byte) func([]byte) []byte {
	return func(b []byte) []byte { return slices.Insert(b, endOption(b), options...) }
}

func TestV4OddEncodings(t *testing.T) {
	for name, edit := range map[string]func([]byte) []byte{
		"the lease time twice":    appending(51, 4, 0, 0, 14, 16),
		"two lease times":         appending(51, 4, 0, 0, 0, 120),
		"the mask twice":          appending(1, 4, 255, 255, 255, 0),
		"the identifier twice":    appending(54, 4, 192, 0, 2, 1),
		"the type twice":          appending(53, 1, 5),
		"the MTU twice":           appending(26, 2, 5, 120),
		"the router twice":        appending(3, 4, 192, 0, 2, 1),
		"the domain twice":        appending(15, 3, 'l', 'a', 'n'),
		"empty options":           appending(1, 0, 51, 0, 121, 0),
		"no end option":           func(b []byte) []byte { return b[:endOption(b)] },
		"a last option is cut":    func(b []byte) []byte { return append(b[:endOption(b)], 43, 9, 1) },
		"junk after the end":      func(b []byte) []byte { return append(b[:endOption(b)+1], 3, 4, 192, 0, 2, 9) },
		"a wrong hardware length": func(b []byte) []byte { b[2] = 16; return b },
		"the opcode of a request": func(b []byte) []byte { b[0] = 1; return b },
	} {
		t.Run(name, func(t *testing.T) {
			s := server4()
			s.Options[15], s.Options[26] = []byte("lan"), []byte{5, 120}
			want := newLink(t, 1, proto.Config{}, NewV4, s).leaseWithin(2 * ms)
			got := newLink(t, 1, proto.Config{}, NewV4, rewriting{s, edit}).leaseWithin(2 * ms)
			if diff := cmp.Diff(want, got, comparableAddresses); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestV4IncompleteAnswers(t *testing.T) {
	const offer, ack = dhcpv4.MessageTypeOffer, dhcpv4.MessageTypeAck
	for name, edit := range map[string]func(*dhcpv4.DHCPv4){
		"no identifier":              without(54),
		"no identifier in the offer": on(offer, without(54)),
		"no identifier in the ACK":   on(ack, without(54)),
		"no lease time":              without(51),
		"a bare offer":               on(offer, without(1, 3, 51)),
		"a bare ACK":                 on(ack, without(1, 3, 51)),
		"no address in the ACK":      on(ack, func(d *dhcpv4.DHCPv4) { d.YourIPAddr = net.IPv4zero }),
		"an ACK for an offer":        func(d *dhcpv4.DHCPv4) { d.Options[53] = ack.ToBytes() },
		"BOOTP":                      without(51, 53, 54),
	} {
		t.Run(name, func(t *testing.T) {
			s := server4()
			s.Address, s.Edit = prefix("192.0.2.1/25"), edit
			l := newLink(t, 1, proto.Config{}, NewV4, s)
			lease := l.leaseWithin(3 * time.Second)
			if lease.Addresses[0].Prefix != prefix("192.0.2.100/25") || !slices.Equal(lease.Routes, []model.Route{via("0.0.0.0/0", "192.0.2.1")}) {
				t.Errorf("the lease is %+v", lease)
			}
			l.keeps("192.0.2.100")
			l.run(day)
		})
	}
}

func TestV4DHCPOvertakesBOOTP(t *testing.T) {
	bootp := server4()
	bootp.Edit = without(51, 53, 54)
	l := newLink(t, 1, proto.Config{}, NewV4, bootp, rivalServer4())
	l.leaseWithin(2 * ms)
	l.wantAddresses("192.0.2.200")
}

func TestV4RenewalKeepsWhatItLeavesOut(t *testing.T) {
	for _, codes := range [][]uint8{{1, 3, 6, 12, 15, 17, 26, 42, 51, 54, 119, 249}, {1}, {3}, {6}, {15}, {26}, {51}, {54}, {119}} {
		s := richServer4()
		l := newLink(t, 1, proto.Config{}, NewV4, s)
		old := l.settle()
		s.Edit = without(codes...)
		l.run(day)
		got := l.out.Lease
		if diff := cmp.Diff(old, got, sameOptions); diff != "" {
			t.Fatalf("without %v: %s", codes, diff)
		}
		if got.Addresses[0].Prefix != old.Addresses[0].Prefix || got.Server != old.Server || got.Expires.Sub(got.Acquired) != time.Hour {
			t.Errorf("without %v the lease is %+v", codes, got)
		}
	}
}

func TestV4RelayThatWantsSecs(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, picky{server4(), func(d *dhcpv4.DHCPv4) bool { return d.NumSeconds >= 10 }})
	l.leaseWithin(12 * time.Second)
	last := l.sent[len(l.sent)-3:] // DISCOVER, REQUEST and the first probe
	if discover, request := l.decode4(last[0].Packet), l.decode4(last[1].Packet); request.NumSeconds != discover.NumSeconds {
		t.Errorf("sent %s and %s", discover.Summary(), request.Summary())
	}
	l.keeps("192.0.2.100")
	l.run(day)
}

func TestV4AnotherServerCannotChangeTheAddress(t *testing.T) {
	rival := rivalServer4()
	rival.Leases = map[model.MAC]netip.Addr{ownMAC: ip("192.0.2.100")}
	rival.Edit = func(d *dhcpv4.DHCPv4) { d.YourIPAddr = net.IP{192, 0, 2, 200} }
	l := newLink(t, 1, proto.Config{}, NewV4, server4())
	l.settle()
	l.servers = slices.Insert(l.servers, 0, server(rival))
	l.keeps("192.0.2.100")
	l.flap()
	l.run(day)
}
