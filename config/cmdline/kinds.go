package cmdline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/netup/netup/bond"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

const maxVLAN = 4094

// declare lists a bond, bridge or VLAN, and the links that it stands on, whose names it returns.
func (p *parser) declare(a *argument, kind, name string, lower []string) (*link, []string, error) {
	if err := newName(name); err != nil {
		return nil, nil, err
	}
	if l := p.links[name]; l != nil && l.Kind != "" && l.Kind != kind {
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
	l.Kind, l.Pos = kind, a.pos()
	return l, names, nil
}

// bond reads bond=NAME[:MEMBERS[:OPTIONS[:MTU]]].
func (p *parser) bond(a *argument) error {
	f := split(a.value)
	// One option holds a MAC, whose colons do not end the field.
	if i := strings.LastIndex(f.at(2), "system="); i >= 0 && len(f[2][i:]) == len("system=00") && len(f) >= 2+macFields {
		f = slices.Concat(f[:2], fields{f[2 : 2+macFields].String()}, f[2+macFields:])
	}
	if err := f.endAt(4, "bond=NAME:MEMBERS:OPTIONS:MTU, with commas between members and between options"); err != nil {
		return err
	}
	l, members, err := p.declare(a, "bond", cmp.Or(f[0], "bond0"), commaList(cmp.Or(f.at(1), "eth0,eth1")))
	if err != nil {
		return err
	}
	l.Members = append(l.Members, members...)
	l.Options = append(l.Options, p.bondOptions(a, f.at(2))...)
	mtu, err := parseMTU(f.at(3))
	p.fail(a, err)
	l.MTU = cmp.Or(mtu, l.MTU)
	return nil
}

// bondOptions gives the kernel's options the names that they have in interfaces(5). The bond kind checks the values.
func (p *parser) bondOptions(a *argument, text string) (options model.Options) {
	const targets = "bond-arp-ip-target"
	known := bondOptionNames()
	for _, item := range commaList(text) {
		key, val, _ := strings.Cut(item, "=")
		name := "bond-" + strings.ReplaceAll(key, "_", "-")
		// The kernel's own syntax has commas between ARP targets.
		if addressLike(item) && len(options) > 0 && options[len(options)-1].Name == targets {
			name, val = targets, item
		}
		if name == targets {
			val = strings.NewReplacer(";", " ", "+", "").Replace(val)
		}
		switch {
		case val == "":
			p.fail(a, fmt.Errorf("bond option: %s has no value; write KEY=VALUE, as in mode=802.3ad", value.Quote(item)))
		case !slices.Contains(known, strings.ReplaceAll(name[len("bond-"):], "-", "_")):
			p.warn(a, "unknown bond option %s is not applied%s", value.Quote(key), value.Hint(key, known...))
		default:
			options = append(options, model.Option{Name: name, Value: val, Pos: a.pos()})
		}
	}
	return options
}

// bondOptionNames returns the bond's own options as the kernel spells them.
func bondOptionNames() (names []string) {
	grammar := bond.Kind.Grammar()
	for _, option := range grammar.Options {
		name, ok := strings.CutPrefix(option, "bond-")
		if ok && option != grammar.MasterOption && !slices.Contains(grammar.MemberLists, option) {
			names = append(names, strings.ReplaceAll(name, "-", "_"))
		}
	}
	return names
}

// bridge reads bridge=NAME:PORTS.
func (p *parser) bridge(a *argument) error {
	f := split(a.value)
	if err := f.endAt(2, "bridge=NAME:PORTS, with commas between ports"); err != nil {
		return err
	}
	l, ports, err := p.declare(a, "bridge", cmp.Or(f[0], "br0"), commaList(cmp.Or(f.at(1), "eth0")))
	if err == nil {
		l.Members = append(l.Members, ports...)
	}
	return err
}

// vlan reads vlan=NAME:PARENT.
func (p *parser) vlan(a *argument) error {
	f := split(a.value).withMAC(1)
	name := f[0]
	if f.at(1) == "" {
		return fmt.Errorf("%s has no parent; write vlan=NAME:PARENT, as in vlan=eth0.5:eth0", value.Quote(name))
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
		l.Parent, l.Options = lower[0], model.Options{{Name: "vlan-id", Value: strconv.Itoa(id), Pos: a.pos()}}
	}
	return err
}
