package dhcp

import (
	"net"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/netup/netup/internal/core/proto"
)

func TestV6OddAnswers(t *testing.T) {
	adding := func(o dhcpv6.Option) func(*dhcpv6.Message) { return func(m *dhcpv6.Message) { m.AddOption(o) } }
	for name, edit := range map[string]func(*dhcpv6.Message){
		"no server id":                func(m *dhcpv6.Message) { m.Options.Del(dhcpv6.OptionServerID) },
		"no client id":                func(m *dhcpv6.Message) { m.Options.Del(dhcpv6.OptionClientID) },
		"another IAID":                func(m *dhcpv6.Message) { m.Options.OneIANA().IaId[0]++ },
		"T1 after T2":                 func(m *dhcpv6.Message) { m.Options.OneIANA().T1, m.Options.OneIANA().T2 = time.Hour, time.Minute },
		"preferred longer than valid": func(m *dhcpv6.Message) { m.Options.OneIANA().Options.OneAddress().PreferredLifetime = day },
		"every option twice":          func(m *dhcpv6.Message) { m.Options.Options = append(m.Options.Options, m.Options.Options...) },
		"a Reply for an Advertise":    func(m *dhcpv6.Message) { m.MessageType = dhcpv6.MessageTypeReply },
		"a malformed option":          adding(option6(dhcpv6.OptionIAPD, "x")),
		"a failure beside an address": adding(&dhcpv6.OptStatusCode{StatusCode: iana.StatusNoPrefixAvail}),
		"name servers only in the Advertise": func(m *dhcpv6.Message) {
			if m.MessageType == dhcpv6.MessageTypeReply {
				m.Options.Del(dhcpv6.OptionDNSRecursiveNameServer)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := server6()
			s.Options, s.Edit = []dhcpv6.Option{dhcpv6.OptDNS(net.ParseIP("2001:db8::53"))}, edit
			l := newLink(t, 1, proto.Config{}, stateful, s)
			lease := l.leaseWithin(2 * ms)
			if a := lease.Addresses[0]; len(lease.DNS) != 1 || a.Preferred > a.Valid || lease.Renew >= lease.Rebind {
				t.Errorf("the lease is %+v", lease)
			}
			l.keeps("2001:db8::100")
			l.run(day)
		})
	}
}

func TestV6RenewalKeepsWhatItLeavesOut(t *testing.T) {
	for _, build := range []func(proto.Config) proto.Machine{stateful, stateless} {
		s := server6()
		s.Options = []dhcpv6.Option{
			dhcpv6.OptDNS(net.ParseIP("2001:db8::53")), option6(dhcpv6.OptionDomainSearchList, "\x01a\x00"),
			option6(dhcpv6.OptionSNTPServerList, string(net.ParseIP("2001:db8::123"))), option6(dhcpv6.OptionBootfileURL, "tftp://a/b"),
		}
		l := newLink(t, 1, proto.Config{}, build, s)
		old := l.settle()
		s.Options = nil
		l.run(2 * day)
		if diff := cmp.Diff(old, l.out.Lease, sameOptions); diff != "" || l.out.Lease.Acquired == old.Acquired {
			t.Errorf("sent %s: %s", l.story(), diff)
		}
	}
}

func TestV6FailedRenewalKeepsTheLease(t *testing.T) {
	for _, code := range []iana.StatusCode{iana.StatusUnspecFail, iana.StatusUseMulticast, iana.StatusNoAddrsAvail} {
		s := server6()
		l := newLink(t, 1, proto.Config{}, stateful, s)
		lease := l.settle()
		s.Edit = func(m *dhcpv6.Message) {
			m.Options.Del(dhcpv6.OptionIANA)
			m.AddOption(&dhcpv6.OptStatusCode{StatusCode: code})
		}
		if l.until(day, func() bool { return l.out.Lease != lease }); l.in.Now != lease.Expires {
			t.Errorf("%v ended the lease at %v", code, l.elapsed())
		}
	}
}
