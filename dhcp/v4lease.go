package dhcp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/insomniacslk/dhcp/dhcpv4"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

const (
	maxRoutes = 256
	// bogusMTU is what many cable modems send without meaning it. It would also turn IPv6 off.
	bogusMTU = 576
)

var (
	errNoTime   = errors.New("its lease time is zero or missing")
	errNoServer = errors.New("it has no server identifier")
	errOver     = errors.New("it was over when it arrived")
)

func addr4(ip net.IP) netip.Addr {
	a, _ := netip.AddrFromSlice(ip.To4())
	return a
}

func (r reply4) checkOffer() (netip.Prefix, error) {
	switch lifetime := dhcpv4.OptionIPAddressLeaseTime; {
	case !r.server.IsValid():
		return netip.Prefix{}, errNoServer
	case r.Options.Has(lifetime) && seconds(r.Options.Get(lifetime)) == 0:
		return netip.Prefix{}, errNoTime
	}
	return r.prefix()
}

func (r reply4) prefix() (netip.Prefix, error) {
	address := addr4(r.YourIPAddr)
	if !isHost(address) {
		return netip.Prefix{}, fmt.Errorf("%s is not a host address", address)
	}
	mask := net.IPMask(r.Options.Get(dhcpv4.OptionSubnetMask))
	if len(mask) == 0 {
		mask = r.YourIPAddr.DefaultMask()
	}
	bits, size := mask.Size()
	switch {
	case len(mask) != net.IPv4len:
		return netip.Prefix{}, fmt.Errorf("its netmask has %d bytes", len(mask))
	case size == 0 || bits == 0:
		return netip.Prefix{}, fmt.Errorf("%s is not a netmask", net.IP(mask))
	}
	prefix := netip.PrefixFrom(address, bits)
	if last := model.DefaultBroadcast(prefix); last.IsValid() && (address == last || address == prefix.Masked().Addr()) {
		return netip.Prefix{}, fmt.Errorf("%s is not a host address in its subnet", prefix)
	}
	return prefix, nil
}

// lease reads an ACK to a request that was first sent at asked. Only the address, its mask and
// its lifetime must be sound: any other bad value is left out.
func (r reply4) lease(asked clock.Instant) (*proto.Lease, error) {
	prefix, err := r.prefix()
	if err != nil {
		return nil, err
	}
	get := r.Options.Get
	lifetime := seconds(get(dhcpv4.OptionIPAddressLeaseTime))
	if lifetime == 0 {
		return nil, errNoTime
	}
	end := deadline(asked, lifetime)
	l := &proto.Lease{
		Addresses:     []proto.LeasedAddress{{Prefix: prefix, Preferred: end, Valid: end}},
		Routes:        r.routes(prefix.Addr()),
		DNS:           hosts(get(dhcpv4.OptionDomainNameServer), 4),
		NTP:           hosts(get(dhcpv4.OptionNTPServers), 4),
		Hostname:      domain(text(get(dhcpv4.OptionHostName))),
		RootPath:      text(get(dhcpv4.OptionRootPath)),
		BootFile:      cmp.Or(text(get(dhcpv4.OptionBootfileName)), text([]byte(r.BootFileName))),
		AzureEndpoint: r.host(optionAzureEndpoint),
		Server:        r.server,
		Acquired:      asked, Renew: clock.Never, Rebind: clock.Never, Expires: end,
	}
	if end != clock.Never {
		l.Renew, l.Rebind = timers(asked, seconds(get(dhcpv4.OptionRenewTimeValue)), seconds(get(dhcpv4.OptionRebindingTimeValue)), lifetime)
	}
	if next := addr4(r.ServerIPAddr); isHost(next) {
		l.NextServer = next
	}
	if mtu := get(dhcpv4.OptionInterfaceMTU); len(mtu) == 2 && binary.BigEndian.Uint16(mtu) > bogusMTU {
		l.MTU = int(binary.BigEndian.Uint16(mtu))
	}
	l.Domain, l.Search = r.domains()
	return l, nil
}

// domains allows for servers that predate option 119, and put a search list in option 15.
func (r reply4) domains() (own string, search []string) {
	var names []string
	for word := range strings.FieldsSeq(text(r.Options.Get(dhcpv4.OptionDomainName))) {
		if name := domain(word); name != "" {
			names = appendNew(names, name)
		}
	}
	search = domainList(r.Options.Get(dhcpv4.OptionDNSDomainSearchList))
	if len(names) == 0 {
		return "", search
	}
	if len(names) > 1 && len(search) == 0 {
		search = names
	}
	return names[0], search
}

func (r reply4) routes(own netip.Addr) []model.Route {
	for _, code := range []dhcpv4.OptionCode{dhcpv4.OptionClasslessStaticRoute, optionMicrosoftRoutes} {
		if routes := classlessRoutes(r.Options.Get(code), own); len(routes) > 0 {
			return routes
		}
	}
	if router := r.host(dhcpv4.OptionRouter); router.IsValid() {
		return []model.Route{route(model.IPv4.Default(), router, own)}
	}
	return nil
}

// route takes the client's own address as a router to mean "on-link", as proxy-ARP networks do.
func route(to netip.Prefix, via, own netip.Addr) model.Route {
	if via.IsUnspecified() || via == own {
		return model.Route{To: to}
	}
	return model.Route{To: to, Via: via}
}

func classlessRoutes(data []byte, own netip.Addr) []model.Route {
	var given dhcpv4.Routes
	if given.FromBytes(data) != nil {
		return nil
	}
	var onLink, routed []model.Route
	seen := map[netip.Prefix]bool{}
	for _, g := range given {
		bits, _ := g.Dest.Mask.Size()
		to, via := netip.PrefixFrom(addr4(g.Dest.IP), bits).Masked(), addr4(g.Router)
		if seen[to] || len(seen) == maxRoutes || to.Addr().IsLoopback() || (!isHost(via) && !via.IsUnspecified()) {
			continue
		}
		seen[to] = true
		if r := route(to, via, own); r.Via.IsValid() {
			routed = append(routed, r)
		} else {
			onLink = append(onLink, r)
		}
	}
	return slices.Concat(onLink, routed)
}
