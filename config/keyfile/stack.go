package keyfile

import (
	"cmp"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// masterTypes are the types of the links that netup can put a member in.
var masterTypes = []string{bond, bridge, vrf}

// find returns the profile that a UUID stands for, or the one that makes the link of that name.
func (r *reader) find(ref string) *profile {
	return cmp.Or(r.byUUID[strings.ToLower(ref)], r.byName[ref])
}

// readMaster finds the profile's master. Without that, NetworkManager does not start a member.
func (p *profile) readMaster() {
	c := p.group("connection")
	ref, typ := c.text("controller", "master"), c.text("port-type", "slave-type")
	for _, name := range []string{bridge, bond, "team"} {
		if g := p.byHeader[name+"-port"]; g != nil && typ.Value == "" && ref.Value != "" {
			typ = g.header()
			typ.Value = name
		}
	}
	if p.masterRef = ref; ref.Value == "" {
		if typ.Value != "" {
			p.errorf(&typ, "the profile names no %s to join; add controller=NAME, or remove this line", typ.Value)
			p.idle = true
		}
		return
	}
	master := p.find(ref.Value)
	switch _, buildable := p.schemas[typ.Value]; {
	case typ.Value == "team" || strings.HasPrefix(typ.Value, "ovs-") || typ.Value == vrf && !buildable:
		p.refuse(&typ, "a member of a "+value.Quote(typ.Value))
	case master == nil:
		p.missMaster()
	case master == p || !slices.Contains(masterTypes, master.typ):
		p.errorf(&ref, "%s is the %s profile in %s, which cannot take this member", value.Quote(ref.Value), master.typ, master.path)
		p.link.Broken = true
	default:
		if p.master = master; typ.Value != master.typ {
			p.errorf(new(cmp.Or(typ, ref)), "NetworkManager needs to be told that %s is a %s; write port-type=%[2]s", value.Quote(ref.Value), master.typ)
		}
	}
}

// missMaster takes the near miss of a name for a slip. Otherwise the profile is a leftover.
func (p *profile) missMaster() {
	var names []string
	for _, other := range p.profiles[:min(len(p.profiles), maxCompared)] {
		if slices.Contains(masterTypes, other.typ) {
			names = append(names, other.name)
		}
	}
	severity, hint := model.Error, value.Hint(p.masterRef.Value, names...)
	if hint == "" || p.link.Start == model.OnRequest {
		severity, hint = model.Warning, "; add one, or remove this file"
	}
	p.note(severity, &p.masterRef, "the link is not started: no profile has the name or uuid %s%s", value.Quote(p.masterRef.Value), hint)
	p.link.Start, p.startsMembers = model.OnRequest, false
}

func (p *profile) joinMaster() {
	if p.master == nil {
		return
	}
	master := p.placed[p.master.name]
	switch {
	case master == nil || master.typ != p.master.typ:
		p.errorf(&p.masterRef, "the profile in %s is not used, so this link has nothing to join", p.master.path)
		p.master, p.link.Start = nil, model.OnRequest
	case p.link.Start == model.OnRequest && master.link.Start == model.Auto && !master.startsMembers:
		p.warnf(&p.masterRef, "the link does not join %s, since it has autoconnect=false; remove that, or give %[1]s autoconnect-ports=1", master.name)
		p.master = nil
	default:
		p.master, master.link.DeviceGrace = master, max(master.link.DeviceGrace, p.link.DeviceGrace)
		master.link.Members = append(master.link.Members, p.link.Name)
		master.link.Edges = append(master.link.Edges, model.Edge{Lower: p.link.Name, Pos: p.masterRef.Pos})
	}
}

// startMasters starts each link that has a member which starts.
func (r *reader) startMasters(chosen []*profile) {
	for _, p := range chosen {
		for p.link.Start == model.Auto && p.master != nil {
			if p = r.placed[p.master.name]; p == nil || p.link.Start == model.Auto {
				break
			}
			p.link.Start = model.Auto
		}
	}
}

// readParent notes which link this one stands on. A VLAN may give that link's MAC instead.
func (p *profile) readParent(required bool) {
	ref := p.group(p.typ).text("parent")
	mac := p.group(ethernet).text("mac-address")
	switch {
	case ref.Value == "" && mac.Value != "":
		mac.Value = p.matchMAC(mac)
		ref = mac
	case ref.Value == "" && required:
		p.errorf(new(p.group(p.typ).header()), "the link has no parent; add parent=NAME under [%s]", p.typ)
		p.link.Broken = true
	case ref.Value == "" || p.find(ref.Value) != nil:
	case isUUID(ref.Value):
		p.errorf(&ref, "no profile has the uuid %s; write the parent's name", ref.Value)
		p.link.Broken = true
	default:
		p.link.Broken = p.failed(&ref, value.LinkName(ref.Value))
	}
	if !p.link.Broken {
		p.parentRef = ref
	}
}

// parentName returns "" for a parent that is chosen by something else than its name.
func (p *profile) parentName() string {
	if parent := p.find(p.parentRef.Value); parent != nil {
		return parent.name
	}
	if value.LinkName(p.parentRef.Value) != nil {
		return ""
	}
	return p.parentRef.Value
}

func (p *profile) standOnParent() {
	ref := p.parentRef
	if ref.Value == "" {
		return
	}
	key := ref.Value
	if parent := p.find(key); parent != nil {
		key = parent.link.Name
	}
	parent := p.placed[key]
	if parent == nil {
		parent = p.implied(key)
	}
	if parent == nil {
		p.errorf(&ref, "the parent's profile takes no device, so the link has nothing to stand on; write the parent's name")
		p.link.Broken = true
		return
	}
	p.link.Parent, p.link.Edges = key, append(p.link.Edges, model.Edge{Lower: key, Pos: ref.Pos})
	p.link.DeviceGrace = max(p.link.DeviceGrace, parent.link.DeviceGrace)
	if l := parent.link; p.link.Start == model.Auto && l.Start == model.OnRequest && l.Kind == "" && l.Addressed() {
		parent.warnf(&model.Option{}, "its addresses are not applied: it has autoconnect=false, and %s needs the link up; remove that line to use them", p.link.Name)
		*l = model.Link{Name: l.Name, Pos: l.Pos, Select: l.Select, Match: l.Match}
	}
}

// implied lists a parent that has no profile of its own. Its key is a name or a MAC.
func (p *profile) implied(key string) *profile {
	l := &model.Link{Name: key, Pos: p.parentRef.Pos, Match: model.Match{Conditions: []model.Condition{is(model.LinkName, key)}}}
	if _, err := model.ParseMAC(key); err == nil {
		l.Select, l.Match.Conditions[0].Trait = model.ByMAC, model.PermanentMAC
	} else if value.LinkName(key) != nil {
		return nil
	}
	if parent := (&profile{reader: p.reader, link: l}); p.place(parent) {
		return parent
	}
	return nil
}
