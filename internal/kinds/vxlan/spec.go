package vxlan

import (
	"fmt"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
)

type spec struct {
	// values always has the id.
	values setting.Values
	// family is that of the outer packets, and of all the addresses below.
	family       model.Family
	local, group netip.Addr
	remotes      []netip.Addr
}

// These are indexed by the family.
var (
	localAttr = [2]uint16{unix.IFLA_VXLAN_LOCAL, unix.IFLA_VXLAN_LOCAL6}
	groupAttr = [2]uint16{unix.IFLA_VXLAN_GROUP, unix.IFLA_VXLAN_GROUP6}
	// overhead is the outer IP, UDP and VXLAN headers, and the inner Ethernet header.
	overhead = [2]int{20 + 8 + 8 + 14, 40 + 8 + 8 + 14}
)

var defaults = setting.Defaults(append(extras, tunable...))

func (s *spec) Summary() []kind.Fact {
	facts := []kind.Fact{{Name: "id", Value: kind.Number(s.values.Get(id).Uint())}, {Name: "port", Value: kind.Number(s.port())}}
	add := func(name string, addrs ...netip.Addr) {
		if len(addrs) > 0 && addrs[0].IsValid() {
			facts = append(facts, kind.Fact{Name: name, Value: kind.Text(strings.Trim(fmt.Sprint(addrs), "[]"))})
		}
	}
	add("local", s.local)
	add("group", s.group)
	add("remotes", s.remotes...)
	return facts
}

func (s *spec) port() int {
	wire := s.values.OrDefault(port).Wire
	return int(wire[0])<<8 | int(wire[1])
}

// Claim is what the kernel tells VXLANs apart by. The parent counts only for link-local ends.
func (s *spec) Claim(parent string) string {
	claim := fmt.Sprintf("the VXLAN id %d on the %s port %d", s.values.Get(id).Uint(), s.family, s.port())
	if s.family == model.IPv6 && (s.local.IsLinkLocalUnicast() || s.group.IsLinkLocalUnicast()) {
		claim += " of " + parent
	}
	return claim
}

func (s *spec) Traits() kind.Traits {
	return kind.Traits{Uplink: true, Overhead: overhead[s.family], Defaults: defaults}
}

// Create names the parent among the options, since the kernel does not count it as the link below.
func (s *spec) Create(parent int) kernel.Create {
	var data kernel.Attrs
	for _, o := range fixed {
		if s.values.Has(o) || !slices.Contains(extras, o) {
			data = data.With(o.Attr, s.values.OrDefault(o).Wire)
		}
	}
	if parent != 0 {
		data = data.With(unix.IFLA_VXLAN_LINK, kernel.Number(uint32(parent)))
	}
	source := s.local
	if !source.IsValid() {
		source = s.family.Default().Addr() // It tells the kernel the family.
	}
	data = data.With(localAttr[s.family], string(source.AsSlice()))
	if s.group.IsValid() {
		data = data.With(groupAttr[s.family], string(s.group.AsSlice()))
	}
	return kernel.Create{Kind: kindName, Data: data}
}

func (s *spec) Fits(v kind.View, parent int) bool {
	data := v.Self.Data
	differs := func(o *setting.Option) bool { return o.Differs(data, s.values.OrDefault(o)) }
	// With neither a local address nor a group, only the remotes show the family.
	otherFamily := len(s.remotes) > 0 && len(v.Self.Flood) > 0 && model.FamilyOf(v.Self.Flood[0]) != s.family
	return !slices.ContainsFunc(fixed, differs) && !otherFamily && data.Uint(unix.IFLA_VXLAN_LINK) == uint64(parent) &&
		addrIn(data, localAttr) == s.local && addrIn(data, groupAttr) == s.group
}

// addrIn returns the address of either family, or the zero Addr if there is none.
func addrIn(data kernel.Attrs, attrs [2]uint16) netip.Addr {
	for _, attr := range attrs {
		if wire, ok := data.Get(attr); ok && !addrOf(wire).IsUnspecified() {
			return addrOf(wire)
		}
	}
	return netip.Addr{}
}

func (s *spec) Tune(v kind.View) (steps []kind.Step) {
	before, reloaded := v.Previous.(*spec)
	if !reloaded {
		before = &spec{}
	}
	for _, o := range tunable {
		if want, ok := o.Wanted(s.values, before.values); ok && o.Differs(v.Self.Data, want) {
			steps = append(steps, setting.Step(o.Set(kindName, v.Self.Index, want)))
		}
	}
	return append(steps, s.floodSteps(v.Self.Link, before.remotes)...)
}

// floodSteps adds the wanted remotes. Of the others it removes only those of the previous
// configuration, unless told to purge: a routing daemon may have added the rest.
func (s *spec) floodSteps(link *kernel.Link, before []netip.Addr) (steps []kind.Step) {
	for _, to := range s.remotes {
		if _, there := slices.BinarySearchFunc(link.Flood, to, netip.Addr.Compare); !there {
			steps = append(steps, setting.Step(kernel.SetFlood{Index: link.Index, To: to}))
		}
	}
	purging := s.values.Get(purge).Uint() != 0
	for _, to := range link.Flood {
		if (purging || slices.Contains(before, to)) && to != s.group && !slices.Contains(s.remotes, to) {
			remove := kernel.SetFlood{Index: link.Index, To: to, Remove: true}
			steps = append(steps, kind.Step{Changes: []kernel.Change{remove}, Interrupts: link.Carrier})
		}
	}
	return steps
}

// Carries has no rule of its own: the protocol cannot ask whether the far end is there.
func (*spec) Carries(kind.View) kind.Verdict { return kind.Verdict{} }

// Flows leaves out a multicast group, and the remotes that a routing daemon adds.
func (s *spec) Flows(parent int) (flows []kernel.Flow) {
	for _, to := range append([]netip.Addr{s.group}, s.remotes...) {
		if to.IsValid() && !to.IsMulticast() {
			flows = append(flows, kernel.Flow{To: to, From: s.local, Index: parent})
		}
	}
	return flows
}

var (
	_ kind.Tunnel    = (*spec)(nil)
	_ kind.Exclusive = (*spec)(nil)
)
