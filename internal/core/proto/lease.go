package proto

import (
	"net/netip"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

// Lease is what a DHCP server or the routers gave. Its JSON form is part of the state format.
// Every text in it has been validated, and has no control character.
type Lease struct {
	// Addresses are empty for routers and for stateless DHCPv6.
	Addresses []LeasedAddress `json:"addresses,omitempty"`
	// Routes include the default one. On-link routes come first.
	Routes []model.Route `json:"routes,omitempty"`
	DNS    []netip.Addr  `json:"dns,omitempty"`
	Domain string        `json:"domain,omitempty"`
	Search []string      `json:"search,omitempty"`
	NTP    []netip.Addr  `json:"ntp,omitempty"`
	MTU    int           `json:"mtu,omitempty"`

	Hostname   string     `json:"hostname,omitempty"`
	RootPath   string     `json:"root_path,omitempty"`
	BootFile   string     `json:"boot_file,omitempty"`
	NextServer netip.Addr `json:"next_server,omitzero"`
	// AzureEndpoint is option 245.
	AzureEndpoint netip.Addr `json:"azure_endpoint,omitzero"`

	Server     netip.Addr `json:"server,omitzero"`
	ServerDUID []byte     `json:"server_duid,omitempty"`
	// ClientID is the option 61 or the DUID that got the lease. NoClientID says that none was sent.
	ClientID   []byte `json:"client_id,omitempty"`
	NoClientID bool   `json:"no_client_id,omitempty"`
	IAID       uint32 `json:"iaid,omitempty"`

	// The last three are clock.Never for an infinite lease. All are zero in a lease from an earlier boot.
	Acquired clock.Instant `json:"acquired_ns,omitempty"`
	Renew    clock.Instant `json:"renew_ns,omitempty"`
	Rebind   clock.Instant `json:"rebind_ns,omitempty"`
	Expires  clock.Instant `json:"expires_ns,omitempty"`

	// Managed, Other and Autonomous are the routers' M, O and A flags.
	Managed    bool `json:"-"`
	Other      bool `json:"-"`
	Autonomous bool `json:"-"`
}

// LeasedAddress is an address with the ends of its lifetimes.
type LeasedAddress struct {
	Prefix    netip.Prefix  `json:"prefix"`
	Preferred clock.Instant `json:"preferred_ns,omitempty"`
	Valid     clock.Instant `json:"valid_ns,omitempty"`
}

// Address returns the first address of a lease, which may be nil, or the zero Prefix.
func (l *Lease) Address() netip.Prefix {
	if l == nil || len(l.Addresses) == 0 {
		return netip.Prefix{}
	}
	return l.Addresses[0].Prefix
}

// Expired returns a copy that serves only to ask for the same addresses under the same identity.
func (l *Lease) Expired() *Lease {
	if l == nil {
		return nil
	}
	old := &Lease{ClientID: l.ClientID, NoClientID: l.NoClientID, IAID: l.IAID}
	for _, a := range l.Addresses {
		old.Addresses = append(old.Addresses, LeasedAddress{Prefix: a.Prefix})
	}
	return old
}
