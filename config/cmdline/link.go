package cmdline

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// bootIF is a key, and also stands for that key's NIC wherever a link is named.
const bootIF = "BOOTIF"

// link is a model.Link under construction.
type link struct {
	model.Link
	methods method
	// rank counts from 1 the links that an ip= has configured. It is 0 for the others.
	rank int
	// lower is set for a member, a port or a parent.
	lower bool
}

// link returns the link of that name, and lists it if it is new.
func (p *parser) link(name string, a *argument) *link {
	if l := p.links[name]; l != nil {
		return l
	}
	l := &link{Link: model.Link{Name: name, Pos: a.pos(), Start: model.Auto}}
	switch {
	case name == model.EveryNICName:
		l.Select = model.EveryNIC
	case strings.Contains(name, ":"):
		l.Select, l.Match = model.ByMAC, model.Match{MAC: name}
	}
	p.links[name], p.order = l, append(p.order, l)
	return l
}

// linkName returns the name under which a field's link is listed.
func (p *parser) linkName(what, field string) (string, error) {
	if mac, isMAC := parseMAC(field); isMAC {
		return p.nameOf(mac), nil
	}
	if field == bootIF {
		if p.bootIF == "" {
			return "", fmt.Errorf("%s: BOOTIF stands for the NIC of the BOOTIF=MAC argument, and there is none", what)
		}
		return p.bootIF, nil
	}
	if err := value.LinkName(field); err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return field, nil
}

// nameIfAny is linkName for a message, which needs no error of its own.
func (p *parser) nameIfAny(field string) string {
	name, _ := p.linkName("", field)
	return name
}

func (p *parser) nameOf(mac model.MAC) string {
	if name, ok := p.renamed[mac.String()]; ok {
		return name
	}
	return mac.String()
}

// newName checks a name that netup is to give to a link.
func newName(name string) error {
	if name == model.EveryNICName || name == model.Loopback || name == bootIF {
		return fmt.Errorf("name: %s is reserved; choose another", value.Quote(name))
	}
	if err := value.LinkName(name); err != nil {
		return fmt.Errorf("name: %w", err)
	}
	return nil
}

// rename reads ifname=NAME:MAC.
func (p *parser) rename(a *argument) error {
	name, address, _ := strings.Cut(a.value, ":")
	if a.link = name; address == "" {
		return errors.New("the MAC is missing; write ifname=NAME:MAC")
	}
	if err := newName(name); err != nil {
		return err
	}
	mac, err := model.ParseMAC(unbracket(address))
	if err != nil {
		return err
	}
	if earlier, ok := p.renamed[mac.String()]; ok {
		if earlier != name {
			return fmt.Errorf("%s is already named %s; keep one of the two arguments", mac, value.Quote(earlier))
		}
		return nil
	}
	p.renamed[mac.String()] = name
	p.config.Renames = append(p.config.Renames, model.Rename{From: model.Match{MAC: mac.String()}, To: name, Pos: a.pos()})
	return nil
}

// readBootIF reads BOOTIF=[TYPE-]MAC. The hardware type says nothing that the address does not.
func (p *parser) readBootIF(a *argument) error {
	if !p.args.boolean("rd.bootif", true) {
		return nil
	}
	text := strings.ReplaceAll(a.value, "-", ":")
	if strings.Count(text, ":") == macFields {
		_, text, _ = strings.Cut(text, ":")
	}
	mac, ok := parseMAC(text)
	if !ok {
		return fmt.Errorf("%s is not a MAC address; write BOOTIF=01-02-00-5e-00-53-01", value.Quote(a.value))
	}
	p.bootIF = p.nameOf(mac)
	p.config.BootDevice = p.bootIF
	return nil
}

// unaddressedTops returns the bonds, bridges and VLANs with nothing on top and no ip=.
func (p *parser) unaddressedTops() (tops []*link) {
	for _, l := range p.order {
		if l.Kind != "" && !l.lower && l.rank == 0 {
			tops = append(tops, l)
		}
	}
	return tops
}

// completeLinks gives a method to the links that are asked for without an ip=.
func (p *parser) completeLinks() {
	for _, l := range p.unaddressedTops() {
		l.methods = methodOn
	}
	p.only(p.readBootDev, "bootdev")
	if len(p.order) == 0 && p.config.Awaited == "" {
		for _, a := range p.roots() {
			if a.value == "dhcp6" {
				p.link(model.EveryNICName, a).methods = methodDHCP6
			}
		}
	}
}

func (p *parser) readBootDev(a *argument) error {
	name, err := p.linkName("boot device", a.value)
	if err != nil {
		return err
	}
	p.config.BootDevice = name
	// A static address for every NIC goes on one alone, so the boot device must stay a candidate.
	if every := p.links[model.EveryNICName]; every == nil || len(every.Addresses) == 0 {
		p.covered(name, a)
	}
	return nil
}

// covered returns a link that an argument other than ip= names. Naming it takes it away from the
// link for every NIC, so a new one gets the settings that it would have had there, or else "on".
func (p *parser) covered(name string, a *argument) *link {
	if l := p.links[name]; l != nil {
		return l
	}
	every, l := p.links[model.EveryNICName], p.link(name, a)
	l.methods = methodOn
	if every != nil && every != l && len(every.Addresses) == 0 {
		l.methods, l.MTU, l.DHCPOptions = every.methods, every.MTU, every.DHCPOptions
	}
	return l
}

func (l *link) finish() *model.Link {
	m := l.methods
	l.DHCP4, l.IPv6 = m.has(methodDHCP|methodOn4), m.ipv6()
	l.EitherFamily = m.has(methodOn) && (!m.has(methodDHCP) || !m.has(ipv6Asked))
	l.FirstLeaseOnly = m.has(methodSingle) && l.Select == model.EveryNIC
	l.Members, l.Gateways = list.Unique(l.Members), list.Unique(l.Gateways)
	l.Routes = list.Unique(l.Routes)
	l.Addresses = list.UniqueBy(l.Addresses, func(a model.Address) netip.Prefix { return a.Prefix })
	// Left alone, the kernel would give such a link an address from any router's advertisement.
	bare := m.has(methodOff|methodStatic) && !m.has(automatic) && len(l.Addresses) == 0
	if bare && l.Select != model.EveryNIC || l.IPv6 == model.IPv6LinkLocal {
		l.Sysctls = append(l.Sysctls, model.Sysctl{Family: model.IPv6, Key: "accept_ra", Value: "0"})
	}
	return &l.Link
}
