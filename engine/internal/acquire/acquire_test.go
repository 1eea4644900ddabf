package acquire_test

import (
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/acquire"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/wire"
	"github.com/netup/netup/internal/core/world"
)

const leased = "192.0.2.5/24"

// facts describe a NIC with carrier, which something waits for.
func facts(cfg model.Link, prefixes ...string) acquire.Facts {
	return acquire.Facts{
		Now: parttest.Now, Link: parttest.Link(parttest.NIC(2, "eth0"), append(prefixes, "fe80::2/64")...), Config: &cfg,
		Hops: part.Hops{Carrying: true}, Pace: proto.Urgent,
		Start: &world.Start{Rand: rand.New(rand.NewPCG(1, 2)), DUID: func(mac model.MAC) []byte { return append([]byte{0, 3, 0, 1}, mac[:]...) }},
	}
}

// restarted describes a NIC that has the address of a stored lease.
func restarted() acquire.Facts {
	f, end := facts(model.Link{DHCP4: true}, leased), parttest.Now.Add(time.Hour)
	f.Stored = world.Record{Index: 2, LeaseMAC: f.Link.MAC, Confirmed: 1, DHCP4: &proto.Lease{
		Addresses: []proto.LeasedAddress{{Prefix: netip.MustParsePrefix(leased), Preferred: end, Valid: end}},
		Server:    netip.MustParseAddr("192.0.2.1"), Acquired: 1, Renew: parttest.Now.Add(30 * time.Minute), Rebind: parttest.Now.Add(50 * time.Minute), Expires: end,
	}}
	return f
}

func TestWhenDHCP4Asks(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*acquire.Facts)
		sent   int
		lacks  string
	}{
		"as soon as there is carrier": {func(*acquire.Facts) {}, 1, "1 DHCP request, no offer"},
		"not configured":              {func(f *acquire.Facts) { f.Config.DHCP4 = false }, 0, ""},
		"another NIC has won":         {func(f *acquire.Facts) { f.LeaseElsewhere = true }, 0, "another NIC has the lease"},
		"not Ethernet":                {func(f *acquire.Facts) { f.Link.Ethernet = false }, 0, "netup runs DHCP only on Ethernet links"},
	} {
		var s acquire.Sessions
		f := facts(model.Link{DHCP4: true})
		c.change(&f)
		parttest.Equal(t, name+": packets", len(s.Run(f).Send), c.sent)
		parttest.Equal(t, name, s.Lacks4(f).Text, c.lacks)
	}
}

func TestARestartGoesOnWithTheLease(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*acquire.Facts)
		holds, asks bool
		lacks       reason.Code
	}{
		"nothing has changed":          {func(*acquire.Facts) {}, true, false, ""},
		"carrier was lost":             {func(f *acquire.Facts) { f.Link.CarrierChanges = 2 }, true, true, reason.ConfirmingLease},
		"the MAC has changed":          {func(f *acquire.Facts) { f.Link.MAC = parttest.MAC(9) }, true, true, reason.ConfirmingLease},
		"the address has gone":         {func(f *acquire.Facts) { f.Link.Addrs = nil }, false, true, reason.NoLease},
		"the lease has expired":        {func(f *acquire.Facts) { f.Now = f.Stored.DHCP4.Expires }, false, true, reason.NoLease},
		"DHCP is no longer asked":      {func(f *acquire.Facts) { f.Config.DHCP4 = false }, false, false, ""},
		"the root file system uses it": {func(f *acquire.Facts) { f.Config.DHCP4, f.Pinned = false, true }, true, false, ""},
	} {
		var s acquire.Sessions
		f := restarted()
		c.change(&f)
		s.Adopt(f)
		parttest.Equal(t, name+": asks", len(s.Run(f).Send) > 0, c.asks)
		parttest.Equal(t, name+": holds", s.Leases().DHCP4 != nil, c.holds)
		parttest.Equal(t, name+": lacks", s.Lacks4(f).Code, c.lacks)
	}
}

func TestALeaseExpiresWithoutCarrierAndStaysInTheRecord(t *testing.T) {
	var s acquire.Sessions
	var record world.Record
	f := restarted()
	s.Run(f)
	s.Save(&record, f, true)
	f.Now, f.Hops.Carrying = f.Stored.DHCP4.Expires, false
	parttest.Equal(t, "lost", s.Run(f).Lost, [2]bool{model.IPv4: true})
	s.Save(&record, f, true)
	parttest.Equal(t, "stored address", record.DHCP4.Address().String(), leased)
}

func TestWhenDHCP6Runs(t *testing.T) {
	router := netip.MustParseAddr("fe80::1")
	for name, c := range map[string]struct {
		method model.IPv6Method
		advert wire.Packet
		after  time.Duration
		runs   bool
		lacks  reason.Code
	}{
		"SLAAC, no router":       {model.IPv6Auto, nil, time.Minute, false, reason.NoRouter},
		"SLAAC, no flag":         {model.IPv6Auto, wire.RouterAdvert{Router: router}, 0, false, reason.NoAddress},
		"SLAAC, the M flag":      {model.IPv6Auto, wire.RouterAdvert{Router: router, Managed: true}, 0, true, reason.NoLease},
		"SLAAC, the O flag":      {model.IPv6Auto, wire.RouterAdvert{Router: router, Other: true}, 0, true, reason.NoAddress},
		"stateless":              {model.IPv6Stateless, nil, 0, true, reason.NoRouter},
		"DHCPv6":                 {model.IPv6DHCP, nil, 0, true, reason.NoLease},
		"either, at first":       {model.IPv6Either, nil, time.Second, false, reason.NoRouter},
		"either, with no router": {model.IPv6Either, nil, 2 * time.Second, true, reason.NoLease},
		"link-local":             {model.IPv6LinkLocal, nil, 0, false, ""},
	} {
		var s acquire.Sessions
		f := facts(model.Link{IPv6: c.method})
		s.Run(f)
		s.Step(f, c.advert)
		f.Now = f.Now.Add(c.after)
		s.Run(f)
		parttest.Equal(t, name, s.Running(model.IPv6), c.runs)
		parttest.Equal(t, name+": lacks", s.Lacks6(f).Code, c.lacks)
	}
}

func TestSLAACWaitsFourSecondsForNameServers(t *testing.T) {
	var s acquire.Sessions
	f := facts(model.Link{IPv6: model.IPv6Auto}, "2001:db8::5/64")
	s.Run(f)
	r := s.LacksServers6(f)
	parttest.Equal(t, "waits", r.Wait.None(), false)
	parttest.Equal(t, "grace", r.Wake.Sub(f.Now), 4*time.Second)
	f.Now = r.Wake
	parttest.Equal(t, "after the grace", s.LacksServers6(f).Wait, part.Wait{})
}

func TestCompare(t *testing.T) {
	dhcp := model.Link{DHCP4: true}
	for name, c := range map[string]struct {
		before, after model.Link
		want          []world.Difference
	}{
		"the same":          {dhcp, dhcp, nil},
		"stop":              {dhcp, model.Link{}, []world.Difference{{Text: "stop DHCP", Interrupts: true}}},
		"start, fixed MTU":  {model.Link{}, model.Link{DHCP4: true, MTU: 1500}, []world.Difference{{Text: "start DHCP"}}},
		"another host name": {dhcp, model.Link{DHCP4: true, DHCPOptions: &model.DHCPOptions{Hostname: "web"}}, []world.Difference{{Text: "change the DHCP options"}}},
		"another client id": {dhcp, model.Link{DHCP4: true, DHCPOptions: &model.DHCPOptions{NoClientID: true}}, []world.Difference{{Text: "change the DHCP options", Interrupts: true}}},
		"another IPv6 method": {
			model.Link{IPv6: model.IPv6Auto}, model.Link{IPv6: model.IPv6DHCP},
			[]world.Difference{{Text: "stop SLAAC", Interrupts: true}, {Text: "start DHCPv6"}},
		},
	} {
		parttest.Equal(t, name, acquire.Compare(&c.before, &c.after), c.want)
	}
}
