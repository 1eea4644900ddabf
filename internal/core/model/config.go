// Package model is the wanted state of the network, as plain data.
package model

import (
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/slices"
)

// Loopback is the name of the loopback link.
const Loopback = "lo"

// Config is what the sources ask for. Nothing changes it once it is loaded.
type Config struct {
	// Links are in order of declaration, with unique names. Every parent and named member is
	// here too. After loading, the graph has no cycle and no link has two masters.
	Links   []*Link
	Renames []Rename
	// Unmanaged describes the NICs that a source keeps out of the search on every NIC.
	Unmanaged []Match
	// DNS holds the servers that the kernel arguments give. They rank above those of any link.
	DNS DNS
	// FileServers are the name servers of the file's links, in the order in which the file lists them.
	FileServers []netip.Addr
	// NTP holds the time servers that the kernel arguments give.
	NTP []netip.Addr
	// IgnorePeerDNS drops the name servers of leases and router advertisements.
	IgnorePeerDNS bool
	Hostname      string
	// BootDevice is the Name of the link that the machine booted from.
	BootDevice string
	Boot       Boot
	// CheckInterval is that of the kernel arguments. Loading gives it to each link that has none of its own.
	CheckInterval time.Duration
	// Awaited says which source, such as the iBFT, is asked for but not there yet.
	Awaited  string
	Problems []Problem
}

// Errors returns a line for each of the Problems that is an error.
func (c *Config) Errors() (lines []string) {
	for _, p := range c.Problems {
		if p.Severity == Error {
			lines = append(lines, p.String())
		}
	}
	return lines
}

// Blockers returns the errors that forbid putting the configuration in force. A link that is left to
// another tool forbids nothing, unless netup gives it addresses under inForce, which may be nil.
// A link that has lost a key since inForce does: it may work on with the kernel's, but not after a boot.
func (c *Config) Blockers(inForce *Config) (blockers []Problem) {
	for _, p := range c.Problems {
		if p.Severity == Error && (!p.LeftAlone || inForce != nil && inForce.addresses(p.Link) && !inForce.leavesAlone(p.Link)) {
			blockers = append(blockers, p)
		} else if p.Keyless && inForce != nil && inForce.buildsWithout(p) && c.starts(p.Link) {
			p.Severity, p.Text = Error, p.Text+"; mend that, or remove the link"
			blockers = append(blockers, p)
		}
	}
	return blockers
}

func (c *Config) addresses(link string) bool {
	return slices.ContainsFunc(c.Links, func(l *Link) bool { return l.Name == link && l.Start != OnRequest && l.Addressed() })
}

// buildsWithout reports whether the configuration makes a problem's link, and does not have that problem.
func (c *Config) buildsWithout(p Problem) bool {
	return slices.ContainsFunc(c.Links, func(l *Link) bool { return l.Name == p.Link && l.Kind != "" }) &&
		!slices.ContainsFunc(c.Problems, func(own Problem) bool { return own.Link == p.Link && own.Text == p.Text })
}

func (c *Config) starts(link string) bool {
	return slices.ContainsFunc(c.Links, func(l *Link) bool { return l.Name == link && l.Start != OnRequest })
}

func (c *Config) leavesAlone(link string) bool {
	return slices.ContainsFunc(c.Problems, func(p Problem) bool { return p.LeftAlone && p.Link == link })
}

// Boot is what the kernel arguments say about waiting in the initramfs.
type Boot struct {
	NeedNet bool
	NetRoot bool
	// Targets are the hosts, by name or address, that the boot will fetch from or mount.
	Targets []string
	// Portals are those of the Targets that are iSCSI servers. The boot can do with one of them.
	Portals []string
	// Server is the boot server that the arguments name. It ranks above that of a lease.
	Server netip.Addr
	// Limit is how long a fetcher or a network root waits. Zero is no limit.
	Limit time.Duration
	// SecondFamily replaces the grace of the second of two address families, unless zero.
	SecondFamily time.Duration
}

// DNS is a resolver configuration, in order of preference.
type DNS struct {
	Servers []netip.Addr
	Search  []string
}

// Empty reports whether there is nothing to publish.
func (d DNS) Empty() bool { return len(d.Servers) == 0 && len(d.Search) == 0 }

// Rename gives a NIC its name before anything else is done to it.
type Rename struct {
	From Match
	To   string
	Pos  Pos
}
