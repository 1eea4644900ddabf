package routers

import (
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// leastValid is as far as an advertisement, which anyone can send, may shorten an address's life (RFC 4862, section 5.5.3).
const leastValid = 2 * time.Hour

// addresses are those that netup makes in the kernel's place.
type addresses struct {
	proto.SLAAC
	mac  model.MAC
	held []proto.LeasedAddress
	// doubted is set from a loss of carrier until a prefix is advertised.
	doubted bool
}

func newAddresses(c proto.Config) addresses {
	a := addresses{SLAAC: c.SLAAC, mac: c.MAC}
	if c.Stored != nil {
		a.held = slices.DeleteFunc(slices.Clone(c.Stored.Addresses), func(old proto.LeasedAddress) bool {
			return !slices.Contains(a.in(old.Prefix.Masked()), old.Prefix)
		})
	}
	return a
}

// in returns the addresses to have in a prefix.
func (a *addresses) in(prefix netip.Prefix) []netip.Prefix {
	kept := slices.DeleteFunc(slices.Clone(a.Kept), func(p netip.Prefix) bool { return p.Masked() != prefix })
	if len(kept) == 0 && a.FromMAC {
		return []netip.Prefix{a.mac.InPrefix(prefix)}
	}
	return kept
}

func (a *addresses) hear(now clock.Instant, ad wire.RouterAdvert) {
	if a.doubted && len(ad.Prefixes) > 0 {
		if !slices.ContainsFunc(a.held, func(h proto.LeasedAddress) bool { return slices.Contains(ad.Prefixes, h.Prefix.Masked()) }) {
			a.held = nil // the cable leads to another network
		}
		a.doubted = false
	}
	for _, offer := range ad.Lifetimes {
		for _, address := range a.in(offer.Prefix) {
			next := proto.LeasedAddress{Prefix: address, Preferred: now.Add(offer.Preferred), Valid: now.Add(offer.Valid)}
			if i := slices.IndexFunc(a.held, func(h proto.LeasedAddress) bool { return h.Prefix == address }); i >= 0 {
				next.Valid = max(next.Valid, min(a.held[i].Valid, now.Add(leastValid)))
				a.held[i] = next
			} else if offer.Valid > 0 && (len(a.held) < maxList || slices.Contains(a.Kept, address)) {
				a.held = append(a.held, next)
			}
		}
	}
}

func (a *addresses) expire(now clock.Instant) {
	a.held = slices.DeleteFunc(a.held, func(h proto.LeasedAddress) bool { return h.Valid <= now })
}

// next returns when the first address runs out.
func (a *addresses) next() clock.Instant {
	first := clock.Never
	for _, h := range a.held {
		first = min(first, h.Valid)
	}
	return first
}

// matches allows the lifetimes a second of difference, as expiring.matches does.
func (a *addresses) matches(stored []proto.LeasedAddress) bool {
	return slices.EqualFunc(a.held, stored, func(x, y proto.LeasedAddress) bool {
		return x.Prefix == y.Prefix && x.Valid.Sub(y.Valid).Abs() < time.Second && x.Preferred.Sub(y.Preferred).Abs() < time.Second
	})
}
