// Package parttest holds the fixtures that the tests of several parts share. Only tests import it.
package parttest

import (
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

// Now is a moment soon after boot. Tests start there, since the zero Instant means "not set".
const Now = clock.Instant(10 * time.Second)

// MAC returns an address from the range for documentation.
func MAC(last byte) model.MAC { return model.MAC{0, 0, 0x5e, 0, 0x53, last} }

// NIC returns Ethernet hardware that is down, and whose MAC ends in its index.
func NIC(index int, name string) kernel.Link {
	return kernel.Link{Index: index, Name: name, Ethernet: true, IPv6: true, MTU: 1500, MAC: MAC(byte(index))}
}

// Seen returns the picture of a kernel with these links.
func Seen(links ...kernel.Link) *observed.State {
	seen := observed.New(func(int) {})
	for _, l := range links {
		seen.Apply(kernel.LinkSeen{Link: l})
	}
	return seen
}

// Link returns the picture of one link with these permanent addresses.
func Link(l kernel.Link, prefixes ...string) *observed.Link {
	seen := Seen(l)
	for _, p := range prefixes {
		seen.Apply(kernel.AddrSeen{Addr: kernel.Addr{Index: l.Index, Prefix: netip.MustParsePrefix(p), Valid: kernel.Forever}})
	}
	return seen.Link(l.Index)
}

// Steps lists what a result would do, as in "set mtu 1400 (interrupts); set up".
func Steps(r part.Result) string {
	var steps []string
	for _, s := range r.Steps {
		text := s.Purpose().String()
		if s.Interrupts {
			text += " (interrupts)"
		}
		if s.Repair != "" {
			text += " (repair)"
		}
		steps = append(steps, text)
	}
	return strings.Join(steps, "; ")
}

// Equal fails the test unless the two are deeply equal.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// Spec is a kind of link that gives fixed answers.
type Spec struct {
	Is      kind.Traits
	Misfit  bool
	Tuning  []kind.Step
	Verdict kind.Verdict
}

// Summary implements kind.Spec.
func (Spec) Summary() []kind.Fact { return nil }

// Traits implements kind.Spec.
func (s Spec) Traits() kind.Traits { return s.Is }

// Create implements kind.Spec.
func (Spec) Create(parent int) kernel.Create { return kernel.Create{Kind: "bond", Parent: parent} }

// Fits implements kind.Spec.
func (s Spec) Fits(kind.View, int) bool { return !s.Misfit }

// Tune implements kind.Spec.
func (s Spec) Tune(kind.View) []kind.Step { return s.Tuning }

// Carries implements kind.Spec.
func (s Spec) Carries(kind.View) kind.Verdict { return s.Verdict }

// Join implements kind.Master.
func (Spec) Join(v kind.View, member kind.Port) []kind.Step {
	if member.Master == v.Self.Index {
		return nil
	}
	return []kind.Step{{Changes: []kernel.Change{kernel.SetMaster{Index: member.Index, Master: v.Self.Index}}}}
}

// Passes implements kind.Master.
func (Spec) Passes(*kernel.Link) bool { return true }
