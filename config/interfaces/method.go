package interfaces

import (
	"strconv"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// applyMethod sets up what a stanza asks for beside its static addresses.
func (s *section) applyMethod() {
	v6 := s.family == inet6
	if s.method == dhcp && !v6 || s.method != dhcp && s.uses(dhcp) {
		s.lease(model.AwaitsDHCP4)
	}
	switch {
	case v6 && s.method == dhcp:
		s.lease(model.AwaitsDHCP6)
	case v6 && s.method == auto:
		s.slaac()
	case v6 && s.method == static && s.link.IPv6 == model.IPv6Unasked:
		s.implyIPv6("autoconf", "0")
		if slices.ContainsFunc(slices.Concat(s.gateways, s.ownRoutes), placedRoute.IsGateway) {
			s.implyIPv6("accept_ra", "0")
		}
	}
}

func (s *section) lease(which model.Awaits) {
	d := s.link
	if s.idle && d.started {
		s.warn(&s.pos, "DHCP for %s is not applied: nothing starts the alias, and a lease belongs to the whole link", value.Quote(s.label))
		return
	}
	s.hooks.Awaits = which
	if s.metric != nil {
		d.EditDHCP().Metric = s.metric
	}
	if which == model.AwaitsDHCP4 {
		d.DHCP4 = true
		return
	}
	if d.IPv6 == model.IPv6Unasked {
		s.implyIPv6("accept_ra", "1")
	}
	d.IPv6 = model.IPv6DHCP
}

func (s *section) slaac() {
	s.implyIPv6("accept_ra", "2")
	s.implyIPv6("autoconf", "1")
	method := model.IPv6Auto
	if s.stateless {
		method = model.IPv6Stateless
	}
	// Each of these methods includes those that are numbered below it.
	s.link.IPv6 = max(s.link.IPv6, method)
}

func (s *section) statelessDHCP(o *model.Option) error {
	on, err := value.Bool(o.Value)
	if on && s.method != auto {
		s.warn(&o.Pos, `the dhcp option has no effect outside an "inet6 auto" stanza`)
	}
	s.stateless = on
	return err
}

// level returns the reader of a sysctl that takes 0 to most, or a boolean for the first two.
func level(family model.Family, key string, most int) func(*section, *model.Option) error {
	return func(s *section, o *model.Option) error {
		n, err := value.Int(o.Value, 0, most)
		on, notBool := value.Bool(o.Value)
		switch {
		case notBool != nil && most == 1:
			return notBool
		case notBool != nil && err != nil:
			return err
		case on:
			n = 1
		}
		s.link.Sysctls = setSysctl(s.link.Sysctls, model.Sysctl{Family: family, Key: key, Value: strconv.Itoa(n)})
		return nil
	}
}

// addressGeneration says whether the kernel gives the link an IPv6 link-local address.
func (s *section) addressGeneration(o *model.Option) error {
	on, err := value.Bool(o.Value)
	mode := model.Sysctl{Family: model.IPv6, Key: "addr_gen_mode", Value: "1"}
	if on {
		mode.Value = "0"
	}
	if err == nil {
		s.link.Sysctls = setSysctl(s.link.Sysctls, mode)
	}
	return err
}

func (s *setup) implyIPv6(key, level string) {
	s.implied = setSysctl(s.implied, model.Sysctl{Family: model.IPv6, Key: key, Value: level})
}

func (s *setup) settleSysctls() {
	for _, written := range s.link.Sysctls {
		s.implied = setSysctl(s.implied, written)
	}
	s.link.Sysctls = s.implied
}

func setSysctl(list []model.Sysctl, set model.Sysctl) []model.Sysctl {
	if i := slices.IndexFunc(list, func(s model.Sysctl) bool { return s.Family == set.Family && s.Key == set.Key }); i >= 0 {
		list[i] = set
		return list
	}
	return append(list, set)
}
