package dhcp

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

func TestV4FirstLease(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, server4())
	l.claimant = gatewayAt(routerMAC)
	l.leaseWithin(2 * ms)
	l.wantStory("DISCOVER REQUEST probe")
	l.run(time.Minute)
	l.wantStory("DISCOVER REQUEST probe probe who-has probe announce")
	l.wantAddresses("192.0.2.100")
	discover, request := l.decode4(l.sent[0].Packet), l.decode4(l.sent[1].Packet)
	if discover.IsBroadcast() || request.TransactionID != discover.TransactionID || request.ServerIdentifier().String() != "192.0.2.1" {
		t.Errorf("sent %s and %s", discover.Summary(), request.Summary())
	}
}

func TestV4Identity(t *testing.T) {
	stored := &proto.Lease{ClientID: []byte("\x00old")}
	for name, c := range map[string]struct {
		config proto.Config
		want   string
	}{
		"default":     {proto.Config{}, "\x01" + string(ownMAC[:])},
		"stored":      {proto.Config{Stored: stored}, "\x00old"},
		"stored none": {proto.Config{Stored: &proto.Lease{NoClientID: true}}, ""},
		"configured":  {proto.Config{Stored: stored, Options: model.DHCPOptions{ClientID: []byte("\x00new")}}, "\x00new"},
		"turned off":  {proto.Config{Stored: stored, Options: model.DHCPOptions{NoClientID: true}}, ""},
	} {
		c.config.Options.Hostname, c.config.Options.VendorClass, c.config.Options.LeaseTime = "web1", "acme", 2*time.Hour
		l := newLink(t, 1, c.config, NewV4, server4())
		if lease := l.leaseWithin(time.Second); string(lease.ClientID) != c.want || lease.NoClientID != (c.want == "") {
			t.Errorf("%s: the lease is %+v", name, lease)
		}
		for _, p := range l.sent[:2] {
			d := l.decode4(p.Packet)
			if string(d.Options[61]) != c.want || d.HostName() != "web1" || d.ClassIdentifier() != "acme" || d.IPAddressLeaseTime(0) != 2*time.Hour {
				t.Errorf("%s: sent %s", name, d.Summary())
			}
		}
	}
}

func TestV4NetworkThatPassesOnlyBroadcasts(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, picky{server4(), (*dhcpv4.DHCPv4).IsBroadcast})
	l.leaseWithin(600 * ms)
	l.wantStory("DISCOVER DISCOVER DISCOVER REQUEST probe")
}

func TestV4RenewsThenRebindsThenExpires(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, server4())
	lease := l.settle()
	l.servers = nil
	l.until(day, func() bool { return l.out.Lease == nil })
	if l.in.Now != lease.Expires || l.sent[0].at != lease.Renew {
		t.Errorf("it first asked at %v and gave up at %v", l.sent[0].at.Sub(start), l.elapsed())
	}
	unicasts := 0
	for _, p := range l.sent[:len(l.sent)-1] {
		udp, d, want := p.Packet.(wire.UDP), l.decode4(p.Packet), broadcast4()
		if p.at < lease.Rebind {
			want = lease.Server
			unicasts++
		}
		if udp.Dst.Addr() != want || udp.Src.Addr() != ip("192.0.2.100") || d.ClientIPAddr.String() != "192.0.2.100" || d.Options[50] != nil || d.Options[54] != nil {
			t.Errorf("at %v it sent to %v: %s", p.at.Sub(start), udp.Dst, d.Summary())
		}
	}
	if broadcasts := len(l.sent) - 1 - unicasts; unicasts < 4 || broadcasts < 3 || len(l.sent) > 15 {
		t.Errorf("%d renewals and %d rebinds", unicasts, broadcasts)
	}
}

func TestV4RenewalChangesTheLease(t *testing.T) {
	s := server4()
	l := newLink(t, 1, proto.Config{}, NewV4, s)
	old := l.settle()
	s.Options = dhcpv4.Options{1: {255, 255, 254, 0}, 3: {192, 0, 2, 2}, 6: {192, 0, 2, 53}}
	l.claimant = func(netip.Addr) (model.MAC, bool) { return routerMAC, true }
	l.run(31 * time.Minute)
	l.wantStory("REQUEST who-has")
	if got := l.out.Lease; got.Addresses[0].Prefix != prefix("192.0.2.100/23") || got.Routes[0].Via != ip("192.0.2.2") || len(got.DNS) != 1 || len(old.DNS) != 0 {
		t.Errorf("from %+v to %+v", old, got)
	}
}

func TestV4BadRenewalKeepsTheLease(t *testing.T) {
	s := server4()
	l := newLink(t, 1, proto.Config{}, NewV4, s)
	old := l.settle()
	s.Seconds = 0
	if l.run(40 * time.Minute); l.out.Lease != old {
		t.Errorf("the lease is %+v", l.out.Lease)
	}
	l.wantTrouble("lease time is zero")
}

func TestV4NakMovesToANewAddress(t *testing.T) {
	s := server4()
	l := newLink(t, 1, proto.Config{}, NewV4, s)
	l.settle()
	clear(s.Leases)
	s.Edit = func(d *dhcpv4.DHCPv4) { d.Options[56] = []byte("moved\n\x1b[2J") }
	l.until(time.Hour, func() bool { return l.out.Lease == nil })
	l.wantTrouble("server 192.0.2.1 refused 192.0.2.100: moved ?[2J")
	l.leaseWithin(2 * ms)
	l.wantAddresses("192.0.2.101")
}

func TestV4BrokenServers(t *testing.T) {
	naks, badAcks := server4(), server4()
	naks.Edit = nakAll
	badAcks.Edit = on(dhcpv4.MessageTypeAck, func(d *dhcpv4.DHCPv4) { d.Options[51] = []byte{0, 0, 0, 0} })
	onlyOffers := picky{server4(), func(d *dhcpv4.DHCPv4) bool { return d.MessageType() == dhcpv4.MessageTypeDiscover }}
	for name, broken := range map[string]server{"NAKs": naks, "bad ACKs": badAcks, "only offers": onlyOffers} {
		for pace, atMost := range map[proto.Pace]int{proto.Eager: 1100, proto.Relaxed: 100} {
			l := newLink(t, 1, proto.Config{}, NewV4, broken)
			l.in.Pace = pace
			if l.run(10 * time.Minute); len(l.sent) > atMost || l.out.Lease != nil || l.out.Trouble == "" {
				t.Errorf("%s at pace %d: %d packets, trouble %q", name, pace, len(l.sent), l.out.Trouble)
			}
		}
		// The broken server always answers first.
		l := newLink(t, 1, proto.Config{}, NewV4, broken, otherServer4())
		l.leaseWithin(9 * time.Second)
		l.wantAddresses("198.51.100.100")
	}
}

func TestV4InitReboot(t *testing.T) {
	s := server4()
	stored := newLink(t, 1, proto.Config{}, NewV4, s).settle().Expired()
	quiet := otherServer4()
	quiet.Quiet = true
	for _, c := range []struct {
		server       server
		delay, limit time.Duration
		story        string
	}{
		{s, ms, ms, "REQUEST probe"},
		{s, 400 * ms, 400 * ms, "REQUEST DISCOVER probe"},
		{otherServer4(), ms, 3 * ms, "REQUEST DISCOVER REQUEST probe"},
		{quiet, ms, 252 * ms, "REQUEST DISCOVER REQUEST probe"},
	} {
		l := newLink(t, 2, proto.Config{Stored: stored}, NewV4, c.server)
		l.delay = c.delay
		l.leaseWithin(c.limit)
		l.wantStory(c.story)
		if d := l.decode4(l.sent[0].Packet); !bytes.Equal(d.Options[50], []byte{192, 0, 2, 100}) || d.Options[54] != nil || !d.ClientIPAddr.IsUnspecified() {
			t.Errorf("it began with %s", d.Summary())
		}
		if c.server == quiet && l.decode4(l.sent[1].Packet).Options[50] == nil {
			t.Error("the DISCOVER does not ask for the old address")
		}
	}
}

func TestV4AdoptedLeaseOnAnotherNetwork(t *testing.T) {
	stored := newLink(t, 1, proto.Config{}, NewV4, server4()).settle()
	l := newLink(t, 2, proto.Config{Stored: stored}, NewV4, otherServer4())
	l.run(6 * time.Second)
	l.wantAddresses("198.51.100.100")
}

func TestV4Conflict(t *testing.T) {
	for pace, pause := range map[proto.Pace]time.Duration{proto.Urgent: 250 * ms, proto.Relaxed: 10 * time.Second} {
		l := newLink(t, 1, proto.Config{}, NewV4, server4())
		l.in.Pace, l.claimant = pace, func(a netip.Addr) (model.MAC, bool) { return otherMAC, a == ip("192.0.2.100") }
		l.run(pause)
		l.wantStory("DISCOVER REQUEST probe DECLINE")
		l.wantAddresses()
		l.wantTrouble("declined 192.0.2.100: 02:00:00:00:00:03 already uses it")
		if d := l.decode4(l.sent[3].Packet); d.RequestedIPAddress().String() != "192.0.2.100" || d.ServerIdentifier().String() != "192.0.2.1" {
			t.Errorf("sent %s", d.Summary())
		}
		l.leaseWithin(10 * ms)
		l.wantAddresses("192.0.2.101")
	}
}

func TestV4EndlessConflictsAreRateLimited(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, server4())
	l.claimant = func(a netip.Addr) (model.MAC, bool) { return model.MAC{2, 1, 0, 0, 0, a.As4()[3]}, true }
	l.run(10 * time.Minute)
	if n := strings.Count(l.story(), "DECLINE"); n != maxConflicts+9 {
		t.Errorf("%d addresses declined", n)
	}
}

// insisting offers the same address again after a DECLINE, as for a reservation.
func insisting() server {
	return picky{server4(), func(d *dhcpv4.DHCPv4) bool { return d.MessageType() != dhcpv4.MessageTypeDecline }}
}

func TestV4ProxyARP(t *testing.T) {
	for name, c := range map[string]struct {
		server   server
		proxy    model.MAC
		want     string
		declines int
	}{
		"by the server":                       {server4(), serverMAC, "192.0.2.102", 2},
		"by another host":                     {server4(), otherMAC, "192.0.2.102", 2},
		"by the server, with a reservation":   {insisting(), serverMAC, "192.0.2.100", 1},
		"by another host, with a reservation": {insisting(), otherMAC, "192.0.2.100", 1},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLink(t, 1, proto.Config{}, NewV4, c.server)
			l.claimant = func(netip.Addr) (model.MAC, bool) { return c.proxy, true }
			l.run(2 * time.Second)
			l.keeps(c.want)
			if l.run(day); strings.Count(l.story(), "DECLINE") != c.declines {
				t.Errorf("sent %s", l.story())
			}
		})
	}
}

func TestV4TakenReservationIsNeverKept(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, insisting())
	l.claimant = func(a netip.Addr) (model.MAC, bool) { return otherMAC, a == ip("192.0.2.100") }
	l.run(10 * time.Minute)
	l.wantAddresses()
	if n := strings.Count(l.story(), "DECLINE"); n != maxConflicts+9 || !l.out.Revoked {
		t.Errorf("declined %d times: %+v", n, l.out)
	}
}

func TestV4OtherARPIsNoConflict(t *testing.T) {
	l := newLink(t, 1, proto.Config{}, NewV4, server4())
	l.leaseWithin(time.Second)
	l.step(wire.ARP{SenderMAC: otherMAC, SenderIP: netip.IPv4Unspecified(), TargetIP: ip("192.0.2.100")})
	l.step(wire.ARP{SenderMAC: otherMAC, SenderIP: ip("192.0.2.7"), TargetIP: ip("192.0.2.100")})
	l.step(wire.ARP{SenderMAC: ownMAC, SenderIP: ip("192.0.2.100"), TargetIP: ip("192.0.2.1")})
	l.wantAddresses("192.0.2.100")
}

func TestV4SingleAddressIsNotProbed(t *testing.T) {
	s := server4()
	s.Options[1] = []byte{255, 255, 255, 255}
	l := newLink(t, 1, proto.Config{}, NewV4, s)
	l.claimant = gatewayAt(routerMAC)
	l.run(time.Minute)
	l.wantStory("DISCOVER REQUEST who-has")
}
