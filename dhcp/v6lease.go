package dhcp

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
)

// From RFC 8415, section 7.6.
const (
	irtDefault = 24 * time.Hour
	irtMinimum = 10 * time.Minute
)

// information returns all of a reply but its addresses.
func (r *reply6) information(now clock.Instant) *proto.Lease {
	refresh := max(cmp.Or(seconds(r.options.first(option6InformationRefreshTime)), irtDefault), irtMinimum)
	return &proto.Lease{
		DNS:      hosts(r.options.joined(option6DNSRecursiveNameServer), 16),
		Search:   domainList(r.options.joined(option6DomainSearchList)),
		NTP:      r.timeServers(),
		NTPNames: r.timeServerNames(),
		BootFile: text(r.options.first(option6BootfileURL)),
		Server:   r.from, ServerDUID: r.server,
		Acquired: now, Renew: deadline(now, refresh), Rebind: clock.Never, Expires: clock.Never,
	}
}

func (r *reply6) timeServers() []netip.Addr {
	const serverAddress = 1 // RFC 5908
	suboptions, _ := readOptions6(r.options.joined(option6NTPServer))
	return orElse(hosts(suboptions.joined(serverAddress), 16), hosts(r.options.joined(option6SNTPServerList), 16))
}

func (r *reply6) timeServerNames() []string {
	const serverName = 3 // RFC 5908
	suboptions, _ := readOptions6(r.options.joined(option6NTPServer))
	return domainList(suboptions.joined(serverName))
}

// withdrawn returns the addresses that the server takes back.
func (r *reply6) withdrawn(iaid uint32) (list []netip.Addr) {
	for _, a := range r.association(iaid).addresses {
		if a.valid == 0 {
			list = append(list, a.address)
		}
	}
	return list
}

// assignment reads the answer to a question that was first sent at asked. The error says why it holds no address.
func (r *reply6) assignment(iaid uint32, asked clock.Instant) (*proto.Lease, error) {
	ia := r.association(iaid)
	if ia.status.code != statusSuccess {
		return nil, errors.New(r.refusal(ia.status))
	}
	l, fault := r.information(asked), "it has no address"
	shortestValid, shortestPreferred := infinite, infinite
	for _, a := range ia.addresses {
		switch preferred := min(a.preferred, a.valid); {
		case notGlobal6(a.address):
			fault = fmt.Sprintf("%s is not a host address", a.address)
		case a.valid == 0:
			fault = fmt.Sprintf("the lifetime of %s is zero", a.address)
		case len(l.Addresses) < maxList && !slices.Contains(addressesOf(l), a.address):
			l.Addresses = append(l.Addresses, proto.LeasedAddress{
				Prefix:    netip.PrefixFrom(a.address, a.address.BitLen()),
				Preferred: deadline(asked, preferred), Valid: deadline(asked, a.valid),
			})
			shortestValid = min(shortestValid, a.valid)
			shortestPreferred = min(shortestPreferred, cmp.Or(preferred, a.valid))
		}
	}
	if len(l.Addresses) == 0 {
		return nil, fmt.Errorf("refused the lease of server %s: %s", r.from, fault)
	}
	l.Renew, l.Rebind = timers(asked, cmp.Or(ia.t1, share(shortestPreferred, 1, 2)), ia.t2, shortestValid)
	l.Expires = lastValid(l.Addresses)
	return l, nil
}

// keepOptions carries over the options that a server's new message leaves out.
func keepOptions(l, old *proto.Lease) {
	if old == nil {
		return
	}
	l.DNS, l.Search, l.NTP = orElse(l.DNS, old.DNS), orElse(l.Search, old.Search), orElse(l.NTP, old.NTP)
	l.NTPNames = orElse(l.NTPNames, old.NTPNames)
	l.BootFile, l.ServerDUID = cmp.Or(l.BootFile, old.BootFile), orElse(l.ServerDUID, old.ServerDUID)
}

// keepUnmentioned carries over the addresses of which a renewal says nothing. They run out in their own time.
func keepUnmentioned(l, old *proto.Lease) {
	if old == nil {
		return
	}
	for _, a := range old.Addresses {
		if len(l.Addresses) < maxList && !slices.Contains(addressesOf(l), a.Prefix.Addr()) {
			l.Addresses = append(l.Addresses, a)
		}
	}
	l.Expires = lastValid(l.Addresses)
}

func notGlobal6(a netip.Addr) bool { return !a.Is6() || a.Is4In6() || !a.IsGlobalUnicast() }

func addressesOf(l *proto.Lease) (list []netip.Addr) {
	if l == nil {
		return nil
	}
	for _, a := range l.Addresses {
		list = append(list, a.Prefix.Addr())
	}
	return list
}

func lastValid(addresses []proto.LeasedAddress) (last clock.Instant) {
	for _, a := range addresses {
		last = max(last, a.Valid)
	}
	return last
}
