package dhcp

import (
	"bytes"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

func option6(code dhcpv6.OptionCode, data string) dhcpv6.Option {
	return &dhcpv6.OptionGeneric{OptionCode: code, OptionData: []byte(data)}
}

func TestV6FirstLease(t *testing.T) {
	s := server6()
	s.Options = []dhcpv6.Option{
		dhcpv6.OptDNS(net.ParseIP("2001:db8::53"), net.ParseIP("ff02::1")),
		option6(dhcpv6.OptionDomainSearchList, "\x07example\x03com\x00\x03a\nb\x00"),
		option6(dhcpv6.OptionNTPServer, "\x00\x01\x00\x10"+string(net.ParseIP("2001:db8::123"))),
		option6(dhcpv6.OptionNTPServer, "\x00\x03\x00\x0e\x04time\x07example\x00\x00\x03\x00\x05\x03a b\x00"),
		option6(dhcpv6.OptionSNTPServerList, "bad"),
	}
	duid := []byte("\x00\x02\x00\x00\x00\x09own")
	l := newLink(t, 1, proto.Config{DUID: duid, Options: model.DHCPOptions{Hostname: "web1"}}, stateful, s)
	l.in.LinkLocal = netip.Addr{}
	l.run(time.Second)
	l.wantStory("")
	l.in.LinkLocal = ip("fe80::1")
	lease := l.leaseWithin(2 * ms)
	l.wantStory("SOLICIT REQUEST")
	want := &proto.Lease{DNS: []netip.Addr{ip("2001:db8::53")}, Search: []string{"example.com"}, NTP: []netip.Addr{ip("2001:db8::123")}}
	want.NTPNames = []string{"time.example"}
	if diff := cmp.Diff(want, lease, sameOptions); diff != "" {
		t.Error(diff)
	}
	if a := lease.Addresses[0]; a.Prefix != prefix("2001:db8::100/128") || a.Valid.Sub(a.Preferred) != time.Hour || !bytes.Equal(lease.ClientID, duid) || lease.IAID != 1 {
		t.Errorf("the lease is %+v", lease)
	}
	if name := l.decode6(l.sent[1].Packet).Options.FQDN().DomainName.Labels; len(name) != 1 || name[0] != "web1" {
		t.Errorf("it calls itself %q", name)
	}
}

func TestV6AsksForStoredAddressUnderStoredIdentity(t *testing.T) {
	stored := &proto.Lease{ClientID: []byte("\x00\x02\x00\x00\x00\x09old"), IAID: 7, Addresses: []proto.LeasedAddress{{Prefix: prefix("2001:db8::9/128")}}}
	l := newLink(t, 1, proto.Config{Stored: stored, DUID: []byte("\x00\x02\x00\x00\x00\x09new")}, stateful)
	l.step(nil)
	m := l.decode6(l.sent[0].Packet)
	if ia := m.Options.OneIANA(); !bytes.Equal(m.Options.ClientID().ToBytes(), stored.ClientID) || ia.IaId[3] != 7 || ia.Options.OneAddress().IPv6Addr.String() != "2001:db8::9" {
		t.Errorf("sent %s", m.Summary())
	}
}

func TestV6WeighsOffersOnlyWhenRelaxed(t *testing.T) {
	for pace, want := range map[proto.Pace]string{proto.Urgent: "2001:db8::100", proto.Relaxed: "2001:db8:1::100"} {
		better := otherServer6()
		better.Options = []dhcpv6.Option{dhcpv6.OptPreference(10)}
		l := newLink(t, 1, proto.Config{}, stateful, server6(), better)
		l.in.Pace = pace
		l.leaseWithin(3 * time.Second)
		l.wantStory("SOLICIT REQUEST")
		l.wantAddresses(want)
	}
}

func TestV6RenewsThenRebinds(t *testing.T) {
	s := server6()
	l := newLink(t, 1, proto.Config{}, stateful, s)
	l.settle()
	l.run(31 * time.Minute)
	l.wantStory("RENEW")
	s.Address = ip("fe80::9") // another server takes over the bindings
	old := l.out.Lease
	l.until(day, func() bool { return l.out.Lease != old })
	if last := l.sent[len(l.sent)-1]; l.decode6(last.Packet).MessageType != dhcpv6.MessageTypeRebind || last.at != old.Rebind || l.out.Lease.Server != s.Address {
		t.Errorf("sent %s, and holds %+v", l.story(), l.out.Lease)
	}
}

func TestV6ServerForgetsTheBinding(t *testing.T) {
	s := server6()
	l := newLink(t, 1, proto.Config{}, stateful, s)
	l.settle()
	clear(s.Leases)
	l.run(31 * time.Minute)
	l.wantStory("RENEW REQUEST")
	l.wantAddresses("2001:db8::101")
}

func TestV6Renumbering(t *testing.T) {
	s := server6()
	l := newLink(t, 1, proto.Config{}, stateful, s)
	l.settle()
	s.Leases[[4]byte{3: 1}] = ip("2001:db8::200")
	l.run(119 * time.Minute)
	l.wantAddresses("2001:db8::200", "2001:db8::100")
	l.run(time.Minute)
	l.wantAddresses("2001:db8::200")
	s.Preferred, s.Valid = 0, 0
	l.run(31 * time.Minute)
	l.wantAddresses()
}

func TestV6Duplicate(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, stateful, server6())
	l.settle()
	l.in.Duplicate = ip("2001:db8::100")
	l.step(nil)
	l.wantAddresses()
	l.wantTrouble("declined 2001:db8::100")
	l.run(time.Minute)
	l.wantStory("DECLINE SOLICIT REQUEST")
	l.wantAddresses("2001:db8::101")
}

func TestV6LostDeclineIsNotRepeatedForAnAddressInUse(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, stateful, server6())
	l.settle()
	l.in.Duplicate, l.loss = ip("2001:db8::100"), 1
	l.step(nil)
	l.loss = 0
	l.run(time.Minute)
	l.wantStory("DECLINE SOLICIT REQUEST")
}

func TestV6Refusals(t *testing.T) {
	for trouble, edit := range map[string]func(*dhcpv6.OptIANA){
		"answered NoAddrsAvail: pool full?": func(ia *dhcpv6.OptIANA) {
			ia.Options.Add(&dhcpv6.OptStatusCode{StatusCode: iana.StatusNoAddrsAvail, StatusMessage: "pool full\a"})
		},
		"it has no address":     func(ia *dhcpv6.OptIANA) { ia.Options.Options = nil },
		"ff02::1 is not a host": func(ia *dhcpv6.OptIANA) { ia.Options.OneAddress().IPv6Addr = net.ParseIP("ff02::1") },
		"is zero":               func(ia *dhcpv6.OptIANA) { ia.Options.OneAddress().ValidLifetime = 0 },
	} {
		for _, kind := range []dhcpv6.MessageType{dhcpv6.MessageTypeAdvertise, dhcpv6.MessageTypeReply} {
			s := server6()
			s.Edit = func(m *dhcpv6.Message) {
				if m.MessageType == kind {
					edit(m.Options.OneIANA())
				}
			}
			l := newLink(t, 1, proto.Config{}, stateful, s)
			l.run(time.Minute)
			l.wantAddresses()
			if l.wantTrouble(trouble); len(l.sent) > 100 {
				t.Errorf("%s: %d packets in a minute", trouble, len(l.sent))
			}
			l.servers = append(l.servers, otherServer6())
			l.leaseWithin(3 * time.Second)
		}
	}
}

func TestV6ServerSlowsTheSearch(t *testing.T) {
	s := server6()
	s.Valid, s.Options = 0, []dhcpv6.Option{option6(dhcpv6.OptionSolMaxRT, "\x00\x00\x0e\x10")}
	l := newLink(t, 1, proto.Config{}, stateful, s)
	l.in.Pace = proto.Relaxed
	l.run(day)
	if _, longest := l.pauses(); longest < 54*time.Minute || longest > 66*time.Minute {
		t.Errorf("the longest pause is %v", longest)
	}
}

func TestV6Stateless(t *testing.T) {
	for asked, refresh := range map[string]time.Duration{"": day, "\x00\x00\x00\x01": 10 * time.Minute, "\x00\x00\x0e\x10": time.Hour} {
		s := server6()
		s.Options = []dhcpv6.Option{dhcpv6.OptDNS(net.ParseIP("2001:db8::53")), option6(dhcpv6.OptionInformationRefreshTime, asked)}
		l := newLink(t, 1, proto.Config{}, stateless, s)
		lease := l.leaseWithin(ms)
		if len(lease.DNS) != 1 || len(lease.Addresses) != 0 || l.out.Listen != 0 || l.out.Wake.Sub(l.in.Now) != refresh {
			t.Errorf("%+v with %+v", l.out, lease)
		}
		l.run(refresh + time.Second)
		l.flap()
		l.run(time.Second)
		l.wantStory("INFORMATION-REQUEST INFORMATION-REQUEST INFORMATION-REQUEST")
		l.servers = nil
		if l.run(2 * refresh); l.out.Lease == nil || l.out.Listen == 0 {
			t.Errorf("without a server: %+v", l.out)
		}
	}
}
