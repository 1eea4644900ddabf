package tunnel

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/setting"
)

type spec struct {
	*driver
	values setting.Values
	// An end that is not valid is any address.
	local, remote netip.Addr
}

var (
	_ kind.Tunnel    = (*spec)(nil)
	_ kind.Exclusive = (*spec)(nil)
	_ kind.Rehearsed = (*spec)(nil)
)

func (s *spec) has(o *setting.Option) bool { return s.values.Has(o) }

// value returns the given value, or else the default.
func (s *spec) value(o *setting.Option) setting.Value { return s.values.OrDefault(o) }

func (s *spec) Summary() (facts []kind.Fact) {
	if s.local.IsValid() {
		facts = append(facts, kind.Fact{Name: "local", Value: kind.Text(s.local.String())})
	}
	if s.remote.IsValid() {
		facts = append(facts, kind.Fact{Name: "remote", Value: kind.Text(s.remote.String())})
	}
	return facts
}

// Claim has all by which the kernel tells two tunnels of a kind apart.
func (s *spec) Claim(parent string) string {
	end := func(addr netip.Addr, otherwise string) string {
		if addr.IsValid() {
			return addr.String()
		}
		return cmp.Or(otherwise, "any address")
	}
	claim := "the " + s.name + " ends " + end(s.local, s.values.Get(localFrom).Wire) + " and " + end(s.remote, "")
	if s.has(inKey) {
		claim += fmt.Sprintf(" with the key %#x", s.values.Get(inKey).Wire)
	}
	if parent != "" && !s.has(unbound) {
		claim += " on " + parent
	}
	return claim
}

// Traits call no tunnel without a remote end an uplink: it is usable with no network at all.
func (s *spec) Traits() kind.Traits {
	return kind.Traits{Uplink: s.remote.IsValid(), Overhead: s.overhead(), Fragments: true, Bare: !s.tap, SourceFrom: s.values.Get(localFrom).Wire}
}

func (s *spec) overhead() int {
	const greWord, ethernet, limitOption = 4, 14, 8
	size := [...]int{20, 40}[s.family] + [...]int{0, 8, 12}[s.value(encap).Uint()]
	if s.gre {
		size += greWord * (1 + bits.OnesCount64(s.greFlags(outKey, outChecksum, outSequence)))
	}
	if s.tap {
		size += ethernet
	}
	if s.family == model.IPv6 && s.value(encapLimit).Uint() != special {
		size += limitOption
	}
	return size
}

// binding returns the index of the link that the packets must leave by, or zero.
func (s *spec) binding(parent int) int {
	if s.has(unbound) {
		return 0
	}
	return parent
}

// withLocal returns the Spec with that local end, if the end follows a link.
func (s *spec) withLocal(addr netip.Addr) *spec {
	moved := *s
	if s.has(localFrom) {
		moved.local = addr
	}
	return &moved
}

// localIn returns the link's local end, which may be the unspecified address.
func (s *spec) localIn(v kind.View) netip.Addr {
	wire, _ := v.Self.Data.Get(s.number(attrLocal))
	addr, _ := netip.AddrFromSlice([]byte(wire))
	return addr
}

// source picks among the addresses of the link that localFrom names: the one in use, or else the one
// that lasts longest, which a temporary one does not.
func (s *spec) source(v kind.View) (best netip.Addr) {
	var lasts uint32
	for i := range v.Sources {
		switch a, addr := &v.Sources[i], v.Sources[i].Prefix.Addr(); {
		case !a.Usable() || !addr.IsGlobalUnicast() || model.FamilyOf(addr) != s.family:
		case addr == s.localIn(v):
			return addr
		case a.Valid > lasts:
			best, lasts = addr, a.Valid
		}
	}
	return best
}

func (s *spec) Create(parent int) kernel.Create {
	parent = s.binding(parent)
	return kernel.Create{Kind: s.name, Parent: parent, Data: s.identity(parent) + s.tuning()}
}

func (s *spec) Fits(v kind.View, parent int) bool {
	want := s.withLocal(s.localIn(v)).identity(s.binding(parent))
	for number := range want.All() {
		if s.differs(v.Self.Data, want, number) {
			return false
		}
	}
	return true
}

// Tune sends every attribute, since the kernel resets those that a change leaves out.
func (s *spec) Tune(v kind.View) []kind.Step {
	var before setting.Values
	if p, reloaded := v.Previous.(*spec); reloaded {
		before = p.values
	}
	have, want := v.Self.Data, s.tuning()
	var changed []string
	source := cmp.Or(s.source(v), s.localIn(v))
	if source != s.localIn(v) {
		changed = append(changed, "the local end "+source.String())
	}
	for _, o := range tunable {
		wanted, ok := o.Wanted(s.values, before)
		if o == ttl && s.family == model.IPv6 && !s.has(ttl) {
			wanted.From.Value = "to its default"
		}
		for _, a := range attributesOf(o) {
			if ok && s.differs(have, want, s.number(a)) {
				changed = append(changed, wanted.From.Name+" "+model.Printable(wanted.From.Value))
				break
			}
		}
	}
	if changed == nil {
		return nil
	}
	all := s.withLocal(source).identity(int(have.Uint(s.number(attrLink)))) + want
	return []kind.Step{setting.Step(kernel.SetData{Index: v.Self.Index, Kind: s.name, Data: all, What: strings.Join(changed, ", ")})}
}

// Carries says nothing of the far end: the protocols cannot ask whether it is there.
func (s *spec) Carries(v kind.View) kind.Verdict {
	if s.has(localFrom) && s.source(v) != s.localIn(v) {
		return kind.Verdict{Code: reason.NoPath, Text: s.values.Get(localFrom).Wire + " has no " + s.family.String() + " address for its local end"}
	}
	return kind.Verdict{}
}

func (s *spec) Flows(parent int) []kernel.Flow {
	if !s.remote.IsValid() || s.remote.IsMulticast() {
		return nil
	}
	return []kernel.Flow{{To: s.remote, From: s.local, Index: s.binding(parent), Mark: uint32(s.value(mark).Uint())}}
}

func (s *spec) Driver() kind.Driver {
	return kind.Driver{Feature: "a tunnel of the kind " + s.name, Module: s.module, Stray: s.fallback}
}

// FarEnd is the same tunnel, seen from the remote end.
func (s *spec) FarEnd(parent int) kind.FarEnd {
	if s.Flows(parent) == nil {
		return kind.FarEnd{}
	}
	far := &spec{driver: s.driver}
	opposite := []*setting.Option{inKey, outKey, inChecksum, outChecksum, inSequence, outSequence}
	for i, o := range opposite {
		if s.has(o) {
			far.values.Set(opposite[i^1], s.values.Get(o))
		}
	}
	far.values.Set(mode, s.value(mode))
	// The kernel cannot give a remote end later to a tunnel that was made with none.
	far.local, far.remote = s.remote, cmp.Or(s.local, s.remote)
	return kind.FarEnd{
		Create: far.Create(0), Description: "a tunnel end at " + s.remote.String(), Peer: s.remote, Local: s.local,
		Aim: func(index int, machine netip.Addr) []kernel.Change {
			far.remote = machine
			return []kernel.Change{kernel.SetData{Index: index, Kind: s.name, Data: far.Create(0).Data, What: "the remote end"}}
		},
	}
}
