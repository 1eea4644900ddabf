// Package macvlan is the link kind that gives its parent a further MAC, with addresses of its own.
package macvlan

import (
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

// Kind reads and builds macvlans.
var Kind macvlanKind

var _ kind.Expander = Kind

const kindName = "macvlan"

// modes are in the order of the kernel's bits.
var modes = []string{"private", "vepa", "bridge", "passthru"}

const passthru = 1 << 3

var (
	mode = setting.Row("mode", "macvlan-mode", unix.IFLA_MACVLAN_MODE, setting.Type{Parse: func(s string) (string, error) {
		i, err := value.Choice(s, modes...)
		return kernel.Number(uint32(1) << i), err
	}}, "vepa")
	// The kernel's flag says the opposite.
	promiscuous = setting.Row("promisc", "macvlan-promiscuous", unix.IFLA_MACVLAN_FLAGS, setting.Type{Parse: func(s string) (string, error) {
		on, err := value.Bool(s)
		if on {
			return kernel.Number(uint16(0)), err
		}
		return kernel.Number(uint16(1)), err
	}}, "yes")
	options = []*setting.Option{mode, promiscuous}
)

type macvlanKind struct{}

func (macvlanKind) Schema() kind.Schema {
	return kind.Schema{Name: kindName, Keys: setting.Keys(kindName, options)}
}

func (macvlanKind) Resolve(link *model.Link, _ kind.Neighbours) (kind.Spec, []model.Problem) {
	r, s := &setting.Reader{Kind: kindName, Link: link}, &spec{}
	// The wrong mode may join links that were meant to be apart.
	sound := r.Read(&s.values, mode, link)
	s.values.Set(mode, s.values.OrDefault(mode))
	if r.Read(&s.values, promiscuous, link); !s.passesThrough() && s.values.Get(promiscuous).Uint() != 0 {
		r.Drop(&s.values, promiscuous, "unless the mode is passthru")
	}
	if link.Parent == "" {
		r.Errorf(&model.Option{Name: rawDevice}, "%s has none, and cannot be made without; add it", value.Quote(link.Name))
	}
	if !sound || link.Parent == "" {
		return nil, r.Problems
	}
	return s, r.Problems
}

type spec struct {
	// values always has the mode.
	values setting.Values
}

var _ kind.Rehearsed = (*spec)(nil)

func (s *spec) passesThrough() bool { return s.values.Get(mode).Uint() == passthru }

func (s *spec) Summary() []kind.Fact {
	i, _ := value.Choice(s.values.Get(mode).From.Value, modes...) // checked when it was read
	return []kind.Fact{{Name: "mode", Value: kind.Text(modes[i])}}
}

var defaults = setting.Defaults(options)

func (s *spec) Traits() kind.Traits {
	return kind.Traits{Uplink: true, MAC: kind.Addressing{FromParent: s.passesThrough(), BesideParent: !s.passesThrough()}, Defaults: defaults}
}

func (s *spec) Create(parent int) kernel.Create {
	var data kernel.Attrs
	for _, o := range options {
		if v, given := s.values.Lookup(o); given {
			data = data.With(o.Attr, v.Wire)
		}
	}
	return kernel.Create{Kind: kindName, Parent: parent, Data: data}
}

// Fits knows that the kernel changes the mode in place, but neither to nor from passthru.
func (s *spec) Fits(v kind.View, parent int) bool {
	return v.Self.Parent == parent && (v.Self.Data.Uint(mode.Attr) == passthru) == s.passesThrough()
}

func (s *spec) Tune(v kind.View) (steps []kind.Step) {
	var before setting.Values
	if p, reloaded := v.Previous.(*spec); reloaded {
		before = p.values
	}
	for _, o := range options {
		if want, ok := o.Wanted(s.values, before); ok && o.Differs(v.Self.Data, want) {
			// Another mode may cut it off from its siblings.
			steps = append(steps, kind.Step{Changes: []kernel.Change{o.Set(kindName, v.Self.Index, want)}, Interrupts: v.Self.Carrier})
		}
	}
	return steps
}

// Carries has no rule of its own: a macvlan is as good as its parent.
func (*spec) Carries(kind.View) kind.Verdict { return kind.Verdict{} }

func (*spec) Driver() kind.Driver { return kind.Driver{Feature: "a macvlan", Module: kindName} }

func (*spec) FarEnd(int) kind.FarEnd { return kind.FarEnd{OnParent: true} }
