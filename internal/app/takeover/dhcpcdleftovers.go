package takeover

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/netup/netup/internal/core/slices"
)

const (
	// advertisedMetric is that of the routes which the kernel takes from routers.
	advertisedMetric = 1024
	// advertInterval is the longest pause between a router's advertisements, in seconds (RFC 4861).
	advertInterval = "1800"
)

// tidyAfterDhcpcd takes back what only a running dhcpcd would keep right.
func (s *session) tidyAfterDhcpcd(link string) error {
	addresses, err := s.addresses(link)
	for _, a := range addresses {
		// Its stand-in for a lease comes with a default route that leads nowhere.
		if a.NoSubnet && a.Local.Is4() && a.Local.IsLinkLocalUnicast() && a.Bits == 16 && a.Valid == math.MaxUint32 {
			err = errors.Join(err, s.run("ip", "address", "delete", a.prefix().String(), "dev", link))
		}
	}
	if !exists("/proc/sys/net/ipv6/conf/" + link) {
		return err
	}
	// dhcpcd makes the link-local address itself, so the link would have none after it has been down.
	modes := map[string]string{"0": "eui64", "2": "stable_secret", "3": "random"}
	if mode := modes[strings.TrimSpace(readOptional("/proc/sys/net/ipv6/conf/default/addr_gen_mode"))]; mode != "" {
		err = errors.Join(err, s.run("ip", "link", "set", "dev", link, "addrgenmode", mode))
	}
	return errors.Join(err, s.retireRoutes(link, func(r *route) bool { return r.Expires == nil && r.Metric != advertisedMetric }))
}

// retireRoutes lets the routes that another program made of advertisements serve only until the kernel has its own.
func (s *session) retireRoutes(link string, foreign func(*route) bool) error {
	routes, err := listed[route](s, "-6", "route", "show", "dev", link, "proto", "ra")
	for _, r := range routes {
		if !foreign(&r) {
			continue
		}
		way := []string{r.To, "dev", link, "proto", "ra"}
		if r.Via != "" {
			way = append(way, "via", r.Via)
		}
		change := func(verb string, rest ...string) error {
			return s.run("ip", slices.Concat([]string{"-6", "route", verb}, way, rest)...)
		}
		lower := fmt.Sprint(r.Metric + advertisedMetric + 1)
		_ = change("delete", "metric", lower) // it is there only after an earlier takeover
		failed := change("append", "metric", lower, "expires", advertInterval)
		if failed == nil {
			failed = change("delete", "metric", fmt.Sprint(r.Metric))
		}
		err = errors.Join(err, failed)
	}
	return err
}
