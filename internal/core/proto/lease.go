package proto

import (
	"math"
	"net/netip"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

// Lease is what a DHCP server or the routers gave. Its JSON form is part of the state format.
// Every text in it has been validated, and has no control character.
type Lease struct {
	// Addresses are empty for stateless DHCPv6, and for routers unless Config.SLAAC asks for some.
	Addresses []LeasedAddress `json:"addresses,omitempty"`
	// Routes include the default one. On-link routes come first.
	Routes []model.Route `json:"routes,omitempty"`
	// SpareRouters are the further routers of option 3, in order, when the default route comes from that option.
	SpareRouters []netip.Addr `json:"spare_routers,omitempty"`
	DNS          []netip.Addr `json:"dns,omitempty"`
	Domain       string       `json:"domain,omitempty"`
	// Search is searched after Domain, which it may repeat.
	Search []string     `json:"search,omitempty"`
	NTP    []netip.Addr `json:"ntp,omitempty"`
	// NTPNames are the time servers that DHCPv6 gives by name.
	NTPNames []string `json:"ntp_names,omitempty"`
	MTU      int      `json:"mtu,omitempty"`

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

	// Gateway is a router of a DHCPv4 lease that has answered. It identifies the network (RFC 4436).
	Gateway Neighbour `json:"gateway,omitzero"`
	// Dates are Acquired and Expires by the wall clock, which alone means something after a reboot.
	Dates Dates `json:"dates,omitzero"`
	// Remembered is set only by Expired. It is the whole lease without its boot-clock times, which
	// a DHCPv4 machine may use again when no server answers.
	Remembered *Lease `json:"remembered,omitempty"`

	// Advertised is what a routers machine needs in order to go on after a restart.
	Advertised Advertised `json:"advertised,omitzero"`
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

// Neighbour is a host on the link.
type Neighbour struct {
	Addr netip.Addr `json:"address"`
	MAC  model.MAC  `json:"mac"`
}

// Dates are the ends of a lease, in seconds since 1970. Both are zero when the clock was not set.
type Dates struct {
	Acquired int64 `json:"acquired_unix,omitempty"`
	Expires  int64 `json:"expires_unix,omitempty"`
}

// NoEnd is the Dates.Expires of an infinite lease, which needs no clock.
const NoEnd int64 = math.MaxInt64

// Advertised is what the routers of a link have said, with the end of each lifetime.
type Advertised struct {
	Routers []Router                 `json:"routers,omitempty"`
	DNS     []Timed[netip.Addr]      `json:"dns,omitempty"`
	Search  []Timed[string]          `json:"search,omitempty"`
	Routes  []Timed[AdvertisedRoute] `json:"routes,omitempty"`
	// Prefixes are those for SLAAC, each with the router that offers it as its Via.
	Prefixes []Timed[AdvertisedRoute] `json:"prefixes,omitempty"`
}

// AdvertisedRoute is a router's default route, or a more specific one (RFC 4191).
type AdvertisedRoute struct {
	To  netip.Prefix `json:"to"`
	Via netip.Addr   `json:"via"`
	// Preference is 1 for high and -1 for low.
	Preference int8 `json:"preference,omitempty"`
}

// Router is an IPv6 router with its M, O and A flags.
type Router struct {
	Address    netip.Addr `json:"address"`
	Managed    bool       `json:"managed,omitempty"`
	Other      bool       `json:"other,omitempty"`
	Autonomous bool       `json:"autonomous,omitempty"`
}

// Timed is a value with the end of its lifetime.
type Timed[T comparable] struct {
	Value T             `json:"value"`
	Until clock.Instant `json:"until_ns"`
}

// Identity returns a copy that serves only to ask for the same addresses under the same identity.
func (l *Lease) Identity() *Lease {
	if l == nil {
		return nil
	}
	old := &Lease{ClientID: l.ClientID, NoClientID: l.NoClientID, IAID: l.IAID}
	for _, a := range l.Addresses {
		old.Addresses = append(old.Addresses, LeasedAddress{Prefix: a.Prefix})
	}
	return old
}

// Expired returns what is kept of a lease that is no longer on its link: its Identity, and
// Remembered if the lease has a Gateway by which to recognise its network.
func (l *Lease) Expired() *Lease {
	old := l.Identity()
	switch {
	case l == nil:
	case l.Gateway.Addr.IsValid():
		whole := *l
		whole.Addresses, whole.Acquired, whole.Renew, whole.Rebind, whole.Expires = old.Addresses, 0, 0, 0, 0
		old.Remembered = &whole
	default:
		old.Remembered = l.Remembered
	}
	return old
}
