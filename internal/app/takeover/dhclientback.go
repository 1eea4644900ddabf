package takeover

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/atomicfile"
)

// restartDhclients starts dhclient as ifup would have, with netup's leases and identity.
func (s *session) restartDhclients(r world.Record) (err error) {
	running := runningDhclients()
	wanted := func(family model.Family, lease *proto.Lease) bool {
		return lease != nil && !slices.ContainsFunc(running, func(c dhclient) bool { return c.link == r.Name && c.family == family })
	}
	if wanted(model.IPv4, r.DHCP4) {
		var flags []string
		if id := r.DHCP4.ClientID; duidIn(id) != nil {
			flags = []string{"-i"}
		} else if len(id) > 0 {
			s.say("%s: ifupdown may send another client id than netup did, and get another address; \"client no\" in its stanza sends none.", r.Name)
		}
		err = s.startDhclient(model.IPv4, r.Name, leaseText(r.Name, r.DHCP4, time.Now(), clock.Now()), flags...)
	}
	if wanted(model.IPv6, r.DHCP6) && len(r.DHCP6.Addresses) > 0 {
		err = errors.Join(err, s.sparingIPv6(r.Name, func() error {
			return s.startDhclient(model.IPv6, r.Name, duidLine(r.DHCP6.ClientID))
		}))
	}
	return err
}

func (s *session) startDhclient(family model.Family, link, leases string, flags ...string) error {
	path := leaseFile(family, link)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := atomicfile.WriteSynced(path, []byte(leases), 0o644); err != nil {
		return err
	}
	version, sibling := "-4", model.IPv6
	if family == model.IPv6 {
		version, sibling = "-6", model.IPv4
	}
	args := append(flags, version, "-nw", "-pf", pidFile(family, link), "-lf", path, "-I", "-df", leaseFile(sibling, link), link)
	if err := s.startDaemon("dhclient", args...); errors.Is(err, exec.ErrNotFound) {
		s.say("%s keeps its address, but dhclient is not installed to renew it; run \"ifdown %[1]s; ifup %[1]s\" or reboot.", link)
	} else if err != nil {
		return fmt.Errorf("cannot start dhclient on %s: %w", link, err)
	} else {
		s.say("dhclient has the %s lease of %s again.", family, link)
	}
	return nil
}

// sparingIPv6 gives the link's permanent addresses a lifetime while start runs, because dhclient -6 begins by flushing them.
func (s *session) sparingIPv6(link string, start func() error) error {
	list, err := s.output("ip", "-6", "-brief", "address", "show", "dev", link, "scope", "global", "permanent")
	setLifetime := func(seconds string) {
		for _, word := range strings.Fields(list) {
			if strings.Contains(word, "/") {
				err = errors.Join(err, s.run("ip", "-6", "address", "change", word, "dev", link, "valid_lft", seconds, "preferred_lft", seconds))
			}
		}
	}
	if setLifetime("86400"); err == nil {
		err = start()
	}
	setLifetime("forever")
	return err
}

func duidIn(clientID []byte) []byte {
	if len(clientID) > 1+iaidSize && clientID[0] == nodeSpecificID {
		return clientID[1+iaidSize:]
	}
	return nil
}

func duidLine(duid []byte) string {
	if len(duid) == 0 {
		return ""
	}
	var octal strings.Builder
	for _, b := range duid {
		fmt.Fprintf(&octal, `\%03o`, b)
	}
	return `default-duid "` + octal.String() + "\";\n"
}

// leaseText has what dhclient needs to ask for the same address, and to keep it while no server answers.
func leaseText(link string, l *proto.Lease, wall time.Time, now clock.Instant) string {
	text := duidLine(duidIn(l.ClientID))
	if len(l.Addresses) == 0 || l.Expires <= now {
		return text
	}
	prefix := l.Addresses[0].Prefix
	lines := []string{
		fmt.Sprintf("interface %q", link),
		"fixed-address " + prefix.Addr().String(),
		"option subnet-mask " + model.Netmask(prefix).String(),
	}
	if i := slices.IndexFunc(l.Routes, func(r model.Route) bool { return r.To.Bits() == 0 && r.Via.IsValid() }); i >= 0 {
		lines = append(lines, "option routers "+l.Routes[i].Via.String())
	}
	date := func(at clock.Instant) string {
		if at == clock.Never {
			return "never"
		}
		t := wall.Add(at.Sub(now)).UTC()
		return fmt.Sprintf("%d %s", t.Weekday(), t.Format(dateLayout))
	}
	lines = append(lines, "renew "+date(l.Renew), "rebind "+date(l.Rebind), "expire "+date(l.Expires))
	return text + "lease {\n  " + strings.Join(lines, ";\n  ") + ";\n}\n"
}
