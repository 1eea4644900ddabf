package keyfile

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// filtering returns whether a bridge filters VLANs, and the VLAN that it and each port start with, or "0".
// The bridge's own profile reports the faults in these keys.
func (p *profile) filtering() (on bool, pvid string) {
	g := p.group(bridge)
	on, _ = value.Bool(strings.TrimSpace(g.raw("vlan-filtering").Value))
	id, err := value.Int(strings.TrimSpace(g.raw("vlan-default-pvid").Value), 0, 4094)
	if err != nil {
		id = 1
	}
	return on, strconv.Itoa(id)
}

func (p *profile) readBridgeVLANs(g *group) {
	g.number("vlan-default-pvid", 0, 4094, 1)
	if on, pvid := p.filtering(); on {
		p.set("vlan_default_pvid", p.with(g.raw("vlan-default-pvid"), pvid))
	}
	p.readVLANTable(g, p, "self_vlans")
}

func (p *profile) readPortVLANs(g *group) { p.readVLANTable(g, p.master, "port_vlans") }

// readVLANTable reads a list such as "10 pvid untagged,20-29", which adds to the bridge's default VLAN.
func (p *profile) readVLANTable(g *group, master *profile, setting string) {
	o := g.text("vlans")
	on, pvid := master.filtering()
	if !on {
		if o.Value != "" {
			p.notApplied(&o, master.name+" has no vlan-filtering=true")
		}
		return
	}
	var table []string
	if pvid != "0" {
		table = append(table, pvid+"/pvid/untagged")
	}
	for item := range strings.FieldsFuncSeq(o.Value, func(c rune) bool { return c == ',' || c == ';' }) {
		table = append(table, strings.Join(strings.Fields(item), "/"))
	}
	p.setFor(bridge, setting, p.with(cmp.Or(o, model.Option{Name: g.name + ".vlans"}), strings.Join(table, " ")))
}
