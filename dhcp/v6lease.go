package dhcp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv6"
	"github.com/insomniacslk/dhcp/iana"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
)

// From RFC 8415, section 7.6.
const (
	irtDefault = 24 * time.Hour
	irtMinimum = 10 * time.Minute
)

// information returns all of a reply but its addresses.
func (r reply6) information(now clock.Instant) *proto.Lease {
	refresh := max(cmp.Or(seconds(r.raw(dhcpv6.OptionInformationRefreshTime)), irtDefault), irtMinimum)
	return &proto.Lease{
		DNS:      hosts(r.raw(dhcpv6.OptionDNSRecursiveNameServer), 16),
		Search:   domainList(r.raw(dhcpv6.OptionDomainSearchList)),
		NTP:      r.timeServers(),
		BootFile: text(r.raw(dhcpv6.OptionBootfileURL)),
		Server:   r.from, ServerDUID: r.server,
		Acquired: now, Renew: deadline(now, refresh), Rebind: clock.Never, Expires: clock.Never,
	}
}

func (r reply6) timeServers() []netip.Addr {
	var ntp dhcpv6.OptNTPServer
	var data []byte
	if ntp.FromBytes(r.raw(dhcpv6.OptionNTPServer)) == nil {
		for _, o := range ntp.Suboptions {
			if a, ok := o.(*dhcpv6.NTPSuboptionSrvAddr); ok {
				data = append(data, *a...)
			}
		}
	}
	if len(data) == 0 {
		data = r.raw(dhcpv6.OptionSNTPServerList)
	}
	return hosts(data, 16)
}

// association returns the reply's IA_NA for this client, which is empty if there is none.
func (r reply6) association(iaid uint32) *dhcpv6.OptIANA {
	for _, ia := range r.options.IANA() {
		if binary.BigEndian.Uint32(ia.IaId[:]) == iaid {
			return ia
		}
	}
	return &dhcpv6.OptIANA{}
}

func (r reply6) noBinding(iaid uint32) bool {
	s := r.association(iaid).Options.Status()
	return s != nil && s.StatusCode == iana.StatusNoBinding
}

// withdrawn returns the addresses that the server takes back.
func (r reply6) withdrawn(iaid uint32) (list []netip.Addr) {
	for _, a := range r.association(iaid).Options.Addresses() {
		if address, _ := netip.AddrFromSlice(a.IPv6Addr); a.ValidLifetime == 0 {
			list = append(list, address)
		}
	}
	return list
}

// assignment reads the answer to a question that was first sent at asked. The error says why it holds no address.
func (r reply6) assignment(iaid uint32, asked clock.Instant) (*proto.Lease, error) {
	ia := r.association(iaid)
	if s := ia.Options.Status(); s != nil && s.StatusCode != iana.StatusSuccess {
		return nil, errors.New(r.refusal(s))
	}
	if ia.T2 > 0 && ia.T1 > ia.T2 {
		return nil, fmt.Errorf("refused the lease of server %s: its T1 is after its T2", r.from)
	}
	l, fault := r.information(asked), "it has no address"
	shortestValid, shortestPreferred := infinite, infinite
	for _, a := range ia.Options.Addresses() {
		switch address, _ := netip.AddrFromSlice(a.IPv6Addr); {
		case notGlobal6(address):
			fault = fmt.Sprintf("%s is not a host address", address)
		case a.ValidLifetime == 0:
			fault = fmt.Sprintf("the lifetime of %s is zero", address)
		case a.PreferredLifetime > a.ValidLifetime:
			fault = fmt.Sprintf("%s is preferred for longer than it is valid", address)
		case len(l.Addresses) < maxList && !slices.Contains(addressesOf(l), address):
			l.Addresses = append(l.Addresses, proto.LeasedAddress{
				Prefix:    netip.PrefixFrom(address, address.BitLen()),
				Preferred: deadline(asked, a.PreferredLifetime), Valid: deadline(asked, a.ValidLifetime),
			})
			shortestValid = min(shortestValid, a.ValidLifetime)
			shortestPreferred = min(shortestPreferred, cmp.Or(a.PreferredLifetime, a.ValidLifetime))
		}
	}
	if len(l.Addresses) == 0 {
		return nil, fmt.Errorf("refused the lease of server %s: %s", r.from, fault)
	}
	l.Renew, l.Rebind = timers(asked, cmp.Or(ia.T1, share(shortestPreferred, 1, 2)), ia.T2, shortestValid)
	l.Expires = lastValid(l.Addresses)
	return l, nil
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
