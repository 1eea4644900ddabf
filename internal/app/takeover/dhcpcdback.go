package takeover

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/atomicfile"
)

// isForDhcpcd reports whether ifupdown would run dhcpcd on the link.
func isForDhcpcd(r world.Record) bool {
	return installed("dhcpcd") && (r.Heritage != nil || !installed("dhclient"))
}

// restartDhcpcd starts dhcpcd as ifup would have. It asks for netup's addresses, and gets no lease
// file: with one, it would take the address away if no server answered within 5 s.
func (s *session) restartDhcpcd(r world.Record, cfg *model.Link) error {
	if dhcpcdIn(r.Name+".pid") != nil {
		return nil
	}
	args, options := []string{"--background", "--nodelay"}, cfg.DHCP()
	add := func(flag, text string) {
		if text != "" && text != "0" {
			args = append(args, flag+"="+text)
		}
	}
	add("--hostname", options.Hostname)
	add("--vendorclassid", options.VendorClass)
	add("--leasetime", fmt.Sprint(int64(options.LeaseTime.Seconds())))
	if address := r.DHCP4.Address(); address.IsValid() {
		add("--request", address.Addr().String())
	}
	// With the same metric it takes netup's routes for its own, and so leaves none behind when they change.
	if routes, _ := listed[route](s, "-4", "route", "show", "dev", r.Name, "proto", "dhcp"); len(routes) > 0 {
		add("--metric", fmt.Sprint(routes[0].Metric))
	}
	_, id, _ := dhcpcdIdentity(r.Name, r.LeaseMAC) // what netup could not carry over is dhcpcd's business again
	if !slices.Equal(id.clientID, r.DHCP4.ClientID) && len(r.DHCP4.ClientID) > 0 {
		sent := net.HardwareAddr(r.DHCP4.ClientID).String()
		if add("--clientid", sent); len(options.ClientID) == 0 {
			s.say("%s: ifupdown will send another client id than netup did, and may get another address; \"client %s\" in its stanza keeps the id.", r.Name, sent)
		}
	}
	if err := errors.Join(atomicfile.Remove(dhcpcdLibDir+r.Name+".lease6"), seedResolvConf(r.Name, r.DHCP4)); err != nil {
		return err
	}
	if err := s.startDaemon("dhcpcd", append(args, "--", r.Name)...); err != nil {
		return fmt.Errorf("cannot start dhcpcd on %s: %w", r.Name, err)
	}
	s.say("dhcpcd runs on %s again.", r.Name)
	return restoreAutoconf(r.Name, cfg)
}

// restoreAutoconf does as an inet6 stanza does after dhcpcd has started, which turns the kernel's SLAAC off.
func restoreAutoconf(link string, cfg *model.Link) (err error) {
	for _, setting := range cfg.Sysctls {
		path := "/proc/sys/net/ipv6/conf/" + link + "/" + setting.Key
		if (setting.Key == "accept_ra" || setting.Key == "autoconf") && exists(path) {
			err = errors.Join(err, os.WriteFile(path, []byte(setting.Value), 0o644))
		}
	}
	return err
}

// seedResolvConf tells dhcpcd's hook of the lease's name servers. It would otherwise write a
// resolv.conf without them when a router answers before the DHCP server.
func seedResolvConf(link string, lease *proto.Lease) error {
	const dir = dhcpcdRunDir + "hook-state/resolv.conf/"
	var text strings.Builder
	if search := cmp.Or(strings.Join(lease.Search, " "), lease.Domain); search != "" {
		fmt.Fprintln(&text, "search", search)
	}
	for _, server := range lease.DNS {
		fmt.Fprintln(&text, "nameserver", server)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return atomicfile.Write(dir+link+".dhcp", []byte(text.String()), 0o644)
}
