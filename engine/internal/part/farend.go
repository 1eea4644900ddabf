package part

import (
	"net/netip"

	"github.com/netup/netup/internal/core/clock"
)

// Reach says whether a tunnel's packets get somewhere. With no Wait they do.
type Reach struct {
	Wait Wait
	// Cut is set when they are known not to, and not only yet to be shown to.
	Cut bool
	// ProvenAt is as for a Hop: that of the oldest proof on the way.
	ProvenAt clock.Instant
}

// FarEnd is what is known of the way through a tunnel.
type FarEnd struct {
	Reach
	// Hosts are those behind it that callers wait for.
	Hosts []HostReach
}

// HostReach is the way to one host.
type HostReach struct {
	Addr netip.Addr
	Reach
}

// Proven returns when the way was last shown to work. A link that is no tunnel has a nil FarEnd, and needs no such proof.
func (f *FarEnd) Proven() clock.Instant {
	if f == nil {
		return clock.Never
	}
	return f.ProvenAt
}

// To returns the way to a host. One that the tunnel has not looked at yet has no proof.
func (f *FarEnd) To(host netip.Addr) Reach {
	if f == nil {
		return Reach{ProvenAt: clock.Never}
	}
	for i := range f.Hosts {
		if f.Hosts[i].Addr == host {
			return f.Hosts[i].Reach
		}
	}
	return Reach{ProvenAt: -1}
}
