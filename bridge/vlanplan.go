package bridge

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// These options have no attribute of their own: together they make a port's VLAN table.
var (
	vlanID        = setting.Int[uint16](1, maxVLAN)
	vids          = row("vids", "bridge-vids bridge-trunk", 0, setting.Type{Parse: mergeRanges, MaxWords: maxVLAN}, "")
	pvid          = row("pvid", "bridge-pvid", 0, setting.Int[uint16](0, maxVLAN), "")
	access        = row("access", "bridge-access", 0, vlanID, "")
	allowUntagged = row("allow_untagged", "bridge-allow-untagged", 0, flag, "yes")
	vlanOptions   = []*setting.Option{vids, pvid, access, allowUntagged, portTable, selfTable}
)

// vlanPlan holds the VLANs of a bridge and its ports. A nil list means that the configuration says nothing.
type vlanPlan struct {
	self, anyPort []kernel.VLANRange
	ports         map[string][]kernel.VLANRange
}

func (p vlanPlan) of(port *kernel.Link) []kernel.VLANRange {
	for _, name := range append([]string{port.Name}, port.AltNames...) {
		if list, ok := p.ports[name]; ok {
			return list
		}
	}
	return p.anyPort
}

// readVLANs takes the values of the bridge's other options.
func readVLANs(r *setting.Reader, around kind.Neighbours, others setting.Values) vlanPlan {
	aware, untagged := others.Get(vlanAware).Uint() != 0, uint16(others.OrDefault(defaultPVID).Uint())
	read := func(link *model.Link) setting.Values {
		var values setting.Values
		for _, o := range vlanOptions {
			if r.Read(&values, o, link); !aware && values.Has(o) {
				r.Drop(&values, o, "unless "+r.Link.Name+" has bridge-vlan-aware yes")
			}
		}
		if from := values.Get(vids).From; slices.ContainsFunc(value.Words(from.Value), pastLastVLAN) {
			r.Warnf(&from, "the range ends at %d, which is the last VLAN id", maxVLAN)
		}
		return values
	}
	shared := read(r.Link)
	r.Drop(&shared, access, "on the bridge; move it to the stanza of a port")
	self := statedTable(shared, selfTable)
	shared.Delete(selfTable)
	plan := vlanPlan{self: self, anyPort: portVLANs(shared, untagged)}
	for _, port := range around.Members {
		own := read(port)
		if own.Has(access) {
			for _, o := range []*setting.Option{vids, pvid, allowUntagged} {
				r.Drop(&own, o, "beside bridge-access")
			}
		}
		if len(own) > 0 {
			if plan.ports == nil {
				plan.ports = map[string][]kernel.VLANRange{}
			}
			plan.ports[port.Name] = portVLANs(shared.With(own), untagged)
		}
	}
	if aware && self == nil {
		if plan.self = selfVLANs(r, around.Children, untagged); untagged == defaultVLAN {
			plan.warnIfCutOff(r, shared)
		}
	}
	return plan
}

// warnIfCutOff warns of a bridge whose own address is in VLAN 1, while its ports put their untagged frames in another.
func (p vlanPlan) warnIfCutOff(r *setting.Reader, shared setting.Values) {
	link := r.Link
	var others []uint16
	note := func(list []kernel.VLANRange) {
		if i := slices.IndexFunc(list, func(v kernel.VLANRange) bool { return v.PVID }); i >= 0 {
			others = append(others, list[i].First)
		} else if list == nil {
			others = append(others, defaultVLAN)
		}
	}
	for _, name := range link.Members {
		note(p.of(&kernel.Link{Name: name}))
	}
	if len(link.MemberPatterns) > 0 {
		note(p.anyPort)
	}
	if !link.Addressed() || len(others) == 0 || slices.Contains(others, defaultVLAN) || movedByCommand(link) {
		return
	}
	from := cmp.Or(shared.Get(pvid).From, model.Option{Name: vlanAware.Spellings[0]})
	r.Warnf(&from, "%s itself stays in VLAN 1, so its address gets none of the ports' untagged frames; move the address to %[1]s.%d", link.Name, others[0])
}

// movedByCommand reports whether a command may set the bridge's own VLAN, as "bridge vlan add ... self" does.
func movedByCommand(link *model.Link) bool {
	return slices.ContainsFunc(link.Ifupdown.Stanzas, func(s *model.Stanza) bool {
		return slices.ContainsFunc(s.Commands, func(c model.Command) bool { return slices.Contains(strings.Fields(c.Text), "self") })
	})
}

// portVLANs returns a list in which a later range overrides an earlier one. untagged is the bridge's default VLAN, or zero.
func portVLANs(values setting.Values, untagged uint16) []kernel.VLANRange {
	if stated := statedTable(values, portTable); stated != nil || len(values) == 0 {
		return stated
	}
	if v, ok := values.Lookup(access); ok {
		return []kernel.VLANRange{native(uint16(v.Uint()))}
	}
	list, _ := parseRanges(values.Get(vids).Wire) // checked when it was read
	if v, ok := values.Lookup(pvid); ok {
		untagged = uint16(v.Uint())
	}
	if untagged == 0 || values.OrDefault(allowUntagged).Uint() == 0 {
		return list
	}
	return append(list, native(untagged))
}

// selfVLANs returns the VLANs of the bridge device itself, without which a VLAN link on top of it gets no frames.
func selfVLANs(r *setting.Reader, children []kind.Child, untagged uint16) []kernel.VLANRange {
	var list []kernel.VLANRange
	for _, child := range children {
		tagged, ok := child.Spec.(kind.Tagged)
		if !ok {
			continue
		}
		switch id, from := tagged.Tag(); {
		case id == 0: // a priority tag puts a frame in no VLAN
		case id == untagged && (len(r.Link.Addresses) > 0 || r.Link.DHCP4):
			from.Pos = child.Pos
			r.Warnf(&from, "%s gets no frames while %s itself has an address in VLAN %d", child.Name, r.Link.Name, id)
		default:
			list = append(list, kernel.VLANRange{First: id, Last: id})
		}
	}
	if list == nil || untagged == 0 {
		return list
	}
	return slices.Insert(list, 0, native(untagged))
}

func native(id uint16) kernel.VLANRange {
	return kernel.VLANRange{First: id, Last: id, PVID: true, Untagged: true}
}

// mergeRanges rewrites a list without overlaps, so that a port's table is quick to fill.
func mergeRanges(s string) (string, error) {
	list, err := parseRanges(s)
	if len(list) < 2 {
		return s, err
	}
	var merged []byte
	for _, r := range tableOf(list).ranges() {
		merged = fmt.Appendf(merged, "%d-%d ", r.First, r.Last)
	}
	return string(merged), nil
}

// pastLastVLAN reports whether a range has the end that many write for "all the rest".
func pastLastVLAN(word string) bool {
	return strings.HasSuffix(word, "-4095") || strings.HasSuffix(word, "-4096")
}

// parseRanges reads ids and ranges, as in "10 20-29". The result is never nil.
func parseRanges(s string) ([]kernel.VLANRange, error) {
	list := []kernel.VLANRange{}
	for _, word := range value.Words(s) {
		from, to, isRange := strings.Cut(word, "-")
		if !isRange {
			to = from
		}
		if isRange && pastLastVLAN(word) {
			to = "4094"
		}
		first, err1 := value.Int[uint16](from, 1, maxVLAN)
		last, err2 := value.Int[uint16](to, 1, maxVLAN)
		if err1 != nil || err2 != nil || last < first {
			return nil, fmt.Errorf("%s is neither a VLAN id from 1 to %d nor a rising range of them, as in 20-29", value.Quote(word), maxVLAN)
		}
		list = append(list, kernel.VLANRange{First: first, Last: last})
	}
	return list, nil
}
