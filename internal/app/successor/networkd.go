package successor

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	networkDir = "/run/systemd/network/"
	// networkPrefix sorts just before the files that systemd-network-generator makes of the kernel arguments.
	networkPrefix = "69-netup-"
	// amendment sorts after the admin's drop-ins.
	amendment = ".d/zz-netup.conf"
)

// networkFile is a .network file of the real root.
type networkFile struct {
	path    string
	dropIns []string
	// dhcp says, by family, whether its DHCP= asks for a lease.
	dhcp [2]bool
}

// readNetworkFiles leaves out the distribution's late files, which are only defaults.
func readNetworkFiles(root fs.FS) (files []networkFile) {
	for _, name := range layered(root, "*.network") {
		text, _ := fs.ReadFile(root, name[1:]) // A masked one is empty.
		if len(text) == 0 || !strings.HasPrefix(name, "/etc/") && path.Base(name) > networkPrefix {
			continue
		}
		f := networkFile{path: name, dropIns: layered(root, path.Base(name)+".d/*.conf")}
		for _, dropIn := range f.dropIns {
			more, _ := fs.ReadFile(root, dropIn[1:])
			text = slices.Concat(text, []byte("\n"), more)
		}
		value := strings.ToLower(lastValue(text, "DHCP"))
		both := slices.Contains([]string{"yes", "y", "true", "t", "on", "1", "both"}, value)
		f.dhcp = [2]bool{both || strings.HasSuffix(value, "v4"), both || strings.HasSuffix(value, "v6")}
		files = append(files, f)
	}
	return files
}

func readNetdevFiles(root fs.FS) map[string][]string {
	files := map[string][]string{}
	for _, name := range layered(root, "*.netdev") {
		text, _ := fs.ReadFile(root, name[1:])
		link := lastValue(text, "Name")
		files[link] = append(files[link], path.Base(name))
	}
	return files
}

func lastValue(text []byte, key string) (last string) {
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == key {
			last = strings.TrimSpace(value)
		}
	}
	return last
}

// layered returns the paths that networkd reads for a pattern, in its order. A file hides those of its name in lower folders.
func layered(root fs.FS, pattern string) (paths []string) {
	byName := map[string]string{}
	for _, dir := range []string{"usr/lib", "usr/local/lib", "etc"} {
		matches, _ := fs.Glob(root, dir+"/systemd/network/"+pattern)
		for _, match := range matches {
			byName[path.Base(match)] = "/" + match
		}
	}
	for _, name := range list.Keys(byName) {
		paths = append(paths, byName[name])
	}
	return paths
}

// toNetworkd writes the file for a link that none of the system's own matches.
func (h *handover) toNetworkd(l Link) {
	var f ini
	f.section("Match")
	f.set("Name", l.Name)
	f.section("Link")
	f.set("RequiredForOnline", l.leased() || len(l.Static) > 0)
	f.section("Network")
	f.setIf(!l.addressed(), "LinkLocalAddressing", "no")
	f.section("DHCPv4")
	f.set("UseDomains", true)
	if l.Metric != nil {
		f.set("RouteMetric", *l.Metric)
	}
	f.setIf(plain(l.Config.DHCP().Hostname), "Hostname", l.Config.DHCP().Hostname)
	use := l.Config.Leases[model.IPv4]
	f.setIf(use.IgnoreGateway || use.IgnoreRoutes, "UseGateway", !use.IgnoreGateway)
	f.setIf(use.IgnoreRoutes, "UseRoutes", false)
	f.setIf(use.Table != model.TableMain, "RouteTable", use.Table)
	f.setIf(l.ignoresDNS(model.IPv4), "UseDNS", false)
	for _, section := range []string{"DHCPv6", "IPv6AcceptRA"} {
		f.section(section)
		f.set("UseDomains", true)
		f.setIf(l.ignoresDNS(model.IPv6), "UseDNS", false)
	}
	keepLink(&f, l)
	keepAddresses(&f, l, [2]bool{})
	h.files = append(h.files, f.file(networkDir+networkPrefix+l.Name+".network"))

	if id := l.clientID(); l.Config.DHCP4 && len(id) > 0 && !bytes.Equal(id, l.macID()) && duidOf(id) == nil {
		h.note(l, "systemd-networkd cannot send its client id, and may get another address; use the default id")
	}
}

// spareFromNetworkd keeps the generator's files off a link that another manager gets.
func (h *handover) spareFromNetworkd(l Link) {
	var f ini
	f.section("Match")
	f.set("Name", l.Name)
	f.section("Link")
	f.set("Unmanaged", true)
	h.files = append(h.files, f.file(networkDir+networkPrefix+l.Name+".network"))
}

// amendNetworkFiles keeps the system's own files in force for a link, and adds what the hand-over needs.
//
// Only networkd knows which file matches, and that file may serve other links, which must not change. So each
// gets a twin, a symlink that sorts before both it and netup's file, with a drop-in that narrows it to this link.
func (h *handover) amendNetworkFiles(l Link) {
	for _, own := range h.networkFiles {
		name := path.Base(own.path)
		twin := networkDir + min(strings.TrimSuffix(name, "network")+"netup-"+l.Name+".network", networkPrefix+l.Name+"-"+name)
		h.files = append(h.files, file{path: twin, target: own.path})
		for _, dropIn := range own.dropIns {
			h.files = append(h.files, file{path: twin + ".d/" + path.Base(dropIn), target: dropIn})
		}
		var f ini
		f.section("Match")
		f.set("Property", fmt.Sprint("IFINDEX=", l.Index))
		// Where no disk is at stake, a file that has other plans for the link has its way.
		if l.Vital || l.Lease4 != nil && own.dhcp[model.IPv4] || l.Lease4 == nil && l.Lease6 != nil {
			keepLink(&f, l)
			keepAddresses(&f, l, own.dhcp)
		}
		h.files = append(h.files, f.file(twin+amendment))
	}
	// netplan writes its file later in the boot.
	if l.Vital {
		var f ini
		keepLink(&f, l)
		keepAddresses(&f, l, [2]bool{})
		h.files = append(h.files, f.file(networkDir+"10-netplan-"+l.Name+".network"+amendment))
	}
}

// amendNetdevFiles pins the MAC of a bond or bridge, on which its leases hang. Since release 257, networkd
// gives one that it finds a MAC of its own making. The generator and netplan write their files later.
func (h *handover) amendNetdevFiles(l Link) {
	if !l.Config.TakesMembers() {
		return
	}
	var f ini
	f.section("NetDev")
	f.set("MACAddress", l.MAC)
	for _, name := range append([]string{"70-" + l.Name + ".netdev", "10-netplan-" + l.Name + ".netdev"}, h.netdevFiles[l.Name]...) {
		h.files = append(h.files, f.file(networkDir+name+amendment))
	}
}

// keepLink keeps networkd from clearing the link as it starts, and a vital one at any time.
func keepLink(f *ini, l Link) {
	f.section("Network")
	f.setIf(l.Master != "", "KeepMaster", true)
	if l.Vital {
		f.set("KeepConfiguration", true)
		f.set("IgnoreCarrierLoss", true)
	} else {
		f.set("KeepConfiguration", "static")
	}
}

// keepAddresses asks for the link's addresses, beside the leases that a file asks for already.
func keepAddresses(f *ini, l Link, dhcp [2]bool) {
	f.section("Network")
	switch v4, v6 := dhcp[model.IPv4] || l.Config.DHCP4, dhcp[model.IPv6] || l.Lease6 != nil; {
	case v4 && v6:
		f.set("DHCP", true)
	case v4:
		f.set("DHCP", "ipv4")
	case v6:
		f.set("DHCP", "ipv6")
	}
	f.setIf(l.Config.Autoconfigures(), "IPv6AcceptRA", true)
	f.set("DNS", join(l.DNS.Servers, " "))
	f.set("Domains", join(l.DNS.Search, " "))
	for _, p := range l.Static {
		f.set("Address", p)
	}
	for _, r := range l.Routes {
		f.section("Route")
		f.set("Destination", r.To)
		f.setIf(r.Via.IsValid(), "Gateway", r.Via)
		f.setIf(r.OnLink, "GatewayOnLink", true)
		f.setIf(r.Table != model.TableMain, "Table", r.Table)
		if r.Metric != nil {
			f.set("Metric", *r.Metric)
		}
	}
	if l.Config.DHCP4 {
		keepIdentity(f, l)
	}
	if l.Lease6 != nil {
		f.section("DHCPv6")
		setDUID(f, l.Lease6.IAID, l.Lease6.ClientID)
		f.setIf(l.Config.IPv6 != model.IPv6Auto, "WithoutRA", "solicit")
		f.setIf(l.Vital, "SendRelease", false)
	}
}

func keepIdentity(f *ini, l Link) {
	f.section("DHCPv4")
	if id := l.clientID(); duidOf(id) != nil {
		f.set("ClientIdentifier", "duid")
		setDUID(f, binary.BigEndian.Uint32(id[1:]), duidOf(id))
	} else {
		f.set("ClientIdentifier", "mac")
	}
	if l.Lease4 != nil {
		f.set("RequestAddress", l.Lease4.Address().Addr())
	}
	// The value is taken as it stands, but a backslash at its end would join the next line.
	class := l.Config.DHCP().VendorClass
	f.setIf(strconv.CanBackquote(class) && !strings.HasSuffix(class, `\`), "VendorClassIdentifier", class)
	f.setIf(l.Vital, "SendRelease", false)
}

// duidTypeSize is the length of the number that a DUID begins with.
const duidTypeSize = 2

// duidOf returns the DUID in a client id of the form of RFC 4361, or nil.
func duidOf(clientID []byte) []byte {
	const nodeSpecific, start = 255, 1 + 4
	if len(clientID) > start+duidTypeSize && clientID[0] == nodeSpecific {
		return clientID[start:]
	}
	return nil
}

func setDUID(f *ini, iaid uint32, duid []byte) {
	if len(duid) <= duidTypeSize {
		return
	}
	number := binary.BigEndian.Uint16(duid)
	// Releases before 255 take only the names.
	if names := []string{1: "link-layer-time", "vendor", "link-layer", "uuid"}; number > 0 && int(number) < len(names) {
		f.set("DUIDType", names[number])
	} else {
		f.set("DUIDType", number)
	}
	f.set("DUIDRawData", colonHex(duid[duidTypeSize:]))
	f.set("IAID", iaid)
}
