package cmdline

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const (
	ibftDir = "/sys/firmware/ibft"
	// IBFTDriver is the kernel module that shows the table. No device causes it to be loaded.
	IBFTDriver = "iscsi_ibft"
	// ibftAbsent is the only key of an IBFT whose driver has looked for a table and found none.
	ibftAbsent = "absent"
	// ibftBootSelected is the flag of the NIC that the firmware booted from, and ibftFromDHCP the origin of a leased address.
	ibftBootSelected = 2
	ibftFromDHCP     = "3"
	// vlanIDMask leaves out the priority bits that some firmware stores with the id.
	vlanIDMask = 0xfff
)

// IBFT holds the NICs and the targets' addresses of the iSCSI boot firmware table, under keys such
// as "ethernet0/ip-addr". It is empty while a table may yet appear. The values are valid UTF-8.
type IBFT map[string]string

// ReadIBFT reads the system's table.
func ReadIBFT() IBFT { return readIBFT(ibftDir, "/sys/module/"+IBFTDriver) }

func readIBFT(dir, driver string) IBFT {
	// The state comes first: once the driver is live, it has shown all that it will.
	state, _ := os.ReadFile(filepath.Join(driver, "initstate"))
	table := IBFT{}
	table.read(dir, "ethernet*", "mac flags origin dhcp ip-addr prefix-len subnet-mask gateway primary-dns secondary-dns vlan hostname")
	if len(table) == 0 && trim(string(state)) == "live" {
		return IBFT{ibftAbsent: "yes"}
	}
	table.read(dir, "target*", "ip-addr")
	return table
}

func (t IBFT) read(dir, pattern, files string) {
	entries, _ := filepath.Glob(filepath.Join(dir, pattern)) // the pattern is well formed
	for _, entry := range entries {
		for _, file := range strings.Fields(files) {
			// The kernel shows only the fields that the firmware filled in.
			if data, err := os.ReadFile(filepath.Join(entry, file)); err == nil {
				t[filepath.Base(entry)+"/"+file] = strings.ToValidUTF8(trim(string(data)), "?")
			}
		}
	}
}

func (t IBFT) nics() (names []string) {
	for _, key := range list.Keys(t) {
		if nic, ok := strings.CutSuffix(key, "/mac"); ok {
			names = append(names, nic)
		}
	}
	return names
}

func (t IBFT) portals() (hosts []string) {
	for _, key := range list.Keys(t) {
		if strings.HasPrefix(key, "target") {
			hosts = append(hosts, t[key])
		}
	}
	return hosts
}

// expandIBFT replaces each ip= that asks for the table with one for each of the table's NICs.
func (p *parser) expandIBFT(list []*ip) (expanded []*ip) {
	for _, in := range list {
		if !in.methods.has(methodIBFT) {
			expanded = append(expanded, in)
			continue
		}
		nics := p.ibftNICs(in.link)
		switch {
		case len(nics) > 0:
			p.fromIBFT = true
		case p.ibft()[ibftAbsent] == "":
			p.config.Awaited = "the iSCSI boot firmware table (" + ibftDir + ")"
		default:
			p.warn(in.arg, "the firmware has no iSCSI boot table with a NIC, so netup does without; check the firmware's iSCSI settings")
			if in.link != "" && in.methods == methodIBFT && !in.address.IsValid() {
				in.methods = methodOn
			}
		}
		for _, nic := range nics {
			entry, err := p.ibftEntry(in, nic)
			if err != nil {
				p.fail(in.arg, fmt.Errorf("%s/%s: %w", ibftDir, nic, err))
				continue
			}
			entry.mtu = in.mtu
			expanded = append(expanded, entry)
		}
		// What else the argument says holds too.
		if in.methods &^= methodIBFT; in.methods != 0 || in.link != "" {
			expanded = append(expanded, in)
		}
	}
	return expanded
}

// ibftNICs returns all the table's NICs, or for a named link the one with its MAC, else the first.
func (p *parser) ibftNICs(link string) []string {
	table := p.ibft()
	nics := table.nics()
	if link == "" || len(nics) == 0 {
		return nics
	}
	i := max(0, slices.IndexFunc(nics, func(nic string) bool {
		mac, ok := parseMAC(table[nic+"/mac"])
		return ok && p.nameOf(mac) == link
	}))
	return nics[i : i+1]
}

func (p *parser) ibftEntry(request *ip, nic string) (*ip, error) {
	field := func(name string) string { return p.ibft()[nic+"/"+name] }
	mac, err := model.ParseMAC(field("mac"))
	if err != nil {
		return nil, err
	}
	f := ibftFields(field)
	f.iface = cmp.Or(request.link, mac.String())
	in, err := p.checkIP(request.arg, f)
	if err != nil {
		return nil, err
	}
	in.dns = p.hosts(request.arg, "iBFT name server", field("primary-dns"), field("secondary-dns"))

	tag, err := value.Int(cmp.Or(field("vlan"), "0"), 0, 0xffff)
	if err != nil {
		return nil, fmt.Errorf("VLAN id: %w", err)
	}
	if id := tag & vlanIDMask; id != 0 {
		name := fmt.Sprintf("ibft%s.%d", strings.TrimPrefix(nic, "ethernet"), id)
		if err := p.declareVLAN(request.arg, name, in.link, id); err != nil {
			return nil, err
		}
		in.link = name
	}
	if flags, _ := strconv.Atoi(field("flags")); flags&ibftBootSelected != 0 && p.config.BootDevice == "" {
		p.config.BootDevice = in.link
	}
	return in, nil
}

// ibftFields asks for a lease where the firmware had one, since only a lease is renewed.
func ibftFields(field func(string) string) ipFields {
	f := ipFields{host: field("hostname"), method: "dhcp"}
	address, _ := parseHost("", field("ip-addr"))
	server, _ := parseHost("", field("dhcp"))
	switch leased := field("origin") == ibftFromDHCP || server.IsValid(); {
	case leased && address.Is6():
		f.method = "dhcp6"
	case !leased && field("ip-addr") != "" && field("ip-addr") != "0.0.0.0":
		f.method, f.address, f.gateway = "static", field("ip-addr"), field("gateway")
		if f.mask = strings.TrimLeft(field("prefix-len"), "0"); f.mask == "" && address.Is4() {
			f.mask = field("subnet-mask")
		}
	}
	return f
}
