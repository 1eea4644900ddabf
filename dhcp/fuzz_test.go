package dhcp

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/value"
	"github.com/netup/netup/internal/core/wire"
)

// mangler replaces the answers whose bit is set in which. It keeps the transaction id, without
// which no input would get past the first check.
type mangler struct {
	server
	which         uint8
	payload       []byte
	xidAt, xidEnd int
	// seen collects the real answers.
	seen [][]byte
}

func (m *mangler) Answer(p wire.UDP) (wire.UDP, bool) {
	r, ok := m.server.Answer(p)
	if !ok {
		return r, false
	}
	m.seen = append(m.seen, r.Payload)
	if real := r.Payload; m.which>>((len(m.seen)-1)%8)&1 != 0 {
		if r.Payload = bytes.Clone(m.payload); len(r.Payload) >= m.xidEnd {
			copy(r.Payload[m.xidAt:m.xidEnd], real[m.xidAt:])
		}
	}
	return r, true
}

// live takes a client through a first lease, a flap and its renewals.
func live(t testing.TB, build func(proto.Config) proto.Machine, m *mangler) {
	l := newLink(t, 1, proto.Config{}, build, m)
	var checked *proto.Lease
	l.observe = func() {
		if l.out.Trouble != model.Printable(l.out.Trouble) || len(l.sent) > 10+int(10*l.elapsed()/time.Second) {
			t.Fatalf("%d packets in %v; trouble %q", len(l.sent), l.elapsed(), l.out.Trouble)
		}
		if l.out.Lease != nil && l.out.Lease != checked {
			checked = l.out.Lease
			checkLease(t, checked)
		}
	}
	l.run(time.Second)
	l.flap()
	l.run(6 * time.Second)
}

func checkLease(t testing.TB, l *proto.Lease) {
	sound := l.Acquired < l.Renew && l.Renew <= l.Rebind && max(len(l.DNS), len(l.Search), len(l.NTP), len(l.NTPNames), len(l.Addresses)) <= maxList
	for _, name := range append([]string{l.Domain, l.Hostname}, l.Search...) {
		sound = sound && (name == "" || value.Domain(name) == nil)
	}
	for _, path := range []string{l.RootPath, l.BootFile} {
		sound = sound && path == model.Printable(path)
	}
	for _, a := range slices.Concat(l.DNS, l.NTP, addressesOf(l)) {
		sound = sound && a.IsValid() && !a.IsMulticast() && !a.IsUnspecified() && !a.IsLoopback()
	}
	for _, r := range l.Routes {
		sound = sound && r.To.IsValid() && r.To == r.To.Masked() && !r.Via.IsMulticast()
	}
	if _, err := json.Marshal(l); err != nil || !sound {
		t.Fatalf("unsound lease %+v (%v)", l, err)
	}
}

func fuzzAnswers(f *testing.F, build func(proto.Config) proto.Machine, newServer func() server, xidAt, xidEnd int) {
	honest := &mangler{server: newServer()}
	live(f, build, honest)
	for i, payload := range honest.seen {
		f.Add(uint8(1)<<i, payload)
		f.Add(uint8(0xfe), payload)
	}
	f.Fuzz(func(t *testing.T, which uint8, payload []byte) {
		live(t, build, &mangler{server: newServer(), which: which, payload: payload, xidAt: xidAt, xidEnd: xidEnd})
	})
}

func FuzzV4(f *testing.F) {
	fuzzAnswers(f, NewV4, func() server {
		s := server4()
		s.Seconds = 6
		s.Options[6], s.Options[15], s.Options[17], s.Options[52] = []byte{192, 0, 2, 53}, []byte("example.com"), []byte("/root"), []byte{3}
		s.Options[119], s.Options[121] = []byte("\x01a\x00\x01b\xc0\x00"), []byte{8, 10, 192, 0, 2, 1}
		return s
	}, 4, 8)
}

func fuzzServer6() server {
	s := server6()
	s.Preferred, s.Valid = 4*time.Second, 6*time.Second
	s.Options = []dhcpv6.Option{
		dhcpv6.OptDNS(netip.IPv6LinkLocalAllNodes().AsSlice(), ip("2001:db8::53").AsSlice()),
		option6(dhcpv6.OptionDomainSearchList, "\x01a\x00"), option6(dhcpv6.OptionBootfileURL, "tftp://a/b"),
		option6(dhcpv6.OptionNTPServer, "\x00\x01\x00\x10"+string(ip("2001:db8::123").AsSlice())),
	}
	return s
}

func FuzzV6(f *testing.F)          { fuzzAnswers(f, stateful, fuzzServer6, 1, 4) }
func FuzzV6Stateless(f *testing.F) { fuzzAnswers(f, stateless, fuzzServer6, 1, 4) }
