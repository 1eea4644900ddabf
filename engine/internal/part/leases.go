package part

import (
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// Leases are what a link has been given by the network. Each may be nil, and none ever changes.
type Leases struct {
	DHCP4, DHCP6, Routers *proto.Lease
	// Use says, for each family, what the configuration takes of them.
	Use [2]model.LeaseUse
}

// Any reports whether there is one.
func (l Leases) Any() bool { return l.DHCP4 != nil || l.DHCP6 != nil || l.Routers != nil }

// MTU returns the DHCPv4 lease's, or zero if there is none to take.
func (l Leases) MTU() int {
	if l.DHCP4 == nil || l.Use[model.IPv4].IgnoreMTU {
		return 0
	}
	return l.DHCP4.MTU
}

// DNS merges the resolver settings that are not ignored.
func (l Leases) DNS() (dns model.DNS) {
	families := [...]model.Family{model.IPv4, model.IPv6, model.IPv6}
	for i, lease := range [...]*proto.Lease{l.DHCP4, l.DHCP6, l.Routers} {
		if lease == nil || l.Use[families[i]].IgnoreDNS {
			continue
		}
		dns.Servers = list.Add(dns.Servers, lease.DNS...)
		if l.Use[families[i]].IgnoreSearch {
			continue
		}
		if lease.Domain != "" {
			dns.Search = list.Add(dns.Search, lease.Domain)
		}
		dns.Search = list.Add(dns.Search, lease.Search...)
	}
	return dns
}

// Lack reports whether the lease that a stanza waits for is missing.
func (l Leases) Lack(a model.Awaits) bool {
	return (a == model.AwaitsDHCP4 && l.DHCP4 == nil) || (a == model.AwaitsDHCP6 && l.DHCP6 == nil)
}
