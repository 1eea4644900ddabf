package lab

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Link returns one of the host's links, which must exist.
func (h *Host) Link(name string) netlink.Link {
	h.t.Helper()
	link, err := h.Netlink.LinkByName(name)
	if err != nil {
		h.t.Fatalf("%s: link %s: %v", h.name, name, err)
	}
	return link
}

// HasLink reports whether the host has a link of that name.
func (h *Host) HasLink(name string) bool {
	_, err := h.Netlink.LinkByName(name)
	return err == nil
}

// Addresses returns a link's addresses in order, without IPv6 link-local ones.
// A link that does not exist has none.
func (h *Host) Addresses(name string) []netip.Prefix {
	h.t.Helper()
	link, err := h.Netlink.LinkByName(name)
	if err != nil {
		return nil
	}
	list, err := h.Netlink.AddrList(link, netlink.FAMILY_ALL)
	for errors.Is(err, netlink.ErrDumpInterrupted) {
		list, err = h.Netlink.AddrList(link, netlink.FAMILY_ALL)
	}
	must(h.t, err)
	var prefixes []netip.Prefix
	for _, a := range list {
		if p := netip.MustParsePrefix(a.IPNet.String()); p.Addr().Is4() || a.Scope != unix.RT_SCOPE_LINK {
			prefixes = append(prefixes, p)
		}
	}
	slices.SortFunc(prefixes, func(a, b netip.Prefix) int { return a.Addr().Compare(b.Addr()) })
	return prefixes
}

// HasAddress reports whether a link has an address, given as "192.0.2.10/24".
func (h *Host) HasAddress(link, prefix string) bool {
	h.t.Helper()
	return slices.Contains(h.Addresses(link), netip.MustParsePrefix(prefix))
}

// Routes returns the main table of both families, as ip route prints it.
func (h *Host) Routes() string {
	h.t.Helper()
	return h.Sh("ip -4 route; ip -6 route")
}

// Nameservers returns the servers in /etc/resolv.conf, in order.
func (h *Host) Nameservers() []string {
	h.t.Helper()
	var servers []string
	for line := range strings.Lines(h.ReadFile("/etc/resolv.conf")) {
		if server, ok := strings.CutPrefix(line, "nameserver "); ok {
			servers = append(servers, strings.TrimSpace(server))
		}
	}
	return servers
}
