package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const maxVLAN = 4094

// declare lists a bond, bridge or VLAN, and the links that it stands on, whose names it returns.
func (p *parser) declare(a *argument, kindName, name string, lower []string) (*link, []string, error) {
	if err := newName(name); err != nil {
		return nil, nil, err
	}
	if l := p.links[name]; l != nil && l.Kind != "" && l.Kind != kindName {
		return nil, nil, fmt.Errorf("%s is already a %s, by %s; choose another name", value.Quote(name), l.Kind, l.Pos)
	}
	var names []string
	for _, field := range lower {
		if field == model.EveryNICName {
			return nil, nil, errors.New(`interface: "*" is not a name; list each link`)
		}
		lowerName, err := p.linkName("interface", field)
		if err != nil {
			return nil, nil, err
		}
		names = append(names, lowerName)
	}
	for _, lowerName := range names {
		p.link(lowerName, a).lower = true
	}
	l := p.link(name, a)
	l.Kind, l.Pos = kindName, a.pos()
	return l, names, nil
}

// bond reads bond=NAME[:MEMBERS[:OPTIONS[:MTU]]].
func (p *parser) bond(a *argument) error {
	f := split(a.value)
	a.link = cmp.Or(f[0], "bond0")
	// One option holds a MAC, whose colons do not end the field.
	if i := strings.LastIndex(f.at(2), "system="); i >= 0 && len(f[2][i:]) == len("system=00") && len(f) >= 2+macFields {
		f = slices.Concat(f[:2], fields{f[2 : 2+macFields].String()}, f[2+macFields:])
	}
	if err := f.endAt(4, "bond=NAME:MEMBERS:OPTIONS:MTU, with commas between members and between options"); err != nil {
		return err
	}
	l, members, err := p.declare(a, "bond", a.link, commaList(cmp.Or(f.at(1), "eth0,eth1")))
	if err != nil {
		return err
	}
	l.Members = append(l.Members, members...)
	l.Settings = append(l.Settings, p.bondSettings(a, f.at(2))...)
	mtu, err := parseMTU(f.at(3))
	p.fail(a, err)
	l.MTU = cmp.Or(mtu, l.MTU)
	return nil
}

// bondSettings reads the options of the bonding driver.
func (p *parser) bondSettings(a *argument, text string) (settings []model.Setting) {
	const targets = "arp_ip_target"
	schema := p.schemas["bond"]
	for _, item := range commaList(text) {
		name, val, _ := strings.Cut(item, "=")
		// The kernel's own syntax has commas between ARP targets.
		if addressLike(item) && len(settings) > 0 && settings[len(settings)-1].Key == targets {
			name, val = targets, item
		}
		key, known := schema.Key(strings.ReplaceAll(name, "-", "_"))
		if known && key.Names[0] == targets {
			val = strings.ReplaceAll(val, "+", "")
		}
		switch {
		case val == "":
			p.fail(a, fmt.Errorf("bond option: %s has no value; write KEY=VALUE, as in mode=802.3ad", value.Quote(item)))
		case !known:
			p.warn(a, "unknown bond option %s is not applied%s", value.Quote(name), value.Hint(name, keyNames(schema)...))
		default:
			settings = append(settings, key.Read(model.Option{Name: name, Value: val, Pos: a.pos()})...)
		}
	}
	return settings
}

func keyNames(schema kind.Schema) (names []string) {
	for _, key := range schema.Keys {
		names = append(names, key.Names...)
	}
	return names
}

// bridge reads bridge=NAME:PORTS.
func (p *parser) bridge(a *argument) error {
	f := split(a.value)
	a.link = cmp.Or(f[0], "br0")
	if err := f.endAt(2, "bridge=NAME:PORTS, with commas between ports"); err != nil {
		return err
	}
	l, ports, err := p.declare(a, "bridge", a.link, commaList(cmp.Or(f.at(1), "eth0")))
	if err == nil {
		l.Members = append(l.Members, ports...)
	}
	return err
}

// vlan reads vlan=NAME:PARENT.
func (p *parser) vlan(a *argument) error {
	f := split(a.value).withMAC(1)
	name := f[0]
	if a.link = name; f.at(1) == "" {
		return fmt.Errorf("%s has no parent; write vlan=NAME:PARENT, as in vlan=eth0.5:eth0", value.Quote(name))
	}
	if value.IsInfiniBand(f[1]) {
		return errors.New("netup does not support InfiniBand partitions, and InfiniBand has no VLANs")
	}
	number := name[len(strings.TrimRight(name, digits)):]
	if number == "" {
		return fmt.Errorf("name: %s does not end in the VLAN id, as eth0.5 and vlan5 do", value.Quote(name))
	}
	id, err := value.Int(number, 0, maxVLAN)
	if err != nil {
		return fmt.Errorf("VLAN id: %w", err)
	}
	if rest := f.from(2); len(rest) > 0 {
		p.warn(a, "%s after the parent is not applied; the id comes from the name", value.Quote(rest.String()))
	}
	return p.declareVLAN(a, name, f[1], id)
}

func (p *parser) declareVLAN(a *argument, name, parent string, id int) error {
	if l := p.links[name]; l != nil && l.Parent != "" {
		if again, _ := p.linkName("", parent); again != l.Parent {
			return fmt.Errorf("%s already stands on %s; keep one of the two arguments", value.Quote(name), value.Quote(l.Parent))
		}
		return nil
	}
	l, lower, err := p.declare(a, "vlan", name, []string{parent})
	if err == nil {
		key, _ := p.schemas[l.Kind].Key("id")
		l.Parent, l.Settings = lower[0], key.Read(model.Option{Name: "id", Value: strconv.Itoa(id), Pos: a.pos()})
	}
	return err
}
