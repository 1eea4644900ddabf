package takeover

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/netup/netup/config"
	"github.com/netup/netup/dhcp"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
	"github.com/netup/netup/internal/core/world"
)

// dhcpcdIdentity reads dhcpcd's files.
func dhcpcdIdentity(link string, mac model.MAC) (dhcpcdConf, identity, error) {
	conf, err := parseDhcpcdConf(readOptional(dhcpcdConfFile), link)
	_, text, _ := strings.Cut(readOptional("/proc/net/vlan/"+link), " VID: ")
	vlan := uint16(leadingNumber(text)) // zero for another kind of link
	return conf, conf.identity(mac, vlan, readOptional(dhcpcdLibDir+"duid")), err
}

// importDhcpcd fills the record with all that dhcpcd has on the link, which cfg configures.
func (s *session) importDhcpcd(r *world.Record, device net.Interface, cfg *model.Link) error {
	mac, now := model.MAC(device.HardwareAddr), clock.Now()
	conf, id, err := dhcpcdIdentity(device.Name, mac)
	if err = cmp.Or(err, checkResolvParts()); err != nil {
		return err
	}
	if conf.sendsDUID && id.duid == nil {
		return fmt.Errorf("%sduid does not hold dhcpcd's DUID; restart dhcpcd with \"ifdown %[2]s; ifup %[2]s\"", dhcpcdLibDir, device.Name)
	}
	present, err := s.addresses(device.Name)
	if err != nil {
		return err
	}
	saved := func(suffix string) []byte { return []byte(readOptional(dhcpcdLibDir + device.Name + suffix)) }
	// Where dhcpcd has no lease, a later one is asked for under its identity.
	r.LeaseMAC, r.DHCP4, r.DHCP6 = mac, &proto.Lease{}, &proto.Lease{ClientID: id.duid, IAID: id.iaid}
	if lease, err := dhcp.ReadSaved4(saved(".lease"), mac, now); err == nil {
		r.DHCP4 = inForce(lease, present, now)
	}
	if len(r.DHCP4.ClientID) == 0 {
		r.DHCP4.ClientID, r.DHCP4.NoClientID = id.clientID, id.clientID == nil
	}
	hostname, _ := os.Hostname() // without one, dhcpcd's default holds
	r.Heritage = &world.Heritage{IPv6: !conf.noRouters, LongHostname: hostname != r.DHCP4.Hostname}
	if conf.noRouters {
		return nil
	}
	if lease, err := dhcp.ReadSaved6(saved(".lease6"), id.duid, now); err == nil {
		r.DHCP6 = inForce(lease, present, now)
	}
	// If dhcpcd does not tell, the routers will, a moment later.
	dump, _ := s.output("dhcpcd", "--dumplease", device.Name)
	r.Routers = &proto.Lease{Advertised: parseAdvertised(dump, now)}
	for _, a := range present {
		if a.NoSubnet && a.SLAAC {
			r.Routers.Addresses = append(r.Routers.Addresses, a.leased(now))
			if a.prefix() != mac.InPrefix(a.prefix()) {
				r.Heritage.SLAAC = append(r.Heritage.SLAAC, a.prefix())
			}
		}
	}
	r.Heritage.DespiteSysctls = cfg.RefusesSLAAC() && (len(r.Routers.Addresses) > 0 || r.DHCP6.Expires != 0)
	return nil
}

// checkResolvParts fails if dhcpcd adds settings of the admin's to the lease's name servers.
func checkResolvParts() error {
	for _, path := range []string{"/etc/resolv.conf.head", "/etc/resolv.conf.tail"} {
		for i, line := range strings.Split(strings.TrimPrefix(readOptional(path), "\ufeff"), "\n") {
			if words := strings.Fields(line); len(words) > 0 && slices.Contains([]string{"nameserver", "search", "domain"}, words[0]) {
				return fmt.Errorf("%s:%d: netup does not read this file; move the line to dns-nameservers or dns-search in %s", path, i+1, config.DefaultFile)
			}
		}
	}
	return nil
}

// inForce gives a saved lease the lifetimes that the kernel has left of it, and has it renewed at once.
// Without its address on the link, it is over.
func inForce(lease *proto.Lease, present []address, now clock.Instant) *proto.Lease {
	var held []proto.LeasedAddress
	for _, a := range present {
		if slices.ContainsFunc(lease.Addresses, func(l proto.LeasedAddress) bool { return l.Prefix == a.prefix() }) {
			held = append(held, a.leased(now))
		}
	}
	if len(held) == 0 {
		return lease.Expired()
	}
	lease.Addresses = held
	if lease.Expires != clock.Never {
		renewAtOnce(lease, now, held[0].Valid.Sub(now))
	}
	return lease
}

// parseAdvertised reads what "dhcpcd --dumplease" prints of the routers, in lines such as nd1_rdnss1_servers=ADDRESS.
func parseAdvertised(dump string, now clock.Instant) (known proto.Advertised) {
	values := map[string]string{}
	for line := range strings.Lines(dump) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = strings.Trim(text, "'")
	}
	number := func(name string) int64 {
		n, _ := value.Int[int64](values[name], 0, math.MaxInt64)
		return n
	}
	for i := 1; ; i++ {
		router := fmt.Sprintf("nd%d_", i)
		from, err := netip.ParseAddr(values[router+"from"])
		if err != nil {
			return known
		}
		flags, age := values[router+"flags"], number(router+"now")-number(router+"acquired")
		known.Routers = append(known.Routers, proto.Router{
			Address: from, Managed: strings.Contains(flags, "M"), Other: strings.Contains(flags, "O"), Autonomous: values[router+"addr1"] != "",
		})
		each := func(option, field string, take func(word string, until clock.Instant)) {
			for j := 1; values[fmt.Sprint(router, option, j, "_lifetime")] != ""; j++ {
				left := time.Duration(number(fmt.Sprint(router, option, j, "_lifetime"))-age) * time.Second
				for _, word := range strings.Fields(values[fmt.Sprint(router, option, j, field)]) {
					take(word, now.Add(left))
				}
			}
		}
		each("rdnss", "_servers", func(word string, until clock.Instant) {
			if server, err := netip.ParseAddr(word); err == nil {
				known.DNS = addTimed(known.DNS, server.WithZone(""), until)
			}
		})
		each("dnssl", "_search", func(word string, until clock.Instant) {
			if value.Domain(word) == nil {
				known.Search = addTimed(known.Search, strings.TrimSuffix(word, "."), until)
			}
		})
	}
}

func addTimed[T comparable](list []proto.Timed[T], v T, until clock.Instant) []proto.Timed[T] {
	if slices.ContainsFunc(list, func(old proto.Timed[T]) bool { return old.Value == v }) {
		return list
	}
	return append(list, proto.Timed[T]{Value: v, Until: until})
}
