package dhcp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const (
	// bogusMTU is what many cable modems send without meaning it. It would also turn IPv6 off.
	bogusMTU = 576
	// assumedLifetime stands in for a lease time that no message gave.
	assumedLifetime = time.Hour
)

var (
	errNoTime = errors.New("its lease time is zero")
	errOver   = errors.New("it was over when it arrived")
)

// lease reads the answer to a question that was first sent at asked. Only the address, its mask and
// its lifetime must be sound: any other bad value counts as left out. What is left out is taken
// from known, the offer or the earlier lease of the same address, which may be nil.
func (r *reply4) lease(asked clock.Instant, known *proto.Lease) (*proto.Lease, error) {
	known = cmp.Or(known, &proto.Lease{})
	prefix, err := r.prefix(known)
	if err != nil {
		return nil, err
	}
	o, lifetime := r.options, r.lifetime(known)
	if lifetime == 0 {
		return nil, errNoTime
	}
	end := deadline(asked, lifetime)
	l := &proto.Lease{
		Addresses:     []proto.LeasedAddress{{Prefix: prefix, Preferred: end, Valid: end}},
		DNS:           orElse(o.hosts(optionDomainNameServer), known.DNS),
		NTP:           orElse(o.hosts(optionNTPServers), known.NTP),
		MTU:           cmp.Or(r.mtu(), known.MTU),
		Hostname:      cmp.Or(domain(strings.TrimSpace(o.text(optionHostName))), known.Hostname),
		RootPath:      cmp.Or(o.text(optionRootPath), known.RootPath),
		BootFile:      cmp.Or(o.text(optionBootfileName), r.bootFile, known.BootFile),
		NextServer:    cmp.Or(r.nextServer, known.NextServer),
		AzureEndpoint: cmp.Or(o.host(optionAzureEndpoint), known.AzureEndpoint),
		Server:        cmp.Or(r.server, known.Server),
		Acquired:      asked, Renew: clock.Never, Rebind: clock.Never, Expires: end,
	}
	if end != clock.Never {
		t1, t2 := o.fixed(optionRenewTimeValue, 4), o.fixed(optionRebindingTimeValue, 4)
		l.Renew, l.Rebind = timers(asked, seconds(t1), seconds(t2), lifetime)
	}
	l.Routes, l.SpareRouters = r.routes(known)
	l.Domain, l.Search = r.domains(known)
	if slices.Contains(routersOf(l), known.Gateway.Addr) {
		l.Gateway = known.Gateway
	}
	return l, nil
}

func (r *reply4) prefix(known *proto.Lease) (netip.Prefix, error) {
	if !isHost(r.address) {
		return netip.Prefix{}, fmt.Errorf("%s is not a host address", r.address)
	}
	mask := net.IPMask(r.options.fixed(optionSubnetMask, 4))
	bits, size := mask.Size()
	switch {
	case mask != nil && size == 0:
		return netip.Prefix{}, fmt.Errorf("%s is not a netmask", netip.AddrFrom4([4]byte(mask)))
	case bits > 0:
	case len(known.Addresses) > 0:
		bits = known.Addresses[0].Prefix.Bits()
	default:
		bits = value.ClassBits(r.address)
	}
	prefix := netip.PrefixFrom(r.address, bits)
	if last := model.DefaultBroadcast(prefix); last.IsValid() && (r.address == last || r.address == prefix.Masked().Addr()) {
		return netip.Prefix{}, fmt.Errorf("%s is not a host address in its subnet", prefix)
	}
	return prefix, nil
}

func (r *reply4) lifetime(known *proto.Lease) time.Duration {
	switch given := r.options.fixed(optionIPAddressLeaseTime, 4); {
	case given != nil:
		return seconds(given)
	case known.Expires == clock.Never:
		return infinite
	case known.Expires > known.Acquired:
		return known.Expires.Sub(known.Acquired)
	case r.isBOOTP():
		return infinite
	}
	return assumedLifetime
}

func (r *reply4) mtu() int {
	if mtu := r.options.fixed(optionInterfaceMTU, 2); mtu != nil && binary.BigEndian.Uint16(mtu) > bogusMTU {
		return int(binary.BigEndian.Uint16(mtu))
	}
	return 0
}

// domains returns the first name of option 15, and a search list of all its names and then those of
// option 119. Servers that predate option 119 put a whole list in option 15.
func (r *reply4) domains(known *proto.Lease) (own string, search []string) {
	separates := func(c rune) bool { return c == ' ' || c == ',' }
	for _, word := range strings.FieldsFunc(r.options.text(optionDomainName), separates) {
		if name := domain(word); name != "" {
			search = appendNew(search, name)
		}
	}
	if len(search) == 0 && known.Domain != "" {
		search = []string{known.Domain}
	}
	own = cmp.Or(search...)
	further := domainList(r.options.joined(optionDNSDomainSearchList))
	if len(further) == 0 && own == known.Domain {
		further = known.Search
	}
	for _, name := range further {
		search = appendNew(search, name)
	}
	return own, search
}
