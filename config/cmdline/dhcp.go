package cmdline

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// maxOption is the most bytes in one DHCP option.
const maxOption = 255

func (p *parser) readDHCPOptions() {
	p.each("rd.net.dhcp.client-id", p.clientID)
	p.only(p.vendorClass, "rd.net.dhcp.vendor-class", "dhcpclass")
	for _, l := range p.order {
		l.EditDHCP().Hostname = cmp.Or(l.DHCP().Hostname, p.config.Hostname)
	}
}

func (p *parser) vendorClass(a *argument) error {
	if len(a.value) > maxOption {
		return fmt.Errorf("a vendor class has at most %d bytes", maxOption)
	}
	// The link that the caller would add for a boot with none would not send it.
	if len(p.order) == 0 && p.config.Awaited == "" && p.config.Boot.NeedNet {
		p.covered(model.EveryNICName, a)
	}
	for _, l := range p.order {
		l.EditDHCP().VendorClass = a.value
	}
	return nil
}

// clientID reads IFACE:ID, where ID is hex bytes with dashes, or @ and text.
func (p *parser) clientID(a *argument) error {
	f := split(a.value).withMAC(0)
	name, err := p.linkName("interface", f[0])
	if a.link = name; err != nil {
		return err
	}
	text := f.from(1).String()
	id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if plain, ok := strings.CutPrefix(text, "@"); ok {
		id, err = append([]byte{0}, plain...), nil // type 0 is "not a hardware address"
	}
	if err != nil || len(id) < 2 || len(id) > maxOption {
		return fmt.Errorf("client id: %s is not 2 to %d bytes; write IFACE:01-02-00-5e-00-53-01 or IFACE:@text", value.Quote(text), maxOption)
	}
	p.covered(name, a).EditDHCP().ClientID = id
	return nil
}
