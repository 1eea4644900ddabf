package ip

import (
	"net/netip"
	"strings"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// promoteFirst makes the first configured address of each IPv4 subnet its primary one, and so its source, as it
// is after a boot. The kernel takes the oldest, so netup's others are removed and added again.
func (s *State) promoteFirst(f Facts) (r part.Result) {
	if f.Pinned || f.HookRunning {
		return r
	}
	for i, first := range s.wantedAddrs {
		if have, present := f.Link.Addr(first.Addr); !present || !have.Secondary {
			continue
		}
		beside := func(a kernel.Addr) bool { return a.Prefix.Masked() == first.Prefix.Masked() }
		if slices.ContainsFunc(s.wantedAddrs[:i], func(a address) bool { return beside(a.Addr) }) {
			continue
		}
		if changes, possible := s.makeWay(f, first, beside); possible {
			r.Steps = append(r.Steps, changes...)
		}
	}
	return r
}

// makeWay reports false if that would touch another program's address, or one that a hook's route may have as its source.
func (s *State) makeWay(f Facts, first address, beside func(kernel.Addr) bool) (steps []part.Step, possible bool) {
	for _, have := range f.Link.Addrs {
		if !beside(have) || have.Prefix == first.Prefix {
			continue
		}
		i := slices.IndexFunc(s.wantedAddrs, func(a address) bool { return a.Prefix == have.Prefix })
		if i < 0 || s.wantedAddrs[i].leased() || named(f.Config, have.Prefix.Addr()) {
			return nil, false
		}
		again := []kernel.Change{kernel.DelAddr{Addr: have}, kernel.AddAddr{Addr: s.wantedAddrs[i].Addr}}
		steps = append(steps, part.Step{Changes: again, Need: part.Required, Interrupts: true})
	}
	return steps, true
}

func named(l *model.Link, ip netip.Addr) bool {
	return slices.ContainsFunc(l.Ifupdown.Stanzas, func(s *model.Stanza) bool {
		return slices.ContainsFunc(s.Commands, func(c model.Command) bool {
			return slices.Contains(strings.Fields(c.Text), ip.String()) || strings.Contains(c.Text, "IF_ADDRESS")
		})
	})
}
