package keyfile

import (
	"cmp"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// readBond reads the options of the bonding driver, which the group has under the kernel's names.
func (p *profile) readBond(g *group) {
	given := map[string]string{}
	take := func(name string, o model.Option) {
		if o.Value != "" && (name != "arp_missed_max" || o.Value != "0") {
			given[name] = o.Value
			p.set(name, o)
		}
	}
	take("primary", g.text("primary", "active_slave"))
	for _, key := range p.schemas[bond].Keys {
		if name := key.Names[0]; !key.PerPort && name != "primary" && name != "active_slave" {
			take(name, g.word(key.Names...))
		}
	}
	if o := g.word("balance-slb"); o.Value != "" && o.Value != "0" {
		p.refuse(&o, "source load balancing")
	}
	// NetworkManager passes over these two slips, which would leave the bond in the wrong mode.
	misspelt := func(o model.Option, name string) {
		if key, known := p.schemas[bond].Key(strings.ReplaceAll(name, "-", "_")); known {
			p.errorf(&o, "NetworkManager does not read it in this form; write a line of its own, %s", value.Quote(key.Names[0]+"="+o.Value))
			take(key.Names[0], o)
		} else {
			p.errorf(&o, "%s is no option of a bond; write each option as a line KEY=VALUE", value.Quote(name))
		}
	}
	options := g.text("options")
	for _, item := range value.Words(options.Value) {
		name, val, _ := strings.Cut(item, "=")
		misspelt(p.with(options, val), name)
	}
	for _, e := range g.entries {
		if _, known := p.schemas[bond].Key(strings.ReplaceAll(e.key, "-", "_")); known && !e.taken && strings.Contains(e.key, "-") {
			e.taken = true
			misspelt(e.Option, e.key)
		}
	}
	if given["miimon"] == "" && cmp.Or(given["arp_interval"], "0") == "0" {
		take("miimon", model.Option{Name: "bond.miimon", Value: "100", Pos: p.link.Pos})
	}
}
