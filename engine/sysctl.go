package engine

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
)

// optimistic lets an IPv6 address be used while duplicate detection still runs.
var optimistic = []model.Sysctl{
	{Family: model.IPv6, Key: "optimistic_dad", Value: "1"},
	{Family: model.IPv6, Key: "use_optimistic", Value: "1"},
}

type mtuEpoch struct {
	carrier bool
	changes uint32
	mtu     int
}

// setSysctls writes each setting once, since the kernel does not report them.
func (e *Engine) setSysctls(n *node) {
	d, want := n.dev, n.cfg.Sysctls
	if d.IPv6 && !d.Loopback && e.asks(n, model.IPv6) {
		want = slices.Concat(optimistic, want)
	}
	// The kernel resets the IPv6 MTU when carrier comes, and when the link's MTU changes.
	epoch := mtuEpoch{d.Carrier, d.CarrierChanges, d.MTU}
	d.sysctls = slices.DeleteFunc(d.sysctls, func(s model.Sysctl) bool {
		return !slices.Contains(want, s) || (s.Key == "mtu" && d.mtuEpoch != epoch)
	})
	d.mtuEpoch = epoch
	e.resetSysctls(d, n.cfg.Sysctls)
	for _, s := range want {
		change := kernel.SetSysctl{Link: d.Name, Sysctl: s}
		switch {
		case slices.Contains(d.sysctls, s):
			continue
		case slices.Contains(optimistic, s):
			_ = e.world.Apply(change) // without it, addresses only take a second longer
		default:
			// A kernel without IPv6 has none of its settings, and needs none.
			if err := e.try(n, change); err != nil && (d.IPv6 || !errors.Is(err, fs.ErrNotExist)) {
				n.notes = append(n.notes, err.Error())
				continue
			}
		}
		d.sysctls = append(d.sysctls, s)
	}
}

// resetSysctls gives the kernel's default back to each setting that is no longer asked for. It reports whether that is done.
func (e *Engine) resetSysctls(d *device, keep []model.Sysctl) bool {
	claimed := slices.Clip(keep)
	for _, s := range d.claimed {
		if slices.ContainsFunc(keep, func(k model.Sysctl) bool { return k.Family == s.Family && k.Key == s.Key }) {
			continue
		}
		if s.Value = ""; s.Key == "mtu" {
			s.Value = strconv.Itoa(d.MTU)
		}
		d.sysctls = slices.DeleteFunc(d.sysctls, func(written model.Sysctl) bool { return written.Family == s.Family && written.Key == s.Key })
		// A link that has gone or lost IPv6 has no such setting.
		if err := e.try(d.node, kernel.SetSysctl{Link: d.Name, Sysctl: s}); err != nil && !errors.Is(err, fs.ErrNotExist) {
			claimed = append(claimed, s)
		}
	}
	d.claimed = claimed
	return len(claimed) == len(keep)
}
