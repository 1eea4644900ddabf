// Package sysctl writes a link's settings under /proc/sys/net. The kernel sends no event for
// them, so each is written once.
package sysctl

import (
	"io/fs"
	"strconv"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// optimistic lets an IPv6 address be used while duplicate detection still runs.
var optimistic = []model.Sysctl{
	{Family: model.IPv6, Key: "optimistic_dad", Value: "1"},
	{Family: model.IPv6, Key: "use_optimistic", Value: "1"},
}

// forRouters lets a link that asks routers hear them also on a machine that forwards, and take their specific routes (RFC 4191).
var forRouters = []model.Sysctl{
	{Family: model.IPv6, Key: "accept_ra", Value: "2"},
	{Family: model.IPv6, Key: "accept_ra_rt_info_max_plen", Value: "128"},
}

// refusals keep the kernel from taking what is ignored of an advertisement, or belongs in another table.
func refusals(use model.LeaseUse) (off []model.Sysctl) {
	add := func(refused bool, key string) {
		if refused {
			off = append(off, model.Sysctl{Family: model.IPv6, Key: key, Value: "0"})
		}
	}
	add(!use.GivesDefault(), "accept_ra_defrtr")
	add(use.IgnoreRoutes || use.Table != model.TableMain, "accept_ra_rt_info_max_plen")
	add(use.IgnoreMTU, "accept_ra_mtu")
	return off
}

// Wanted returns the settings of a configuration, with those that its methods imply.
func Wanted(cfg *model.Link) []model.Sysctl {
	want := slices.Clip(cfg.Sysctls)
	for _, implied := range slices.Concat(refusals(cfg.Leases[model.IPv6]), forRouters) {
		if cfg.Autoconfigures() && !slices.ContainsFunc(want, func(s model.Sysctl) bool { return sameKey(s, implied) }) {
			want = append(want, implied)
		}
	}
	return want
}

// State belongs to one kernel link. Its lists are never changed in place, so a copy is independent.
type State struct {
	// written are the settings that this daemon has written, and claimed also those of the daemons before it.
	written, claimed []model.Sysctl
	// kept are those that the configuration asks for. A step for any other takes it back.
	kept  []model.Sysctl
	epoch epoch
}

// epoch changes whenever the kernel resets the IPv6 MTU: when carrier comes, and with the link's MTU.
type epoch struct {
	carrier bool
	changes uint32
	mtu     int
}

func sameKey(a, b model.Sysctl) bool { return a.Family == b.Family && a.Key == b.Key }

func without(list []model.Sysctl, drop func(model.Sysctl) bool) []model.Sysctl {
	if !slices.ContainsFunc(list, drop) {
		return list
	}
	return slices.DeleteFunc(slices.Clone(list), drop)
}

// Claim makes the settings netup's, so that they go back to the default once they are no longer asked for.
func (s *State) Claim(settings []model.Sysctl) {
	for _, setting := range settings {
		if !slices.ContainsFunc(s.claimed, func(c model.Sysctl) bool { return sameKey(c, setting) }) {
			s.claimed = append(slices.Clip(s.claimed), setting)
		}
	}
}

// Set returns the steps that give the link the settings of its configuration, and no others of netup's.
func (s *State) Set(l *kernel.Link, cfg *model.Link) part.Result {
	own := Wanted(cfg)
	if mtu := (model.Sysctl{Family: model.IPv6, Key: "mtu", Value: strconv.Itoa(l.MTU)}); cfg.Autoconfigures() && cfg.Leases[model.IPv6].IgnoreMTU &&
		!slices.ContainsFunc(own, func(s model.Sysctl) bool { return sameKey(s, mtu) }) {
		own = append(own, mtu) // a router may have lowered it already
	}
	want := own
	if l.IPv6 && !l.Loopback && cfg.Asks(model.IPv6) {
		want = slices.Concat(optimistic, want)
	}
	now := epoch{l.Carrier, l.CarrierChanges, l.MTU}
	// Below that MTU the kernel drops all of a link's IPv6 state, and later makes it anew.
	const leastForIPv6 = 1280
	anew := s.epoch.mtu < leastForIPv6 && now.mtu >= leastForIPv6
	s.written = without(s.written, func(w model.Sysctl) bool {
		return !slices.Contains(want, w) || (w.Key == "mtu" && s.epoch != now) || (w.Family == model.IPv6 && anew)
	})
	s.epoch = now
	r := s.reset(l, own)
	s.Claim(own)
	for _, setting := range want {
		if slices.Contains(s.written, setting) {
			continue
		}
		step := part.Step{Changes: []kernel.Change{kernel.SetSysctl{Link: l.Name, Sysctl: setting}}}
		step.Interrupts = setting.Key == "disable_ipv6" && setting.Value != "0" && l.IPv6 && l.Carrier
		if slices.Contains(optimistic, setting) {
			step.Need = part.BestEffort // without it, addresses only take a second longer
		}
		if !l.IPv6 || !slices.Contains(cfg.Sysctls, setting) {
			step.Needless = fs.ErrNotExist // a kernel may lack IPv6, or RFC 4191
		}
		r.Steps = append(r.Steps, step)
	}
	return r
}

// Reset gives the kernel's default back to all of netup's settings.
func (s *State) Reset(l *kernel.Link) part.Result {
	s.written = nil
	return s.reset(l, nil)
}

func (s *State) reset(l *kernel.Link, keep []model.Sysctl) (r part.Result) {
	for _, setting := range s.claimed {
		if slices.ContainsFunc(keep, func(k model.Sysctl) bool { return sameKey(k, setting) }) {
			continue
		}
		if setting.Value = ""; setting.Key == "mtu" {
			setting.Value = strconv.Itoa(l.MTU)
		}
		// A link that has gone or lost IPv6 has no such setting.
		r.Steps = append(r.Steps, part.Step{Changes: []kernel.Change{kernel.SetSysctl{Link: l.Name, Sysctl: setting}}, Needless: fs.ErrNotExist})
	}
	s.kept = keep
	return r
}

// Done takes the outcome of a step.
func (s *State) Done(change kernel.Change, err error) {
	setting := change.(kernel.SetSysctl).Sysctl
	same := func(other model.Sysctl) bool { return sameKey(other, setting) }
	switch {
	case slices.Contains(optimistic, setting):
		s.written = append(slices.Clip(s.written), setting)
	case err != nil:
	case slices.Contains(s.kept, setting):
		s.written = append(slices.Clip(s.written), setting)
	default:
		s.written, s.claimed = without(s.written, same), without(s.claimed, same)
	}
}
