package takeover

import (
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
)

// address is one as "ip -json" prints it.
type address struct {
	Local     netip.Addr `json:"local"`
	Bits      int        `json:"prefixlen"`
	Valid     uint32     `json:"valid_life_time"`
	Preferred uint32     `json:"preferred_life_time"`
	// NoSubnet marks dhcpcd's addresses, for which it makes the routes itself.
	NoSubnet bool `json:"noprefixroute"`
	SLAAC    bool `json:"mngtmpaddr"`
	// Dynamic is set for one that has a lifetime.
	Dynamic bool `json:"dynamic"`
}

func (a address) prefix() netip.Prefix { return netip.PrefixFrom(a.Local, a.Bits) }

func (a address) leased(now clock.Instant) proto.LeasedAddress {
	end := func(seconds uint32) clock.Instant {
		if seconds == math.MaxUint32 {
			return clock.Never
		}
		return now.Add(time.Duration(seconds) * time.Second)
	}
	return proto.LeasedAddress{Prefix: a.prefix(), Preferred: end(a.Preferred), Valid: end(a.Valid)}
}

// route is one as "ip -json" prints it.
type route struct {
	To      string `json:"dst"`
	Via     string `json:"gateway"`
	Metric  uint32 `json:"metric"`
	Expires *int64 `json:"expires"`
}

func (s *session) addresses(link string) ([]address, error) {
	links, err := listed[struct {
		Addresses []address `json:"addr_info"`
	}](s, "address", "show", "dev", link)
	if len(links) == 0 {
		return nil, err
	}
	return links[0].Addresses, err
}

func listed[T any](s *session, args ...string) (list []T, err error) {
	text, err := s.output("ip", slices.Concat([]string{"-json"}, args)...)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		return nil, fmt.Errorf("cannot read what \"ip -json\" prints: %w", err)
	}
	return list, nil
}
