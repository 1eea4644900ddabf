package world

import (
	"net/netip"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// Record is what the engine remembers of a link beyond its configuration and what the kernel
// shows. Most static links need none. Its JSON form is part of the state format.
type Record struct {
	// Name is the link's, or an alias such as eth0:1.
	Name string `json:"name"`

	// LeaseMAC is the address under which the leases were got. They hold for no other.
	LeaseMAC model.MAC    `json:"lease_mac,omitzero"`
	DHCP4    *proto.Lease `json:"dhcp4,omitempty"`
	DHCP6    *proto.Lease `json:"dhcp6,omitempty"`
	// Heritage too holds only for LeaseMAC.
	Heritage *Heritage `json:"heritage,omitempty"`
	// MAC is the address that netup chose, and MACFrom the member that it came from. A random one has no member,
	// and one that was taken over from another manager names the link itself.
	MAC     model.MAC `json:"mac,omitzero"`
	MACFrom string    `json:"mac_from,omitempty"`

	// The rest holds for this boot only.

	Hold Hold `json:"hold,omitempty"`
	// Index is the device that the fields below are about.
	Index int `json:"index,omitempty"`
	// GivenMAC is the address that an option gave the device, and OriginalMAC the one to go back to without that option.
	GivenMAC    model.MAC `json:"given_mac,omitzero"`
	OriginalMAC model.MAC `json:"original_mac,omitzero"`
	// Renamed is set when netup gave a NIC this name.
	Renamed Renamed `json:"renamed,omitzero"`
	// Routers is what was learnt from router advertisements on that device.
	Routers *proto.Lease `json:"routers,omitempty"`
	// Hooks are the digests of the hooks that have been started.
	Hooks        []string      `json:"hooks,omitempty"`
	HookFailures []HookFailure `json:"hook_failures,omitempty"`
	// Dropped are the routes that the link's own hooks removed, or the last manager lacked, which netup therefore leaves out.
	Dropped []model.Route `json:"dropped_routes,omitempty"`
	// DroppedBy holds the digest of the hook that removed each of them.
	DroppedBy []string `json:"dropped_by,omitempty"`
	// Confirmed is one more than the link's count of carrier changes when its leases were last known to hold.
	Confirmed uint32 `json:"confirmed,omitempty"`
	// MTUDue says that the MTU is not the wanted one because the kernel refused it, and not because of a hook.
	MTUDue bool `json:"mtu_due,omitempty"`
	// Former are the addresses of earlier leases that the kernel has so far refused to remove.
	Former []netip.Prefix `json:"former_addresses,omitempty"`
	// Forced6 says that the DHCPv6 lease was asked for by a configuration, and not by a router.
	Forced6 bool `json:"dhcp6_forced,omitempty"`
	// Clearing says that the link should be down, but still has something of netup's.
	Clearing bool `json:"clearing,omitempty"`
	// Inherited says that another manager brought the link up, and so has run its hooks.
	Inherited bool `json:"inherited,omitempty"`
}

// Heritage is what dhcpcd did on a link though its stanza asks only for DHCPv4. netup goes on with
// that after a takeover. A Heritage never changes.
type Heritage struct {
	// IPv6 is set when it took addresses and name servers from routers and DHCPv6.
	IPv6 bool `json:"ipv6,omitempty"`
	// DespiteSysctls is set when it did so though the configuration turns that off in the kernel.
	DespiteSysctls bool `json:"despite_sysctls,omitempty"`
	// SLAAC are the addresses that it made, and that the kernel would not.
	SLAAC []netip.Prefix `json:"slaac,omitempty"`
	// LongHostname is set when it adds the lease's domain to the lease's host name.
	LongHostname bool `json:"long_hostname,omitempty"`
}

// Renamed says which NIC netup has renamed, and the name that it had before.
type Renamed struct {
	Index int    `json:"index"`
	From  string `json:"from"`
	// AltOf is the index of the link that had the new name as an alternative one, and is to get it back.
	AltOf int `json:"alt_of,omitempty"`
}

// Hold is what "netup up" or "netup down" last asked for.
type Hold string

// The holds.
const (
	HoldNone Hold = ""
	HoldUp   Hold = "up"
	HoldDown Hold = "down"
)

// Empty reports whether there is nothing to remember.
func (r Record) Empty() bool {
	return r.DHCP4 == nil && r.DHCP6 == nil && r.Routers == nil && r.MAC.IsZero() && r.GivenMAC.IsZero() && r.Hold == HoldNone && len(r.Hooks) == 0 && len(r.Dropped) == 0 && !r.Inherited && !r.Clearing && r.Renamed == Renamed{}
}

// Lasting returns the part that outlasts a reboot.
func (r Record) Lasting() Record {
	kept := Record{Name: r.Name, LeaseMAC: r.LeaseMAC, DHCP4: r.DHCP4.Expired(), DHCP6: r.DHCP6.Expired(), Heritage: r.Heritage}
	if r.MACFrom != "" {
		kept.MAC, kept.MACFrom = r.MAC, r.MACFrom
	}
	return kept
}
