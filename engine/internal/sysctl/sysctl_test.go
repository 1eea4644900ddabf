package sysctl_test

import (
	"syscall"
	"testing"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/sysctl"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

func done(s *sysctl.State, r part.Result, err error) {
	for _, step := range r.Steps {
		s.Done(step.Purpose(), err)
	}
}

func config(key, value string) *model.Link {
	return &model.Link{Sysctls: []model.Sysctl{{Family: model.IPv6, Key: key, Value: value}}}
}

func TestSet(t *testing.T) {
	ra, none, ipv6 := config("accept_ra", "2"), &model.Link{}, &model.Link{IPv6: model.IPv6LinkLocal}
	for name, c := range map[string]struct {
		first, then *model.Link
		err         error
		flaps       uint32
		want        string
	}{
		"new":                        {first: none, then: ra, want: "set IPv6 accept_ra to 2"},
		"written once":               {first: ra, then: ra, flaps: 2},
		"failed":                     {first: ra, then: ra, err: syscall.EIO, want: "set IPv6 accept_ra to 2"},
		"changed":                    {first: ra, then: config("accept_ra", "0"), want: "set IPv6 accept_ra to 0"},
		"removed":                    {first: ra, then: none, want: "set IPv6 accept_ra to its default"},
		"carrier resets the MTU":     {first: config("mtu", "1400"), then: config("mtu", "1400"), flaps: 2, want: "set IPv6 mtu to 1400"},
		"the MTU goes to the link's": {first: config("mtu", "1400"), then: none, want: "set IPv6 mtu to 1500"},
		"IPv6 is turned off":         {first: none, then: config("disable_ipv6", "1"), want: "set IPv6 disable_ipv6 to 1 (interrupts)"},
		"optimistic DAD":             {first: none, then: ipv6, want: "set IPv6 optimistic_dad to 1; set IPv6 use_optimistic to 1"},
		"SLAAC on a machine that forwards": {
			first: ipv6, then: &model.Link{IPv6: model.IPv6Auto}, want: "set IPv6 accept_ra to 2; set IPv6 accept_ra_rt_info_max_plen to 128",
		},
		"optimistic DAD is refused": {first: ipv6, then: ipv6, err: syscall.ENOENT},
	} {
		var s sysctl.State
		l := &kernel.Link{Name: "eth0", IPv6: true, Carrier: true, MTU: 1500}
		done(&s, s.Set(l, c.first), c.err)
		l.CarrierChanges += c.flaps
		parttest.Equal(t, name, parttest.Steps(s.Set(l, c.then)), c.want)
	}
}

func TestResetTakesBackAnEarlierDaemonsSettingsOnce(t *testing.T) {
	var s sysctl.State
	l := &kernel.Link{Name: "eth0"}
	s.Claim(config("accept_ra", "2").Sysctls)
	r := s.Reset(l)
	parttest.Equal(t, "first", parttest.Steps(r), "set IPv6 accept_ra to its default")
	done(&s, r, nil)
	parttest.Equal(t, "second", parttest.Steps(s.Reset(l)), "")
}
