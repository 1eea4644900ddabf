package takeover

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
	"github.com/netup/netup/internal/core/world"
)

// netifFile is one of networkd's state files, which have lines of KEY=VALUE.
type netifFile map[string]string

func readNetif(folder string, device net.Interface) netifFile {
	return parseNetif(readOptional(netifDir + folder + "/" + strconv.Itoa(device.Index)))
}

func parseNetif(text string) netifFile {
	f := netifFile{}
	for line := range strings.Lines(text) {
		key, val, _ := strings.Cut(strings.TrimSpace(line), "=")
		f[key] = val
	}
	return f
}

func (f netifFile) addresses(key string) (all []netip.Addr) {
	for _, word := range strings.Fields(f[key]) {
		if addr, err := netip.ParseAddr(word); err == nil {
			all = append(all, addr)
		}
	}
	return all
}

// domains drops what is not a domain, since the server chose the text.
func (f netifFile) domains(key string) []string {
	return slices.DeleteFunc(strings.Fields(f[key]), func(name string) bool { return value.Domain(name) != nil })
}

// lease returns a DHCPv4 lease without its times, or nil.
func (f netifFile) lease() *proto.Lease {
	address := cmp.Or(f.addresses("ADDRESS")...)
	bits, err := value.Netmask(f["NETMASK"], 32)
	if !address.Is4() || err != nil {
		return nil
	}
	l := &proto.Lease{
		Addresses: []proto.LeasedAddress{{Prefix: netip.PrefixFrom(address, bits)}}, Server: cmp.Or(f.addresses("SERVER_ADDRESS")...),
		DNS: f.addresses("DNS"), NTP: f.addresses("NTP"), Domain: cmp.Or(f.domains("DOMAINNAME")...), Search: f.domains("DOMAIN_SEARCH_LIST"),
		Hostname: cmp.Or(f.domains("HOSTNAME")...),
	}
	l.ClientID, _ = hex.DecodeString(f["CLIENTID"]) // without one, the configuration's holds
	l.MTU, _ = strconv.Atoi(f["MTU"])
	// Option 121 replaces option 3.
	for _, word := range strings.Fields(f["CLASSLESS_ROUTES"]) {
		destination, router, _ := strings.Cut(word, ",")
		to, err := netip.ParsePrefix(destination)
		if via, _ := netip.ParseAddr(router); err == nil && via.IsUnspecified() {
			l.Routes = slices.Insert(l.Routes, 0, model.Route{To: to.Masked()})
		} else if err == nil && via.IsValid() {
			l.Routes = append(l.Routes, model.Route{To: to.Masked(), Via: via})
		}
	}
	if routers := f.addresses("ROUTER"); l.Routes == nil && routers != nil {
		l.Routes = []model.Route{{To: model.IPv4.Default(), Via: routers[0]}}
	}
	return l
}

func (s networkd) survey(in *inheritance, plan *kind.Plan, devices map[string]net.Interface, _ bool) error {
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		device := devices[name]
		file := readNetif("links", device)["NETWORK_FILE"]
		i := slices.IndexFunc(plan.Links, func(l *model.Link) bool { return l.Name == name })
		if i < 0 {
			i = slices.IndexFunc(plan.Links, func(l *model.Link) bool { return l.Pos.File == file && file != "" })
		}
		up := device.Flags&net.FlagUp != 0
		switch {
		case name == model.Loopback || i < 0 && file == "":
		case i < 0:
			return fmt.Errorf("%s has its settings from %s, which netup does not apply to it; remove the link, or make it Unmanaged", name, file)
		case up && plan.Links[i].KeepDown && !plan.Links[i].MayBeUp:
			return fmt.Errorf("%s is up, and netup would hold it down; remove its ActivationPolicy=", name)
		case up:
			if err := s.importLink(in, device, plan.Links[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// importLink fills the record with all that networkd has on a link, which cfg configures.
func (s networkd) importLink(in *inheritance, device net.Interface, cfg *model.Link) error {
	in.inherit(device)
	r := in.record(device.Name)
	if cfg.Start == model.OnRequest {
		r.Hold = world.HoldUp
	}
	if len(device.HardwareAddr) != len(model.MAC{}) {
		return nil
	}
	mac, now := model.MAC(device.HardwareAddr), clock.Now()
	if cfg.Kind != "" && cfg.Addressed() && !cfg.MAC.IsZero() && cfg.MAC != mac {
		return fmt.Errorf("%s: netup would change the MAC of %s to %s; add MACAddress=%s under [NetDev]", cfg.Pos, device.Name, cfg.MAC, mac)
	}
	present, err := s.addresses(device.Name)
	if err != nil {
		return err
	}
	var kept []string
	if lease := readNetif("leases", device).lease(); lease != nil {
		r.LeaseMAC, r.DHCP4 = mac, inForce(lease, present, now)
		kept = append(kept, lease.Address().String())
	}
	// networkd writes no file for a DHCPv6 lease. Its address is enough to ask any server to extend it.
	lease6 := &proto.Lease{}
	for _, a := range present {
		switch p := a.prefix(); {
		case !a.Local.Is6() || !a.Dynamic:
		case p.IsSingleIP():
			lease6.Addresses, kept = append(lease6.Addresses, proto.LeasedAddress{Prefix: p}), append(kept, p.String())
		case a.SLAAC && p != mac.InPrefix(p):
			return fmt.Errorf("%s has the address %s, which netup would not make of the router's prefix; state it with Address= in %s", device.Name, p, cfg.Pos.File)
		}
	}
	if lease6.Addresses != nil {
		r.LeaseMAC, r.DHCP6 = mac, inForce(lease6, present, now)
	}
	if kept != nil {
		in.notes = append(in.notes, fmt.Sprintf("%s keeps %s; netup goes on under networkd's identity.", device.Name, strings.Join(kept, ", ")))
	}
	return nil
}

// tidyAfterNetworkd takes back what only a running networkd would keep right.
func (s networkd) tidyAfterNetworkd(r *world.Record) (err error) {
	if exists("/proc/sys/net/ipv6/conf/" + r.Name) {
		// The kernel takes no router's route while networkd's is in its place.
		err = s.retireRoutes(r.Name, func(*route) bool { return true })
	}
	if r.DHCP4 == nil {
		return err
	}
	// networkd adds a route to each name server and time server, which would outlast its router.
	routes, failed := listed[route](s.session, "-4", "route", "show", "dev", r.Name, "proto", "dhcp")
	for _, have := range routes {
		to, _ := netip.ParseAddr(have.To)
		if have.Via != "" && slices.Contains(slices.Concat(r.DHCP4.DNS, r.DHCP4.NTP), to) && slices.ContainsFunc(routes, func(other route) bool {
			return other.To == "default" && other.Via == have.Via
		}) {
			err = errors.Join(err, s.run("ip", "route", "delete", have.To, "via", have.Via, "dev", r.Name, "proto", "dhcp"))
		}
	}
	return errors.Join(err, failed)
}
