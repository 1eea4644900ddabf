package bond

import (
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

type spec struct {
	mode   modes
	uplink bool
	// values always has the mode.
	values    setting.Values
	perMember setting.PerPort
}

// noSpec stands for the configuration before the first.
var noSpec spec

func previous(v kind.View) *spec {
	if p, ok := v.Previous.(*spec); ok {
		return p
	}
	return &noSpec
}

func (s *spec) modeName() string { return modeNames[s.values.Get(mode).Uint()] }

func (s *spec) Summary() []kind.Fact {
	return []kind.Fact{{Name: "mode", Value: kind.Text(s.modeName())}}
}

var defaults, memberDefaults = setting.Defaults(rows(options...)), setting.Defaults(rows(memberOptions...))

func (s *spec) Traits() kind.Traits {
	return kind.Traits{
		Uplink: s.uplink, ControlsMembers: true, Defaults: defaults, PortDefaults: memberDefaults,
		MAC: kind.Addressing{FromMember: s.mode != activeBackup || s.values.Get(failOverMAC).Uint() == 0},
	}
}

func (s *spec) Create(int) kernel.Create {
	return kernel.Create{Kind: kindName, Data: kernel.Attrs("").With(mode.Attr, s.values.Get(mode).Wire)}
}

// Fits takes any bond: even the mode can change, once the members have left.
func (*spec) Fits(kind.View, int) bool { return true }

func (s *spec) Tune(v kind.View) []kind.Step {
	var steps []kind.Step
	data, before := v.Self.Data, previous(v).values
	// What an earlier step rewrites cannot be compared yet, and is set regardless.
	newMode := mode.Differs(data, s.values.Get(mode))
	interval := s.interval(data, before)
	newInterval := interval != data.Uint(miimon.Attr)
	for _, o := range options {
		want, ok := o.Wanted(s.values, before)
		if !ok || o.modes&s.mode == 0 || o.Option == adSelect && !selectable(v, want) {
			continue
		}
		stale := newMode && o.needs == live
		if o.Option == miimon && want.Uint() != interval {
			want = miimon.Must(forcedMIIMon)
		}
		if slices.Contains(delays, o.Option) {
			if interval == 0 {
				continue
			}
			want, stale = o.Must(roundDown(want, interval)), stale || newInterval
		}
		if stale || o.Differs(data, want) {
			steps = append(steps, change(v, o, want))
		}
	}
	if slices.ContainsFunc(steps, func(s kind.Step) bool { return s.Interrupts }) {
		return steps
	}
	return append(steps, s.choose(v)...)
}

// interval returns what miimon is once Tune's steps are made.
func (s *spec) interval(data kernel.Attrs, before setting.Values) uint64 {
	interval := data.Uint(miimon.Attr)
	want, wanted := miimon.Wanted(s.values, before)
	if wanted {
		interval = want.Uint()
	}
	switch {
	case interval == 0 && s.mode&miiOnly != 0 && (wanted || mode.Differs(data, s.values.Get(mode))):
		return miimon.Must(forcedMIIMon).Uint()
	case s.values.Get(arpInterval).Uint() > 0:
		return 0
	}
	return interval
}

// selectable keeps a running bond from being taken down, again and again, for a policy that its kernel lacks.
func selectable(v kind.View, policy setting.Value) bool {
	const byPortPrio = 3
	return policy.Uint() != byPortPrio || !v.Self.Up || slices.ContainsFunc(v.Members, func(m *kernel.Link) bool {
		_, ok := m.PortData.Get(attrActorPortPrio)
		return ok
	})
}

// change sets one option, after taking the bond as far apart as the kernel demands.
func change(v kind.View, o option, want setting.Value) kind.Step {
	var step kind.Step
	if o.needs == downAndEmpty {
		for _, m := range v.Members {
			step.Changes = append(step.Changes, kernel.SetMaster{Index: m.Index})
		}
	}
	if o.needs != live && v.Self.Up {
		step.Changes = append(step.Changes, kernel.SetUp{Index: v.Self.Index})
	}
	step.Interrupts = len(step.Changes) > 0
	step.Changes = append(step.Changes, o.Set(kindName, v.Self.Index, want))
	return step
}

// choose sets the primary or the active member, once it is there.
func (s *spec) choose(v kind.View) []kind.Step {
	set := func(o *setting.Option, want setting.Value, index int) []kind.Step {
		if v.Self.Data.Uint(o.Attr) == uint64(index) {
			return nil
		}
		want.Wire = kernel.Number(uint32(index))
		return []kind.Step{setting.Step(o.Set(kindName, v.Self.Index, want))}
	}
	if s.mode&oneActive == 0 {
		return nil
	}
	var steps []kind.Step
	if want, ok := primary.Wanted(s.values, previous(v).values); ok {
		if m := firstPresent(want.Wire, v.Members); m != nil {
			return set(primary, want, m.Index)
		}
		steps = set(primary, primary.Must(""), 0)
	}
	// A member that has ever failed is left to the kernel, so that a failover stays.
	want := s.values.Get(activeSlave)
	if m := firstPresent(want.Wire, v.Members); m != nil && v.Self.Up && alive(m) && m.PortData.Uint(unix.IFLA_BOND_SLAVE_LINK_FAILURE_COUNT) == 0 {
		steps = append(steps, set(activeSlave, want, m.Index)...)
	}
	return steps
}

func firstPresent(names string, members []*kernel.Link) *kernel.Link {
	for _, name := range value.Words(names) {
		if i := slices.IndexFunc(members, func(m *kernel.Link) bool { return setting.Named(m, name) }); i >= 0 {
			return members[i]
		}
	}
	return nil
}

func (s *spec) Join(v kind.View, member kind.Port) []kind.Step {
	if member.Master != v.Self.Index {
		var step kind.Step
		if member.Up {
			step = kind.Step{Changes: []kernel.Change{kernel.SetUp{Index: member.Index}}}
		}
		step.Changes = append(step.Changes, kernel.SetMaster{Index: member.Index, Master: v.Self.Index})
		return []kind.Step{step}
	}
	var steps []kind.Step
	now, before := s.perMember.Of(member.Name, member.AltNames), previous(v).perMember.Of(member.Name, member.AltNames)
	for _, o := range memberOptions {
		if want, ok := o.Wanted(now, before); ok && o.modes&s.mode != 0 && o.Differs(member.PortData, want) {
			set := o.Set(kindName, member.Index, want)
			set.Port = true
			steps = append(steps, setting.Step(set))
		}
	}
	return steps
}
