package networkd

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// attached returns the netdev that a line names, or nil after an error.
func (s *section) attached(o model.Option) *netdev {
	d := s.netdevs[o.Value]
	switch {
	case d != nil && (d.Kind == "" || d.dialect.attachKey == o.Name):
		return d
	case d != nil:
		s.fail(&o, fmt.Errorf("%s is a %s, by %s", d.Name, d.Kind, d.Pos))
	case !hasWord("Bond Bridge VRF VLAN VXLAN MACVLAN Tunnel", o.Name):
		s.errorf(&o.Pos, "%s: netup does not make such links; leave it to another tool", written(&o))
	default:
		var names []string
		for _, other := range s.made[:min(len(s.made), 256)] {
			names = append(names, other.Name)
		}
		s.fail(&o, fmt.Errorf("no .netdev file makes %s%s", value.Quote(o.Value), cmp.Or(value.Hint(o.Value, names...), "; add one")))
	}
	return nil
}

// stack makes the link the parent of the netdevs that it names.
func (s *section) stack() {
	for _, key := range strings.Fields("VLAN VXLAN MACVLAN Tunnel MACVTAP IPVLAN IPVTAP L2TP MACsec Xfrm IPoIB") {
		for _, o := range s.lines(key) {
			switch d := s.attached(o); {
			case d == nil || d.Kind == "" || d.Link == s.link || d.Parent == s.link.Name:
			case d.Parent != "":
				s.warnf(&o.Pos, "%s has no effect on %s: %s already stands on %s", written(&o), s.link.Name, d.Name, d.Parent)
			case d.needsParent:
				d.Parent, d.Edges = s.link.Name, append(d.Edges, model.Edge{Lower: s.link.Name, Pos: o.Pos})
			}
		}
	}
}

// join makes the link a member of the netdev that it names, and returns that or nil.
func (s *section) join() (master *netdev) {
	for _, key := range strings.Fields("Bond Bridge VRF BatmanAdvanced") {
		o := s.last(key)
		if o.Name == "" {
			continue
		}
		switch d := s.attached(o); {
		case d == nil || d.Link == s.link: // A pattern may take the master too.
		case master != nil:
			s.errorf(&o.Pos, "%s: the link already joins %s, and can have only one master; keep one of the two lines", written(&o), master.Name)
		case d.Kind == "":
			s.link.Broken, master = true, d
			if p := s.report(model.Error, &o.Pos, s.link.Name, "%s: netup does not make %s, and so leaves its members alone", written(&o), d.Name); p != nil {
				p.LeftAlone = true
			}
		default:
			d.Members, d.Edges, master = append(d.Members, s.link.Name), append(d.Edges, model.Edge{Lower: s.link.Name, Pos: o.Pos}), d
		}
	}
	return master
}

func (d *netdev) is(kindName string) bool { return d != nil && d.Kind == kindName }

// lead makes the link its bond's primary or active member, if it asks for that.
func (s *section) lead(master *netdev, key, setting string) {
	if !s.flag(key, false) {
		return
	}
	o := s.last(key)
	if !master.is("bond") {
		s.warnf(&o.Pos, "%s has no effect without Bond=", written(&o))
		return
	}
	k, _ := s.schema(master.Kind).Key(setting)
	o.Value = s.link.Name
	master.Settings = append(master.Settings, k.Read(o)...)
}

// portSettings reads [Bridge] and [BridgeVLAN]. The second may also be about a bridge itself.
func (v *view) portSettings(master *netdev) {
	schema, port, vlans := v.schema("bridge"), v.merged("Bridge"), v.merged("BridgeVLAN")
	if schema == nil {
		return
	}
	settings := port.settings(schema, portKeys)
	if master.is("bridge") {
		v.link.Settings = append(v.link.Settings, settings...)
	} else if settings != nil {
		v.warnf(&port.pos, "[Bridge] has no effect without Bridge=; a bridge's own settings go in its .netdev file")
	}
	name := "port_vlans"
	if v.link.Kind == "bridge" {
		name, master = "self_vlans", v.netdevs[v.link.Name]
	}
	switch table := vlans.vlanTable(master); {
	case vlans.entries == nil:
	case !master.is("bridge"):
		v.warnf(&vlans.pos, "[BridgeVLAN] has no effect without Bridge=")
	default:
		key, _ := schema.Key(name)
		v.link.Settings = append(v.link.Settings, key.Read(model.Option{Name: "[BridgeVLAN]", Value: table, Pos: vlans.pos})...)
	}
}

// floodList takes the [BridgeFDB] sections by which a VXLAN lists its peers: those for the MAC of all zeros.
func (v *view) floodList() {
	for _, s := range v.each("BridgeFDB") {
		mac, err := model.ParseMAC(s.last("MACAddress").Value)
		to, other := s.last("Destination"), s.last("VLANId VNI OutgoingInterface")
		if s.last("AssociatedWith"); err != nil || !mac.IsZero() || to.Name == "" || other.Name != "" || v.link.Kind != "vxlan" {
			v.warnf(&s.pos, "[BridgeFDB] is not applied: netup takes only a VXLAN's Destination= for the MAC of all zeros")
			continue
		}
		key, _ := v.schema(v.link.Kind).Key("remotes")
		v.link.Settings = append(v.link.Settings, key.Read(to)...)
	}
}

// vlanTable returns the VLANs in the bridge's words. Without PVID=, the port keeps the one that it got when it joined.
func (s *section) vlanTable(bridge *netdev) string {
	const maxVLAN = 4094
	var pvid uint32
	if bridge != nil {
		pvid = bridge.defaultPVID
	}
	untagged := s.parse("PVID", func(text string) error {
		n, err := value.Int[uint32](text, 1, maxVLAN)
		if on, notBool := parseBool(text); err != nil && (notBool != nil || on) {
			return err
		}
		pvid = n
		return nil
	}).Name == ""
	var words []string
	for _, o := range slices.Concat(s.lines("VLAN"), s.lines("EgressUntagged")) {
		from, to, isRange := strings.Cut(o.Value, "-")
		if !isRange {
			to = from
		}
		first, err := value.Int[uint32](from, 1, maxVLAN)
		last, badEnd := value.Int(to, first, maxVLAN)
		switch {
		case err != nil || badEnd != nil:
			s.fail(&o, fmt.Errorf("%s is neither a VLAN id from 1 to %d nor a rising range of them, as in 20-29", value.Quote(o.Value), maxVLAN))
		case o.Name == "VLAN":
			words = append(words, o.Value)
		default:
			words, untagged = append(words, o.Value+"/untagged"), untagged || first <= pvid && pvid <= last
		}
	}
	if native := strconv.Itoa(int(pvid)) + "/pvid"; pvid != 0 && untagged {
		words = append(words, native+"/untagged")
	} else if pvid != 0 {
		words = append(words, native)
	}
	return strings.Join(words, " ")
}
