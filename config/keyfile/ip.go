package keyfile

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const (
	auto     = "auto"
	manual   = "manual"
	disabled = "disabled"
	ignore   = "ignore"
)

var methods = [2][]string{
	model.IPv4: {auto, manual, disabled, "link-local", "shared"},
	model.IPv6: {auto, manual, disabled, "link-local", "shared", "dhcp", ignore},
}

// family is the group [ipv4] or [ipv6]. It is zero for a member of a bond or bridge.
type family struct {
	*group
	version model.Family
	method  string
	// metric is negative where the file states none.
	metric int64
	table  uint32
	// awaited is set by may-fail=false.
	awaited      bool
	neverDefault bool
	dns          model.DNS
	dnsPriority  int64
}

func (p *profile) readIP() {
	groups := [2]*group{p.group("ipv4"), p.group("ipv6")}
	if p.masterRef.Value != "" && (p.master == nil || p.master.typ != vrf) {
		for _, g := range groups {
			if found := g.numbered("address", "addresses"); found != nil {
				p.notApplied(&found[0].Option, "a member has no addresses of its own; move them to "+value.Quote(p.masterRef.Value))
			}
			g.skip()
		}
		if p.master != nil && p.master.typ == bridge { // The kernel does the same for a bond's members.
			p.link.Sysctls = append(p.link.Sysctls, model.Sysctl{Family: model.IPv6, Key: "disable_ipv6", Value: "1"})
		}
		return
	}
	for _, version := range model.Families {
		p.families[version] = family{group: groups[version], version: version}
		p.families[version].read()
	}
	p.readDHCP()
	p.settleWait()
}

func (f *family) read() {
	f.metric = f.number("route-metric", -1, math.MaxUint32, -1)
	f.awaited = !f.flag("may-fail", true)
	f.readTable()
	addresses, gateway := f.readAddresses()
	routes := f.readRoutes()
	f.readMethod(addresses, len(routes) > 0)
	f.readRules()
	f.readDNS()
	use := model.LeaseUse{IgnoreRoutes: f.flag("ignore-auto-routes", false), IgnoreDNS: f.flag("ignore-auto-dns", false), Table: f.table}
	f.neverDefault = f.flag("never-default", false)
	if use.IgnoreGateway = f.neverDefault || use.IgnoreRoutes; f.link.AsksLease(f.version) {
		f.link.Leases[f.version] = use
	}
	f.readSysctls()
	if f.method == disabled || f.method == ignore {
		if len(routes) > 0 && len(addresses) == 0 {
			f.notApplied(&f.numbered("route", "routes")[0].Option, "the method is "+f.method)
		}
		return
	}
	if via := f.nextHop(gateway); via.IsValid() && !f.neverDefault {
		if f.numbered("address", "addresses") == nil {
			f.errorf(&gateway, "NetworkManager skips a profile that has a gateway and no address; add address1=, or write route1=%s,%s", f.version.Default(), via)
		}
		routes = append(routes, model.Route{To: f.version.Default(), Via: via, Table: f.table})
	}
	f.addAddresses(addresses)
	f.addRoutes(routes)
}

func (f *family) readMethod(addresses []model.Address, hasRoutes bool) {
	o := f.text("method")
	if o.Value == "" && len(addresses) == 0 && (f.typ == dummy || f.typ == wireGuard) {
		o.Value = disabled
	}
	if f.method = cmp.Or(o.Value, auto); !slices.Contains(methods[f.version], f.method) {
		i, err := value.Choice(o.Value, methods[f.version]...)
		if f.method = methods[f.version][i]; !f.failed(&o, err) {
			f.errorf(&o, "NetworkManager takes it only in lower case; write %s", f.method)
		} else if len(addresses) > 0 {
			f.method = manual
		} else {
			f.method = ""
		}
	}
	switch static := len(addresses) > 0; {
	case f.method == "shared":
		f.refuse(&o, "the method \"shared\", which needs a DHCP server and NAT")
	case static && o.Value == "":
		f.errorf(&model.Option{Pos: addresses[0].Pos}, "NetworkManager needs a method beside an address; add method=manual under [%s]", f.name)
		f.method = manual
	case static && (f.method == disabled || f.method == ignore || f.method == "link-local"):
		f.errorf(&o, "%s allows no address, so NetworkManager skips the file; write manual, or remove the addresses", f.method)
	case f.method == manual && !hasRoutes && f.numbered("address", "addresses") == nil:
		f.errorf(&o, "manual needs an address; add address1=ADDRESS/LENGTH, or write disabled")
	case f.method == "link-local" && f.version == model.IPv4:
		f.warnf(&o, "netup makes no address in 169.254.0.0/16, so the link has no IPv4; write disabled if that is meant")
	}
	if f.typ != loopback {
		f.applyMethod()
	}
}

func (f *family) applyMethod() {
	if f.version == model.IPv4 {
		f.link.DHCP4 = f.method == auto
		return
	}
	switch f.method {
	case auto:
		f.link.IPv6 = model.IPv6Auto
	case "dhcp":
		f.link.IPv6 = model.IPv6DHCP
		f.sysctl("autoconf", 0)
	case disabled:
		f.sysctl("disable_ipv6", 1)
	case manual, "link-local":
		f.sysctl("accept_ra", 0)
	}
}

func (f *family) sysctl(key string, n int64) {
	f.link.Sysctls = append(f.link.Sysctls, model.Sysctl{Family: f.version, Key: key, Value: strconv.FormatInt(n, 10)})
}

func (f *family) readSysctls() {
	if n := f.number("forwarding", -1, 2, -1); n == 0 || n == 1 {
		f.sysctl("forwarding", n)
	}
	if f.version == model.IPv4 {
		return
	}
	if n := f.number("ip6-privacy", -1, 2, -1); n >= 0 && f.link.Autoconfigures() {
		f.sysctl("use_tempaddr", n)
	}
	const leastMTU = 1280
	if n := f.number("mtu", 0, 1<<16, 0); n > 0 && f.method != disabled {
		f.sysctl("mtu", max(n, leastMTU))
	}
	// A file with the group and without this key is from before the key, when the address came from the MAC.
	o := f.text("addr-gen-mode")
	fromMAC := slices.Contains([]string{"eui64", "0", "default-or-eui64", "2"}, o.Value) || o.Value == "" && f.byKey != nil
	v4 := f.families[model.IPv4].method
	if !fromMAC && f.method == auto && (v4 == disabled || v4 == "link-local") && f.typ != loopback {
		f.warnf(&o, "netup makes the SLAAC address from the MAC, and NetworkManager another from its secret key; write addr-gen-mode=eui64 under [ipv6] for the same in both")
	}
}

var oneSeparator = strings.NewReplacer(",", "/", ";", "/")

// fields splits ADDRESS[/LENGTH][,GATEWAY[,METRIC]], in which "/", "," and ";" are the same. rest has as many fields as asked for.
func (f *family) fields(o model.Option, fallbackBits, count int) (prefix netip.Prefix, rest []string, ok bool) {
	parts := strings.Split(oneSeparator.Replace(strings.TrimRight(o.Value, ",;")), "/")
	addr, err := f.address(parts[0])
	// A gateway may follow the address at once. A netmask there would be taken for one.
	if len(parts) > 1 && strings.ContainsAny(parts[1], ".:") {
		if bits, err := value.Netmask(parts[1], addr.BitLen()); err == nil && bits > 0 {
			f.errorf(&o, "NetworkManager takes the netmask %s for a gateway; write %s/%d", parts[1], addr, bits)
			parts[1] = strconv.Itoa(bits)
		} else {
			parts = slices.Insert(parts, 1, "")
		}
	}
	parts = append(parts[1:], make([]string, max(count+2-len(parts), 0))...)
	bits := fallbackBits
	switch {
	case err != nil:
	case len(parts) > count+1:
		err = fmt.Errorf("%s has too many parts; give each address or route a key of its own", value.Quote(o.Value))
	case parts[0] == "":
		f.warnf(&o, "%s has no prefix length, so it is %s/%d; write that out", addr, addr, bits)
	default:
		if bits, err = value.Int(parts[0], 0, addr.BitLen()); err != nil {
			err = fmt.Errorf("the prefix length %w", err)
		}
	}
	return netip.PrefixFrom(addr, bits), parts[1:], !f.failed(&o, err)
}

// address reads one of this family.
func (f *family) address(text string) (netip.Addr, error) {
	addr, err := value.Addr(text)
	if err == nil && model.FamilyOf(addr) != f.version {
		return netip.Addr{}, fmt.Errorf("%s is no %s address; move it to the other group", addr, f.version)
	}
	return addr, err
}

// readAddresses also returns the gateway: that of the key "gateway", or else the first beside an address.
func (f *family) readAddresses() (addresses []model.Address, gateway model.Option) {
	seen := map[netip.Prefix]bool{}
	for _, e := range f.numbered("address", "addresses") {
		o := f.bare(e.Option)
		prefix, rest, ok := f.fields(o, [2]int{24, 64}[f.version], 1)
		if !ok {
			continue
		}
		if ip := prefix.Addr(); ip.IsUnspecified() || ip.IsMulticast() || prefix.Bits() == 0 {
			f.errorf(&o, "%s cannot be the address of a link", prefix)
			continue
		}
		if via := f.nextHop(f.with(o, rest[0])); via.IsValid() && gateway.Value == "" {
			gateway = f.with(o, rest[0])
		}
		// The kernel holds an IPv6 address only once, whatever its length.
		key := prefix
		if f.version == model.IPv6 {
			key = netip.PrefixFrom(prefix.Addr(), 0)
		}
		if !seen[key] {
			seen[key] = true
			addresses = append(addresses, model.Address{Prefix: prefix, Broadcast: model.DefaultBroadcast(prefix), Pos: o.Pos})
		}
	}
	if o := f.text("gateway"); o.Value != "" {
		gateway = o
	}
	return addresses, gateway
}

// nextHop returns the zero Addr for none, and for a bad one after an error.
func (f *family) nextHop(o model.Option) netip.Addr {
	if o.Value == "" {
		return netip.Addr{}
	}
	via, err := f.address(o.Value)
	if via.IsMulticast() {
		err = fmt.Errorf("%s is a multicast group, and cannot be a gateway", via)
	}
	if f.failed(&o, err) || via.IsUnspecified() {
		return netip.Addr{}
	}
	return via
}

func (f *family) addAddresses(addresses []model.Address) {
	if f.version == model.IPv6 {
		slices.Reverse(addresses) // The kernel sends from the newest, and the file's first is meant.
	}
	for _, a := range addresses {
		ip := a.Prefix.Addr()
		if f.typ == loopback && (ip == netip.IPv6Loopback() || ip.String() == "127.0.0.1") {
			continue
		}
		// The kernel would put the route to the subnet into the main table.
		if subnet := (model.Route{To: a.Prefix.Masked(), Table: f.table}); f.table != model.TableMain {
			if a.NoSubnet = true; ip.Is4() {
				subnet.Source = ip
			}
			if !ip.Is4() || !a.Prefix.IsSingleIP() {
				f.link.Routes = append(f.link.Routes, subnet)
			}
		}
		f.link.Addresses = append(f.link.Addresses, a)
	}
}

// settleWait says which family "online" waits for, where the link asks for both.
func (p *profile) settleWait() {
	l, v4, v6 := p.link, &p.families[model.IPv4], &p.families[model.IPv6]
	patience4, patience6 := v4.number("required-timeout", -1, math.MaxInt32, 0), v6.number("required-timeout", -1, math.MaxInt32, 0)
	if !l.Asks(model.IPv4) || !l.Asks(model.IPv6) {
		return
	}
	l.FamilyGrace = time.Duration(max(patience4, patience6, 0)) * time.Millisecond
	awaits4, awaits6 := v4.awaited, v6.awaited
	if !awaits4 && !awaits6 {
		awaits4, awaits6 = v4.method == manual, v6.method == manual
	}
	if awaits6 = awaits6 || patience6 > 0; !awaits4 && !awaits6 {
		l.EitherFamily = true
		return
	}
	l.Unawaited = [2]bool{!awaits4 && patience4 <= 0, !awaits6}
}
