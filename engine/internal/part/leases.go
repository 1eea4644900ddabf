package part

import (
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// Leases are what a link has been given by the network. Each may be nil, and none ever changes.
type Leases struct{ DHCP4, DHCP6, Routers *proto.Lease }

// Any reports whether there is one.
func (l Leases) Any() bool { return l != Leases{} }

// DNS merges their resolver settings.
func (l Leases) DNS() (dns model.DNS) {
	for _, lease := range []*proto.Lease{l.DHCP4, l.DHCP6, l.Routers} {
		if lease == nil {
			continue
		}
		dns.Servers = list.Add(dns.Servers, lease.DNS...)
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
