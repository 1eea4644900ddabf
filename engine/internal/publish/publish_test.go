package publish_test

import (
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/publish"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

func server(host byte) []netip.Addr { return []netip.Addr{netip.AddrFrom4([4]byte{192, 0, 2, host})} }

func source(name string, lease *proto.Lease) publish.Source {
	return publish.Source{Name: name, Config: &model.Link{}, Leases: part.Leases{DHCP4: lease}, Works: true}
}

func due(p *publish.Publisher, f publish.Facts) bool {
	_, ok := p.Due(f)
	return ok
}

func TestOrderOfNameServers(t *testing.T) {
	for name, c := range map[string]struct {
		eth0Down, ignorePeers, leaving bool
		eth0Rank                       int
		want                           [][]netip.Addr
	}{
		"arguments, then options, then leases by preference": {want: [][]netip.Addr{server(1), server(2), server(4), server(3)}},
		"a link that works comes first":                      {eth0Down: true, want: [][]netip.Addr{server(1), server(4), server(2), server(3)}},
		"ranks go before all that":                           {eth0Rank: 1, want: [][]netip.Addr{server(1), server(4), server(2), server(3)}},
		"leases are ignored":                                 {ignorePeers: true, want: [][]netip.Addr{server(1), server(2)}},
		"leaving withdraws the arguments":                    {leaving: true, want: [][]netip.Addr{server(2), server(4), server(3)}},
	} {
		eth0, eth1 := source("eth0", &proto.Lease{DNS: server(3)}), source("eth1", &proto.Lease{DNS: server(4)})
		eth0.Config.DNS.Servers, eth0.Preference, eth0.Works = server(2), 1, !c.eth0Down
		eth0.Config.DNSRank = int32(c.eth0Rank)
		var p publish.Publisher
		p.Put(1, eth0)
		p.Put(2, eth1)
		out, _ := p.Due(publish.Facts{Now: parttest.Now, Leaving: c.leaving, Plan: &model.Config{DNS: model.DNS{Servers: server(1)}, IgnorePeerDNS: c.ignorePeers}})
		var got []netip.Addr
		for _, dns := range out.DNS {
			got = append(got, dns.Servers...)
		}
		parttest.Equal(t, name, got, slices.Concat(c.want...))
	}
}

func TestOnlyALinkThatWorksShutsOthersOut(t *testing.T) {
	for works, want := range map[bool][]netip.Addr{true: server(1), false: slices.Concat(server(2), server(1))} {
		vpn, eth0 := source("vpn", nil), source("eth0", &proto.Lease{DNS: server(2)})
		vpn.Config.DNS.Servers, vpn.Config.DNSRank, vpn.Config.DNSUpTo, vpn.Works, eth0.Config.DNSRank = server(1), 1, 1, works, 2
		var p publish.Publisher
		p.Put(1, vpn)
		p.Put(2, eth0)
		out, _ := p.Due(publish.Facts{Now: parttest.Now, Plan: &model.Config{}})
		var got []netip.Addr
		for _, dns := range out.DNS {
			got = append(got, dns.Servers...)
		}
		parttest.Equal(t, "the servers", got, want)
	}
}

func TestHostname(t *testing.T) {
	for name, c := range map[string]struct {
		planned, want              string
		routes                     []model.Route
		unnamed, initramfs, forced bool
	}{
		"the lease's":                         {want: "leased", initramfs: true},
		"the plan's":                          {planned: "web", want: "web"},
		"the plan's in the initramfs":         {planned: "web", want: "web", initramfs: true, forced: true},
		"an unnamed NIC that leads nowhere":   {unnamed: true},
		"an unnamed NIC with a default route": {unnamed: true, routes: []model.Route{{To: model.IPv4.Default()}}, want: "leased"},
	} {
		var p publish.Publisher
		s := source("eth0", &proto.Lease{Hostname: "leased", Routes: c.routes})
		s.Unnamed = c.unnamed
		p.Put(1, s)
		out, _ := p.Due(publish.Facts{Now: parttest.Now, Plan: &model.Config{Hostname: c.planned}, Initramfs: c.initramfs})
		parttest.Equal(t, name, out.Hostname, c.want)
		parttest.Equal(t, name+": forced", out.ForceHostname, c.forced)
	}
}

func TestOnlyChangesAndFailuresArePublishedAgain(t *testing.T) {
	var p publish.Publisher
	f := publish.Facts{Now: parttest.Now, Plan: &model.Config{}}
	p.Put(1, source("eth0", &proto.Lease{DNS: server(1)}))
	first, _ := p.Due(f)
	parttest.Equal(t, "published while it runs", p.Published(), false)
	p.Done(f.Now, first.Seq, syscall.EROFS)
	parttest.Equal(t, "published after a failure", p.Published(), true)
	parttest.Equal(t, "due at once", due(&p, f), false)
	f.Now = f.Now.Add(part.BackOff(1))
	second, again := p.Due(f)
	parttest.Equal(t, "due after the pause", again, true)
	p.Done(f.Now, second.Seq, nil)
	p.Put(1, source("eth0", &proto.Lease{DNS: server(1)}))
	parttest.Equal(t, "due for an equal lease", due(&p, f), false)
	p.Remove(1)
	parttest.Equal(t, "due when the link goes", due(&p, f), true)
}

func TestARestartWaitsTwoSecondsForTheRouters(t *testing.T) {
	var p publish.Publisher
	f := publish.Facts{Now: parttest.Now, Plan: &model.Config{}, Relearning: true}
	parttest.Equal(t, "due at once", due(&p, f), false)
	f.Now = p.Wake()
	parttest.Equal(t, "pause", f.Now.Sub(parttest.Now), 2*time.Second)
	parttest.Equal(t, "due after the pause", due(&p, f), true)
}
