package store

import (
	"testing"

	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

func leasedAt(acquired, lifetime int64) world.Record {
	r := leased("eth0")
	r.DHCP4.Gateway, r.DHCP4.Dates = proto.Neighbour{Addr: router, MAC: mac}, proto.Dates{Acquired: acquired, Expires: acquired + lifetime}
	r.Routers = &proto.Lease{Advertised: proto.Advertised{Search: []proto.Timed[string]{{Value: "example.org", Until: 9}}}}
	return r
}

func TestWhichRenewalsReachTheDiskAtOnce(t *testing.T) {
	first := leasedAt(1000, 3600)
	for name, c := range map[string]struct {
		renewed world.Record
		atOnce  bool
	}{
		"an early one":  {leasedAt(1060, 3600), false},
		"a late one":    {leasedAt(1000+renewalSpacing, 3600), true},
		"a shorter one": {leasedAt(1060, 60), true},
		"a clock step":  {leasedAt(500, 7200), true},
	} {
		t.Run(name, func(t *testing.T) {
			run, lib := folders(t)
			s, want := open(t, run, lib), first
			s.Save(first)
			s.Save(c.renewed)
			if s.lib.flush(); c.atOnce {
				want = c.renewed
			}
			wantRecords(t, open(t, t.TempDir(), lib), want.Lasting())

			s.Close()
			wantRecords(t, open(t, t.TempDir(), lib), c.renewed.Lasting())
			wantRecords(t, open(t, run, lib), c.renewed)
		})
	}
}
