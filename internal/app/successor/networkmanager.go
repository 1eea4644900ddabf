package successor

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const nmDir = "/run/NetworkManager/"

// toNetworkManager leaves what a NetworkManager in the initramfs would: a profile, and the note that it
// is active. The next one then goes on with that profile, and does not reset the link first.
//
// nm-initrd-generator cannot make the profile. It knows neither an interfaces file nor the lease's
// identity, and lets the profile fail, with all its addresses, when the DHCP server is slow.
func (h *handover) toNetworkManager(l Link) {
	if !slices.Contains([]string{"", "bond", "bridge", "vlan"}, l.Config.Kind) {
		h.note(l, "a "+l.Config.Kind+" is not handed to NetworkManager")
		return
	}
	id := newUUID()
	profile := nmProfile(l, id).file(nmDir + "system-connections/netup-" + l.Name + ".nmconnection")
	profile.private = true // NetworkManager ignores any other.

	var state, conf ini
	state.section("device")
	state.set("managed", true)
	state.set("connection-uuid", id)
	conf.section("device-netup-" + l.Name)
	conf.set("match-device", "interface-name:="+l.Name)
	// Otherwise it compares the link with the profile, and takes a permanent address for another program's.
	conf.set("keep-configuration", false)
	conf.setIf(l.Vital && l.addressed(), "ignore-carrier", true)
	h.files = append(h.files, profile, state.file(fmt.Sprint(nmDir, "devices/", l.Index)), conf.file(nmDir+"conf.d/netup-"+l.Name+".conf"))

	if l.Lease4 != nil {
		var lease ini
		lease.set("ADDRESS", l.Lease4.Address().Addr())
		h.files = append(h.files, lease.file(nmDir+"internal-"+id+"-"+l.Name+".lease"))
	}
}

func newUUID() string {
	var b [16]byte
	for i := range b { // Package crypto/rand could wait for entropy, and would add 200 kB.
		b[i] = byte(rand.Uint32())
	}
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80 // version 4 of RFC 9562
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

func nmProfile(l Link, id string) *ini {
	f := &ini{}
	f.section("connection")
	f.set("id", "netup-"+l.Name)
	f.set("uuid", id)
	f.set("type", cmp.Or(l.Config.Kind, "ethernet"))
	f.set("interface-name", l.Name)
	// Once the link has been let go, a profile of the system's own comes first.
	f.set("autoconnect-priority", -100)
	if l.Master != "" {
		f.set("master", l.Master)
		f.set("slave-type", l.MasterKind)
	}
	f.section("ethernet")
	f.setIf(l.Config.MTU != 0, "mtu", l.Config.MTU)
	f.setIf(l.Master == "" && (!l.Config.MAC.IsZero() || l.Config.TakesMembers()), "cloned-mac-address", l.MAC)
	nmKind(f, l)
	if l.Master == "" {
		nmIPv4(f, l)
		nmIPv6(f, l)
	}
	return f
}

// nmKind describes the link itself, for when NetworkManager has to make it again.
func nmKind(f *ini, l Link) {
	switch l.Config.Kind {
	case "vlan":
		id, _ := l.Spec.(kind.Tagged).Tag()
		f.section("vlan")
		f.set("id", id)
		f.set("parent", join(l.Lower, ""))
	case "bridge":
		f.section("bridge")
		f.set("stp", slices.Contains(l.Spec.Summary(), kind.Fact{Name: "stp", Value: kind.Flag(true)}))
	case "bond":
		f.section("bond")
		f.set("mode", l.Spec.Summary()[0].Value)
		// One option that it does not know, or that does not suit the mode, would void the whole profile.
		safe := []string{"miimon", "xmit_hash_policy", "min_links"}
		if slices.Contains(l.Spec.Summary(), kind.Fact{Name: "mode", Value: kind.Text("802.3ad")}) {
			safe = append(safe, "lacp_rate")
		}
		for _, s := range l.Config.Settings {
			f.setIf(s.Kind == "bond" && slices.Contains(safe, s.Key), s.Key, s.Value)
		}
	}
}

func nmIPv4(f *ini, l Link) {
	f.section("ipv4")
	switch {
	case l.Config.DHCP4:
		f.set("method", "auto")
		f.set("may-fail", l.Lease4 == nil)
		f.set("dhcp-client-id", cmp.Or(colonHex(l.clientID()), "none"))
		f.set("dhcp-vendor-class-identifier", keyfileText(l.Config.DHCP().VendorClass))
		f.setIf(plain(l.Config.DHCP().Hostname), "dhcp-hostname", l.Config.DHCP().Hostname)
	case len(only(model.IPv4, l.Static, netip.Prefix.Addr)) > 0:
		f.set("method", "manual")
	default:
		f.set("method", "disabled")
		return
	}
	if l.Metric != nil {
		f.set("route-metric", *l.Metric)
	}
	f.set("dad-timeout", 0) // The address is in use already.
	nmAddressing(f, l, model.IPv4)
}

func nmIPv6(f *ini, l Link) {
	f.section("ipv6")
	static := len(only(model.IPv6, l.Static, netip.Prefix.Addr)) > 0
	switch {
	case static && !l.Config.Autoconfigures():
		f.set("method", "manual")
	case l.Config.Autoconfigures() || l.Config.DHCP4 || slices.ContainsFunc(l.DNS.Servers, netip.Addr.Is6):
		f.set("method", "auto")
		f.set("ra-timeout", math.MaxInt32)
	default:
		f.set("method", "ignore")
		return
	}
	f.set("addr-gen-mode", "eui64") // as the kernel has made them
	if l.Lease6 != nil {
		f.set("dhcp-duid", colonHex(l.Lease6.ClientID))
		f.set("dhcp-iaid", l.Lease6.IAID)
	}
	nmAddressing(f, l, model.IPv6)
}

// nmAddressing writes the keys that both families have.
func nmAddressing(f *ini, l Link, family model.Family) {
	// It means "never". After a timeout the profile would fail, and take the addresses with it.
	f.set("dhcp-timeout", math.MaxInt32)
	for i, p := range only(family, l.Static, netip.Prefix.Addr) {
		f.set(fmt.Sprint("address", i+1), p)
	}
	for i, r := range only(family, l.Routes, func(r model.Route) netip.Addr { return r.To.Addr() }) {
		key, value := fmt.Sprint("route", i+1), fmt.Sprint(r.To, ",", cmp.Or(r.Via, family.Default().Addr()))
		if r.Metric != nil {
			value += fmt.Sprint(",", *r.Metric)
		}
		f.set(key, value)
		f.set(key+"_options", fmt.Sprintf("onlink=%t,table=%d", r.OnLink, r.Table))
	}
	f.set("dns", join(only(family, l.DNS.Servers, func(a netip.Addr) netip.Addr { return a }), ";"))
	f.set("dns-search", join(l.DNS.Search, ";"))
	use := l.Config.Leases[family]
	f.setIf(l.ignoresDNS(family), "ignore-auto-dns", true)
	f.setIf(use.IgnoreGateway, "never-default", true)
	f.setIf(use.IgnoreGateway && use.IgnoreRoutes, "ignore-auto-routes", true)
	f.setIf(use.Table != model.TableMain, "route-table", use.Table)
}

func keyfileText(text string) string {
	return strings.NewReplacer(`\`, `\\`, " ", `\s`, "\t", `\t`, "\n", `\n`, "\r", `\r`).Replace(text)
}
