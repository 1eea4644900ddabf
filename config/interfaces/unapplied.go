package interfaces

import (
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// unapplied are the options of other tools that netup knows, and that a link works without. A name that ends in a dash is a prefix.
var unapplied = []struct{ names, why string }{
	{"mstpctl- bridge-stp-vlan-", "only mstpd has it; run mstpctl in an up command"},
	{"offload- ethernet- hardware-dma-ring- hardware-irq-coalesce- driver-message-level", "the if-up.d script of Debian's ethtool package applies it"},
	{"bond-lacp-bypass-allow es-sys-mac bridge-mcqv4src bridge-igmp-querier-src", "only the kernel of Cumulus Linux has it"},
	{"bridge-port-vids bridge-port-pvids", "write bridge-vids and bridge-pvid in the stanza of each port"},
	{"bridge-always-up", "give the bridge a port with link-type dummy"},
	{"mpls-enable", "set net.mpls.conf.LINK.input in an up command"},
	{"forward-ipv4-mc forward-ipv6-mc", "the kernel lets only a multicast routing daemon set it"},
	{"cake-", "run tc in an up command"},
	{"dhcp-program dhcp-config dhcp-script dhcp-opts udhcpc-opts script leasehours", "netup has a DHCP client of its own; see lease-ignore and leasetime"},
	{"request-prefix", "netup asks for no delegated prefix"},
}

// warnIfUnapplied reports whether the option is among them. One that is turned off asks for nothing, and gets no warning.
func (s *section) warnIfUnapplied(o *model.Option) bool {
	for _, row := range unapplied {
		for name := range strings.FieldsSeq(row.names) {
			family := strings.HasSuffix(name, "-")
			if o.Name != name && (!family || !strings.HasPrefix(o.Name, name)) {
				continue
			}
			if on, err := value.Bool(o.Value); (family || on || err != nil) && !s.readByCommand(o.Name) {
				s.warn(&o.Pos, "netup only passes %s to hooks: %s", value.Quote(o.Name), row.why)
			}
			return true
		}
	}
	return false
}
