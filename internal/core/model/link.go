package model

import (
	"strings"
	"time"

	"github.com/netup/netup/internal/core/pattern"
	"github.com/netup/netup/internal/core/slices"
)

// EveryNICName is the Name of the link that stands for each NIC that nothing else claims.
const EveryNICName = "*"

// NoChecks is the CheckInterval of a link whose gateways are not asked again and again.
const NoChecks time.Duration = -1

// Link is one wanted link.
type Link struct {
	// Name is the kernel's name for the link. Under another Select it is only a key: the MAC,
	// the pattern as written, or EveryNICName.
	Name   string
	Pos    Pos
	Source Source
	Select Select
	// Table is the routing table of a VRF and of each link in it. Loading sets it, and moves their routes there.
	Table uint32
	// Match says which devices it takes. The links that have Conditions are tried in the plan's order, and the first
	// that fits a device takes it. Those without Conditions go before them all, but for EveryNIC, which comes last.
	Match Match

	// Kind is the name of a registered kind. It is empty for a device, which netup waits for.
	Kind    string
	Parent  string
	Members []string
	// Peer is the other end of a pair, which is made and deleted with this one. It need not be in the plan.
	Peer string
	// MemberPatterns take further members as they arrive. Each is anchored at both ends.
	MemberPatterns []*pattern.Pattern
	// Edges place the parent and the members that are not named at Pos itself.
	Edges []Edge
	// Settings are for the link's own kind and for its master's, in the order in which they were written.
	Settings []Setting

	Start Start
	Need  Need
	// Broken is set when an error or a refusal leaves no way to build the link. netup does not touch it.
	Broken bool
	// KeepDown holds the link administratively down. With MayBeUp, netup only does not set it up, and another program may.
	KeepDown, MayBeUp bool
	// MadeByHook marks a device that its own pre-up commands create.
	MadeByHook bool
	// LastWorking marks a link that is as it last worked, since an error in the file would cut it off.
	LastWorking bool

	MTU int
	MAC MAC
	// RandomMAC asks for a random address, chosen once for each boot.
	RandomMAC   bool
	Description string
	Sysctls     []Sysctl

	Addresses []Address
	// Gateways are default routes of the main table, each with a next hop. Routes may hold such a route too, from rd.route=.
	Gateways []Route
	Routes   []Route
	// LeaseRoutes go through the router that the lease or an advertisement names, and are there while one does.
	LeaseRoutes []Route
	Rules       []Rule
	DNS         DNS
	// DNSRank orders the links' name servers, static and leased: the lowest comes first.
	DNSRank int32
	// DNSUpTo, unless zero, shuts out the links of a higher DNSRank while this one works and has servers.
	DNSUpTo int32
	// CheckInterval is the time between two checks of a gateway, where there is another way out.
	// Zero is the default of one second.
	CheckInterval time.Duration

	DHCP4 bool
	IPv6  IPv6Method
	// EitherFamily says that one family is enough, though both are tried.
	EitherFamily bool
	// Unawaited marks, by family, one that runs but that "online" does not wait for. The link asks for the other too.
	Unawaited [2]bool
	// FirstLeaseOnly ends the search on the other NICs of an EveryNIC link once one has a lease.
	FirstLeaseOnly bool
	// FamilyGrace replaces the wait for one family once the other works, and DeviceGrace that for an absent device, unless zero.
	FamilyGrace, DeviceGrace time.Duration
	// DHCPOptions is nil for the many links that state none. DHCP reads it, and EditDHCP changes it.
	DHCPOptions *DHCPOptions
	// Leases is indexed by the family.
	Leases [2]LeaseUse

	// Ifupdown is zero for a link that no interfaces file names.
	Ifupdown Ifupdown
}

// Ifupdown is what only an interfaces file can say of a link.
type Ifupdown struct {
	// Stanzas are in file order. A link that another's stanza implies has none.
	Stanzas []*Stanza
	// Classes are the words of the allow-CLASS lines that name the link, "auto" included.
	Classes []string
	// IdleAliases are the labels, such as eth0:1, whose addresses, gateways and stanzas wait for "netup up". They are sorted.
	IdleAliases []string
	// Requires are the links that its "requires" options name, and Master the one that it names as its master.
	Requires []string
	Master   string
	// NoAutoDown spares the link when all links are taken down.
	NoAutoDown bool
	// Derived is set for a link that an option of its parent stands for. It starts with that parent.
	Derived bool
}

// TakesMembers reports whether it has members, by name or by pattern.
func (l *Link) TakesMembers() bool { return len(l.Members) > 0 || len(l.MemberPatterns) > 0 }

// HasCommand reports whether a stanza has a command in that phase.
func (l *Link) HasCommand(phase Phase) bool {
	return slices.ContainsFunc(l.Ifupdown.Stanzas, func(s *Stanza) bool {
		return slices.ContainsFunc(s.Commands, func(c Command) bool { return c.Phase == phase })
	})
}

// Autoconfigures reports whether it asks routers or DHCPv6 for its IPv6 addresses.
func (l *Link) Autoconfigures() bool { return l.IPv6 != IPv6Unasked && l.IPv6 != IPv6LinkLocal }

// RefusesSLAAC reports whether its sysctls keep the kernel from making addresses from the routers' prefixes.
func (l *Link) RefusesSLAAC() bool {
	return slices.Contains(l.Sysctls, Sysctl{IPv6, "autoconf", "0"}) || slices.Contains(l.Sysctls, Sysctl{IPv6, "accept_ra", "0"})
}

// AsksLease reports whether it asks a server or the routers for an address of that family.
func (l *Link) AsksLease(f Family) bool {
	return f == IPv4 && l.DHCP4 || f == IPv6 && l.Autoconfigures()
}

// Lower returns the names of the links that it stands on.
func (l *Link) Lower() []string {
	if l.Parent == "" {
		return l.Members
	}
	return append([]string{l.Parent}, l.Members...)
}

// Addressed reports whether it asks for an address of its own.
func (l *Link) Addressed() bool { return len(l.Addresses) > 0 || l.DHCP4 || l.IPv6 != IPv6Unasked }

// Asks reports whether it asks for an address of that family. Those of idle aliases do not count.
func (l *Link) Asks(f Family) bool {
	return (f == IPv4 && l.DHCP4) || (f == IPv6 && l.IPv6 != IPv6Unasked) ||
		slices.ContainsFunc(l.Addresses, func(a Address) bool { return FamilyOf(a.Prefix.Addr()) == f && !l.Idle(a.Label) })
}

// Idle reports whether a label is among the IdleAliases.
func (l *Link) Idle(label string) bool {
	_, found := slices.BinarySearch(l.Ifupdown.IdleAliases, label)
	return found
}

// HasCommands reports whether a stanza has a command, in any phase.
func (l *Link) HasCommands() bool {
	return slices.ContainsFunc(l.Ifupdown.Stanzas, func(s *Stanza) bool { return len(s.Commands) > 0 })
}

// BaseOf returns the link that an alias such as eth0:1 is on. Any other name, or a key that is a MAC, is its own base.
func BaseOf(name string) string {
	if base, label, _ := strings.Cut(name, ":"); !strings.Contains(label, ":") {
		return base
	}
	return name
}

// Select says how a Link finds its device.
type Select uint8

// The ways to find a device.
const (
	ByName Select = iota
	ByMAC
	// FirstFit takes one of the NICs that fit: the first that works.
	FirstFit
	// ByPattern and EveryNIC make the Link a template for any number of devices. EveryNIC takes only wired NICs that have no master.
	ByPattern
	EveryNIC
	// Unmanaged keeps the devices that fit from all later links. Only a reader's result has such a link.
	Unmanaged
)

// Matched reports whether people know the link by the name of the device that it has picked, and not by its Name.
func (l *Link) Matched() bool {
	return l.Select != ByName || len(l.Match.Conditions) > 0 && l.Source != Arguments
}

// IsTemplate reports whether the link stands for any number of devices.
func (l *Link) IsTemplate() bool { return l.Select == ByPattern || l.Select == EveryNIC }

// Start says what brings a link up, other than a started link that stands on it.
type Start uint8

// The ways to start. A link from the kernel arguments is Auto.
const (
	OnRequest Start = iota
	// Needed starts a link because a started one requires it, without standing on it.
	Needed
	Hotplug
	Auto
)

// Need overrides the rule for which links "online" waits for.
type Need uint8

// The values of the netup-required option.
const (
	NeedByRule Need = iota
	NeedOptional
	NeedRequired
	NeedForever
)

// IPv6Method is how a link gets IPv6 addresses beside its static ones.
type IPv6Method uint8

// The IPv6 methods.
const (
	// IPv6Unasked leaves router advertisements to the kernel, and awaits nothing.
	IPv6Unasked IPv6Method = iota
	// IPv6Auto is SLAAC, with DHCPv6 where the router's M or O flag asks for it.
	IPv6Auto
	// IPv6Stateless is SLAAC, with a DHCPv6 request for DNS whatever the flags say.
	IPv6Stateless
	// IPv6DHCP is stateful DHCPv6 whatever the flags say, with routes from advertisements.
	IPv6DHCP
	// IPv6Either is IPv6Auto, then stateful DHCPv6 if that gives no address.
	IPv6Either
	// IPv6LinkLocal needs no address but the link-local one.
	IPv6LinkLocal
)

// HasSecret reports whether one of the link's settings is a key.
func (l *Link) HasSecret() bool {
	return slices.ContainsFunc(l.Settings, func(s Setting) bool { return s.SecretAt != nil })
}
