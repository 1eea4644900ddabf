package networkd

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/machineid"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// netdev is a link that a .netdev file asks for. One of a kind that netup does not make is Broken, and has no Kind.
type netdev struct {
	*model.Link
	dialect     *dialect
	needsParent bool
	// listed is set once a .network file has taken it, and dropped when it is not made after all.
	listed, dropped bool
	// defaultPVID is the VLAN that a bridge gives each new port, or zero.
	defaultPVID uint32
}

// declare reads one .netdev file.
func (r *reader) declare(u *unit) {
	v := &view{r, u, &model.Link{Start: model.Auto}}
	if !v.merged("Match").fitsHost() || !r.afford(u, u.words) {
		return
	}
	s := v.merged("NetDev")
	name, kindLine := s.parse("Name", value.LinkName), s.last("Kind")
	if name.Name == "" || kindLine.Name == "" {
		if !s.failed {
			v.errorf(new(cmp.Or(s.pos, u.pos())), "a .netdev file needs Name= and Kind= under [NetDev]")
		}
		v.reportFaults()
		return
	}
	d := v.newNetdev(v.link, name, dialectOf(kindLine.Value))
	if d == nil {
		return
	}
	schema := r.schema(d.dialect.name)
	if schema == nil || d.dialect.linkType == "" {
		v.refuseKind(kindLine)
		return
	}
	d.Kind, d.MTU, d.Description = schema.Name, s.mtu("MTUBytes"), s.last("Description").Value
	s.ownMAC(d)
	own := v.merged(d.dialect.section)
	d.needsParent = d.dialect.stacked && (d.Kind == "vlan" || d.Kind == "macvlan" || !own.flag("Independent", false))
	d.Settings = own.settings(schema, d.dialect.keys)
	v.addDefaults(d, schema)
	switch d.Kind {
	case "bridge":
		d.defaultPVID = 1
		own.parse("DefaultPVID", func(text string) error {
			d.defaultPVID, _ = parseNumber(text, math.MaxUint16) // The kind reports a bad one, and "none" is zero.
			return nil
		})
	case "veth":
		v.declarePeer(d)
	case "wireguard":
		v.defaultCredential(d, schema)
		v.addPeers(d, schema)
	}
	v.finish()
}

func dialectOf(kindName string) *dialect {
	for i := range dialects {
		if dialects[i].name == kindName {
			return &dialects[i]
		}
	}
	return &dialect{name: kindName}
}

// newNetdev returns nil if the name is taken.
func (v *view) newNetdev(l *model.Link, name model.Option, of *dialect) *netdev {
	l.Name, l.Pos = name.Value, name.Pos
	if first := v.netdevs[l.Name]; first != nil {
		v.warnf(&name.Pos, "%s is already made by %s, so this file is not applied; remove one of the two", l.Name, first.Pos)
		return nil
	}
	if l.Name == model.Loopback || isPattern(l.Name) || strings.ContainsAny(l.Name, `#"'`) {
		v.errorf(&name.Pos, "Name: %s cannot be the name of a new link; write a plain one, with no quotes", value.Quote(l.Name))
		return nil
	}
	d := &netdev{Link: l, dialect: of}
	v.made, v.netdevs[l.Name] = append(v.made, d), d
	return d
}

func (v *view) refuseKind(o model.Option) {
	v.link.Broken = true
	known := strings.Fields(otherKinds)
	for i := range dialects {
		known = append(known, dialects[i].name)
	}
	if !hasWord(strings.Join(known, " "), o.Value) {
		(&section{view: v}).fail(&o, fmt.Errorf("%s is not a kind of link%s", value.Quote(o.Value), value.Hint(o.Value, known...)))
	} else if p := v.report(model.Error, &o.Pos, v.link.Name, "Kind: netup does not make %s links; leave %s to another tool", o.Value, v.link.Name); p != nil {
		p.LeftAlone = true
	}
}

// ownMAC gives the link the stated address, or else the one that networkd would: a DHCP server or a provider's filter knows that.
func (s *section) ownMAC(d *netdev) {
	if s.last("MACAddress").Value == "none" {
		return
	}
	if d.MAC = s.mac("MACAddress"); d.MAC.IsZero() && d.dialect.hashedMAC {
		d.MAC = machineid.MAC(s.host.MachineID, d.Name)
	}
}

func (v *view) addDefaults(d *netdev, schema *kind.Schema) {
	for _, pair := range strings.Fields(d.dialect.defaults) {
		name, text, _ := strings.Cut(pair, "=")
		key, missing := schema.Key(name)
		for i := range d.Settings {
			missing = missing && d.Settings[i].Key != name
		}
		// Over IPv6 the checksum has keys of its own.
		if missing && (name != "udp_csum" || !strings.Contains(v.merged("VXLAN").last("Local Remote Group").Value, ":")) {
			d.Settings = append(d.Settings, key.Read(model.Option{Name: name, Value: text, Pos: d.Pos})...)
		}
	}
}

func (v *view) declarePeer(d *netdev) {
	s := v.merged("Peer")
	name := s.parse("Name", value.LinkName)
	if name.Name == "" {
		v.errorf(&d.Pos, "a veth needs the name of its other end; add Name= under [Peer]")
	} else if peer := v.newNetdev(&model.Link{Kind: d.Kind, Peer: d.Name, MTU: d.MTU, Start: model.Auto}, name, d.dialect); peer != nil {
		d.Peer = peer.Name
		s.ownMAC(peer)
	}
	d.Broken = d.Peer == ""
}

func (v *view) addPeers(d *netdev, schema *kind.Schema) {
	for _, s := range v.each("WireGuardPeer") {
		settings := s.settings(schema, peerKeys)
		if s.last("PublicKey").Name == "" {
			v.errorf(&s.pos, "the peer has no PublicKey=, and is left out; write its key here")
		} else {
			d.Settings = append(d.Settings, settings...)
		}
	}
}

// settings hands the keys of a table such as dialect.keys to the kind.
func (s *section) settings(schema *kind.Schema, table string) (all []model.Setting) {
	for _, row := range strings.Fields(table) {
		spelling, rest, _ := strings.Cut(row, "=")
		name, form, _ := strings.Cut(rest, ":")
		key, known := schema.Key(name)
		lines := s.lines(spelling)
		if form != asList && len(lines) > 1 {
			lines = lines[len(lines)-1:]
		}
		for _, o := range lines {
			converted, err := s.convert(o, form)
			switch {
			case !known:
				s.warnf(&o.Pos, "%s is not applied", written(&o))
			case schema.Name == "wireguard" && strings.HasPrefix(o.Value, "@"):
				all = append(all, s.credential(schema, key, o)...)
			case err != nil:
				// The kind knows what the fault costs.
				all = append(all, model.Setting{Kind: key.Kind, Key: key.Names[0], Faults: []error{err}, From: o})
			case converted != "":
				o.Value = converted
				all = append(all, key.Read(o)...)
			}
		}
	}
	return all
}

// convert returns a value as the kinds write it, or "" for one that asks for the default.
func (s *section) convert(o model.Option, form string) (string, error) {
	switch form {
	case asFlag:
		on, err := parseBool(o.Value)
		return yesNo(on), err
	case asName:
		if _, err := strconv.Atoi(o.Value); err == nil {
			return "", errors.New(value.Quote(o.Value) + " is a number, which networkd ignores here; write the name")
		}
	case asNumber:
		if o.Name == "DefaultPVID" && o.Value == "none" {
			return "0", nil
		}
		n, err := parseNumber(o.Value, math.MaxUint32)
		return strconv.Itoa(int(n)), err
	case asMillis:
		d, err := parseTime(o.Value)
		if n, notBare := strconv.Atoi(o.Value); notBare == nil && n >= 50 {
			s.warnf(&o.Pos, "%s is %d seconds; write %[2]dms if milliseconds are meant", written(&o), n)
		}
		return strconv.Itoa(int(d / time.Millisecond)), err
	case asSeconds:
		d, err := parseTime(o.Value)
		return strconv.FormatFloat(d.Seconds(), 'f', -1, 64), err
	case asEnd:
		if hasWord("any ipv4_link_local ipv6_link_local dhcp4 dhcp6 slaac", o.Value) {
			return "", nil
		}
	case asTable:
		if on, err := parseBool(o.Value); err == nil && !on {
			return "off", nil
		}
		table, err := iproute.Context{Table: s.tableNamed}.RouteTable(o.Value)
		if table == model.TableMain {
			return "main", err
		}
		return strconv.Itoa(int(table)), err
	}
	return o.Value, nil
}
