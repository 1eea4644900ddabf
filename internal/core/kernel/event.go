// Package kernel holds what netup and the kernel say to each other, as plain values: events come in, and changes go out.
package kernel

import (
	"cmp"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Link is a link as the kernel shows it.
type Link struct {
	Index    int
	Name     string
	AltNames []string
	// Kind is the kernel's, such as "veth". It is empty for most hardware.
	Kind string
	// Parent is the index of the link that this one stands on, if that is in this namespace.
	Parent int
	Master int
	// Peer is the index of the other end of a pair, if that is in this namespace.
	Peer int
	// Table is the routing table of a VRF and of each link in it.
	Table uint32

	Ethernet, Loopback, NoARP bool
	Up                        bool
	// Carrier is set once the link is operationally up, so that the kernel really sends on it.
	Carrier bool
	// CarrierChanges reveals a flap whose events were merged or lost.
	CarrierChanges uint32
	// IPv6 is false where the kernel or this link has it turned off.
	IPv6 bool

	MTU int
	MAC model.MAC
	// PermanentMAC is the hardware's own. For a bond member without one, it is the address from before it joined.
	PermanentMAC model.MAC
	Description  string

	// Data is IFLA_INFO_DATA and PortData is IFLA_INFO_SLAVE_DATA. Only the kind reads them.
	Data, PortData Attrs
	// Flood holds the addresses, in order, to which a tunnel copies each broadcast and each frame for an unknown MAC.
	Flood []netip.Addr
	// WireGuard is nil on a link of another kind.
	WireGuard *WireGuard
}

// Repeats reports whether a link is just as it was before. A WireGuard link never is, since its handshakes age.
// Every event of a link comes through here, and reflection would take a twentieth of a bring-up.
func (l *Link) Repeats(was *Link) bool {
	return l.Index == was.Index && l.Name == was.Name && slices.Equal(l.AltNames, was.AltNames) && l.Kind == was.Kind &&
		l.Parent == was.Parent && l.Master == was.Master && l.Peer == was.Peer && l.Table == was.Table &&
		l.Ethernet == was.Ethernet && l.Loopback == was.Loopback && l.NoARP == was.NoARP && l.Up == was.Up &&
		l.Carrier == was.Carrier && l.CarrierChanges == was.CarrierChanges && l.IPv6 == was.IPv6 &&
		l.MTU == was.MTU && l.MAC == was.MAC && l.PermanentMAC == was.PermanentMAC && l.Description == was.Description &&
		l.Data == was.Data && l.PortData == was.PortData && slices.Equal(l.Flood, was.Flood) &&
		l.WireGuard == nil && was.WireGuard == nil
}

// InVRF reports whether the master only picks the link's routing table, and takes none of its frames.
func (l *Link) InVRF() bool { return l.Master != 0 && l.Table != model.TableMain }

// IsPort reports whether the link is Ethernet hardware, or what stands in for it in a container.
func (l *Link) IsPort() bool {
	return l.Ethernet && slices.Contains([]string{"", "dsa", "veth", "macvlan", "ipvlan", "netkit"}, l.Kind)
}

// IsNIC reports whether the link is hardware, or a port with the name of a NIC.
func (l *Link) IsNIC() bool {
	return l.IsPort() && (l.Kind == "" || l.Kind == "dsa" || strings.HasPrefix(l.Name, "eth") || strings.HasPrefix(l.Name, "en"))
}

// IsTunnel reports whether the link's packets leave inside others, by another link, and no neighbour answers on it.
func (l *Link) IsTunnel() bool {
	return l.Kind != "" && l.Kind != "ppp" && !l.IsPort() && (!l.Ethernet || l.NoARP)
}

// OwnMAC returns the link's address from before a master or an option changed it, where the kernel knows that.
func (l *Link) OwnMAC() model.MAC { return cmp.Or(l.PermanentMAC, l.MAC) }

// VLANRange is a run of VLAN ids on a bridge port, or on the bridge itself.
type VLANRange struct {
	First, Last    uint16
	PVID, Untagged bool
}

// Addr is an address on a link.
type Addr struct {
	Index int
	// Prefix is the local address, with the prefix length that the kernel holds.
	Prefix    netip.Prefix
	Peer      netip.Addr
	Broadcast netip.Addr
	// Label is empty unless it differs from the link's name.
	Label string
	Scope model.Scope
	// Valid and Preferred are in seconds from the moment of the event or the change.
	Valid, Preferred uint32
	// Metric is that of the route to its subnet. Zero is the kernel's default.
	Metric uint32

	// An event calls a tentative address Optimistic only once the kernel takes packets for it.
	Tentative, Optimistic, DADFailed, NoDAD bool
	// NoSubnet is set for an address for whose subnet the kernel makes no route.
	NoSubnet bool
	// Autoconfigured is set for an address that the kernel's SLAAC made, also a temporary one. A change ignores it.
	Autoconfigured bool
	// Secondary is set for an IPv4 address that came after another of its subnet. A change ignores it.
	Secondary bool
}

// Usable reports whether packets can be sent from the address.
func (a Addr) Usable() bool { return !a.DADFailed && (!a.Tentative || a.Optimistic) }

// Forever is the lifetime of a permanent address.
const Forever = ^uint32(0)

// Event is a change that the kernel reports. Each carries the whole new value.
type Event interface{ event() }

type (
	// LinkSeen says that a link is new or has changed.
	LinkSeen struct{ Link Link }
	// LinkGone says that a link has left this namespace.
	LinkGone struct{ Index int }
	// VLANsSeen gives all the bridge VLANs of a port or a bridge.
	VLANsSeen struct {
		Index int
		VLANs []VLANRange
	}
	// AddrSeen says that an address is new or has changed.
	AddrSeen struct{ Addr Addr }
	// AddrGone says that an address was removed.
	AddrGone struct{ Addr Addr }
	// RouteSeen says that a route is there. Only routes that are Reported have this event.
	RouteSeen struct {
		Route Route
		// Replaces says that it took the place of the route with the same table, destination and metric.
		// If a route that is not Reported does so, its RouteGone follows at once.
		Replaces bool
		// Lifetime is what is left of an IPv6 route's life. Zero is for ever, or not known yet.
		// A router renews its routes in silence, so the event that tells of it comes late.
		Lifetime time.Duration
	}
	// RouteGone says that a route was removed, or has expired.
	// IPv4 routes that go with their link or address have no such event.
	RouteGone struct{ Route Route }
	// RuleSeen says that a rule is there.
	RuleSeen struct{ Rule Rule }
	// RuleGone says that a rule was removed.
	RuleGone struct{ Rule Rule }
	// RoutingChanged says that some route, rule or next-hop object has changed, whether it has an event
	// of its own or not. One stands for any number of changes. A change to a link or an address can
	// alter a packet's path without it.
	RoutingChanged struct{}
	// NeighbourChanged says that the entry of a watched neighbour is worth reading again.
	// After a Dump, all are.
	NeighbourChanged struct {
		Index int
		Addr  netip.Addr
	}
	// Dump comes first, and again after lost events. Its Events are all that exists, links first.
	Dump struct{ Events []Event }
)

func (LinkSeen) event()         {}
func (LinkGone) event()         {}
func (VLANsSeen) event()        {}
func (AddrSeen) event()         {}
func (AddrGone) event()         {}
func (RouteSeen) event()        {}
func (RouteGone) event()        {}
func (RuleSeen) event()         {}
func (RuleGone) event()         {}
func (RoutingChanged) event()   {}
func (NeighbourChanged) event() {}
func (Dump) event()             {}
