package acquire

import (
	"cmp"
	"fmt"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
)

// serverPatience is how long a link with a SLAAC address waits for the name servers that go with it.
const serverPatience = 4 * time.Second

// Lacks4 returns what is missing of the DHCPv4 lease that the link asks for.
func (s *Sessions) Lacks4(f Facts) part.Wait {
	if !f.Config.DHCP4 {
		return part.Wait{}
	}
	if own := s.dhcp4().out.Lease.Address().Addr(); own.IsLinkLocalUnicast() {
		return part.ForAddress(reason.LinkLocalLease, fmt.Sprintf("the lease of %s is link-local, and leads nowhere", own))
	}
	return s.dhcp4().lacks(f, "DHCP")
}

// Lacks6 returns what is missing of the IPv6 address that the link asks routers or DHCPv6 for.
func (s *Sessions) Lacks6(f Facts) part.Wait {
	if !f.Config.Autoconfigures() {
		return part.Wait{}
	}
	if f.Config.IPv6 == model.IPv6DHCP || s.dhcp6().out.Confirming {
		return s.dhcp6().lacks(f, "DHCPv6")
	}
	if f.Link.Addressed(model.IPv6, f.Config.Addresses) {
		return part.Wait{}
	}
	if i := slices.IndexFunc(f.Link.Addrs, func(a kernel.Addr) bool { return a.DADFailed }); i >= 0 {
		return part.Duplicate(f.Link.Addrs[i].Prefix.Addr())
	}
	switch router := s.routers().out.Lease; {
	case s.stateful:
		return s.dhcp6().lacks(f, "DHCPv6")
	case router == nil:
		w := part.ForAddress(reason.NoRouter, part.Count(s.routers().out.Requests, "solicitation")+", no router advertisement")
		w.Hint = part.PortHint(f.Hops.Heard, "")
		return w
	case router.Autonomous:
		w := part.ForAddress(reason.NoAddress, "no address yet from the router's prefix")
		w.Hint = ": see accept_ra and autoconf"
		return w
	}
	return part.ForAddress(reason.NoAddress, "the router offers neither a prefix nor DHCPv6")
}

// LacksServers6 gives a Wait while the name servers that go with a SLAAC address may still come.
func (s *Sessions) LacksServers6(f Facts) (r part.Result) {
	s.addressed6 = cmp.Or(s.addressed6, f.Now)
	router, until := s.routers().out.Lease, s.addressed6.Add(serverPatience)
	if f.Now < until && !f.Config.Leases[model.IPv6].IgnoreDNS && (router == nil || (s.dhcp6().machine != nil && s.dhcp6().out.Lease == nil && len(router.DNS) == 0)) {
		r.Wait, r.Wake = part.ForAddress(reason.NoLease, "waits for the router or DHCPv6 to name the DNS servers"), until
	}
	return r
}

func (s *session) lacks(f Facts, protocol string) part.Wait {
	w := part.ForAddress(reason.NoLease, "")
	asked := part.Count(s.out.Requests, protocol+" request")
	switch {
	case s.out.Confirming:
		w.Code, w.Text = reason.ConfirmingLease, "confirms its lease after a loss of carrier"
	case s.out.Lease != nil:
		return part.Wait{}
	case !f.Link.Ethernet:
		w.Text = "netup runs " + protocol + " only on Ethernet links"
	case s.machine == nil:
		w.Text = "another NIC has the lease"
	case s.out.Trouble != "":
		w.Text = s.out.Trouble
	case s.out.Offered:
		w.Text = asked + ", an offer but no acknowledgement"
	default:
		w.Text, w.Hint = asked+", no offer", part.PortHint(f.Hops.Heard, "is there a server or relay on this network?")
	}
	return w
}
