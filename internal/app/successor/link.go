package successor

import (
	"cmp"
	"net"
	"net/netip"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Link is a link as netup leaves it.
type Link struct {
	Name  string
	Index int
	MAC   model.MAC
	// Lower holds the members or the parent.
	Lower []string
	// Master is empty unless the link is a member. MasterKind goes with it.
	Master, MasterKind string
	Config             *model.Link
	Spec               kind.Spec

	// Static are the addresses that no lease gave, and Routes the routes, the default ones included.
	Static []netip.Prefix
	Routes []model.Route
	// DNS leaves out what leases gave, since the next manager learns that itself.
	DNS           model.DNS
	IgnorePeerDNS bool
	// Lease4 and Lease6 are nil, or have an address.
	Lease4, Lease6 *proto.Lease
	// Metric is that of the IPv4 default route, or nil. A new route with another would reorder the links.
	Metric *uint32
	// Vital says that a disk may hang on the link. The files of a manager that lets it go are then out of reach.
	Vital bool
}

// Describe returns the links that are in use, each after those that it stands on.
func Describe(plan *kind.Plan, status *client.Status, records []world.Record, vital bool) (links []Link) {
	stored, seen := map[string]world.Record{}, map[string]bool{}
	for _, r := range records {
		stored[r.Name] = r
	}
	var add func(name string)
	add = func(name string) {
		state := status.Links[name]
		if seen[name] || name == model.Loopback || state.Index == 0 || state.State == client.StateDown || state.State == client.StateFailed {
			return
		}
		seen[name] = true
		for _, lower := range state.Lower {
			add(lower)
		}
		if l, inUse := describe(plan, name, state, stored[name]); inUse {
			l.MasterKind, l.Vital = status.Links[l.Master].Kind, vital
			l.Name, l.Lower = kernelName(status, name), nil
			for _, lower := range state.Lower {
				l.Lower = append(l.Lower, kernelName(status, lower))
			}
			links = append(links, l)
		}
	}
	for _, name := range list.Keys(status.Links) {
		add(name)
	}
	return links
}

// kernelName differs from the status's name for a link that is configured by an alternative name.
func kernelName(status *client.Status, name string) string {
	if nic, err := net.InterfaceByIndex(status.Links[name].Index); err == nil {
		return nic.Name
	}
	return name
}

func describe(plan *kind.Plan, name string, state client.Link, r world.Record) (l Link, inUse bool) {
	l = Link{Index: state.Index, Master: state.Master}
	l.MAC, _ = model.ParseMAC(state.MAC) // A tunnel has none.
	l.Config = configOf(plan, name, state)
	if l.Config == nil {
		return l, false
	}
	// A NIC that was only tried is the next manager's to try again.
	if l.Config.Select == model.EveryNIC && len(state.Addresses) == 0 {
		return l, false
	}
	l.Spec = plan.Specs[l.Config.Name]
	if state.Lease != nil && r.DHCP4.Address().IsValid() {
		l.Lease4 = r.DHCP4
	}
	if state.Lease6 != nil && r.DHCP6.Address().IsValid() {
		l.Lease6 = r.DHCP6
	}
	if i := slices.IndexFunc(state.Gateways, func(g client.Gateway) bool { return g.Address.Is4() }); i >= 0 {
		l.Metric = &state.Gateways[i].Metric
	}
	l.takeStatic(state)
	if l.addressed() {
		l.DNS.Servers = list.Add(slices.Clone(l.Config.DNS.Servers), plan.DNS.Servers...)
		l.DNS.Search = slices.DeleteFunc(slices.Concat(l.Config.DNS.Search, plan.DNS.Search), func(domain string) bool { return !plain(domain) })
		l.IgnorePeerDNS = plan.IgnorePeerDNS
	}
	return l, true
}

// configOf returns the configuration that a link has now, or nil for a link that is not netup's.
func configOf(plan *kind.Plan, name string, state client.Link) *model.Link {
	for _, c := range plan.Links {
		if c.Name == cmp.Or(state.Key, name) && (c.Select == model.ByName || state.Master == "") {
			return c
		}
	}
	if state.Master != "" {
		return &model.Link{Name: name}
	}
	return nil
}

func (l *Link) takeStatic(state client.Link) {
	// A static address for "any NIC" is on one of them only.
	has := func(a model.Address) bool {
		return slices.ContainsFunc(state.Addresses, func(p netip.Prefix) bool { return p.Addr() == a.Prefix.Addr() })
	}
	for _, a := range l.Config.Addresses {
		if l.Config.Idle(a.Label) || l.Config.Select == model.EveryNIC && !has(a) {
			continue
		}
		if l.Static = append(l.Static, a.Prefix); a.Peer.IsValid() {
			l.Routes = append(l.Routes, model.Route{To: netip.PrefixFrom(a.Peer, a.Prefix.Bits()).Masked()})
		}
	}
	if len(l.Static) == 0 && len(l.Config.Addresses) > 0 && !l.Config.DHCP4 {
		return
	}
	for _, r := range slices.Concat(l.Config.Gateways, l.Config.Routes) {
		if i := slices.IndexFunc(state.Gateways, func(g client.Gateway) bool { return g.Address == r.Via }); i >= 0 && r.IsGateway() {
			r.Metric = &state.Gateways[i].Metric
		}
		if r.OnLink = r.Via.IsValid() && (r.OnLink || r.Adjacent || r.IsGateway()); r.Type == model.Unicast && !l.Config.Idle(r.Label) {
			l.Routes = append(l.Routes, r)
		}
	}
}

func (l *Link) addressed() bool {
	return len(l.Static) > 0 || l.Config.DHCP4 || l.Config.Autoconfigures()
}

func (l *Link) leased() bool { return l.Lease4 != nil || l.Lease6 != nil }

// clientID returns the option 61 that the DHCP server knows the link by, or nil if it sends none.
func (l *Link) clientID() []byte {
	switch {
	case l.Lease4 != nil:
		return l.Lease4.ClientID
	case l.Config.DHCP().NoClientID || len(l.Config.DHCP().ClientID) > 0:
		return l.Config.DHCP().ClientID
	}
	return l.macID()
}

// macID is the client id of type 1.
func (l *Link) macID() []byte { return append([]byte{1}, l.MAC[:]...) }

func (l *Link) ignoresDNS(f model.Family) bool {
	return l.IgnorePeerDNS || l.Config.Leases[f].IgnoreDNS
}

// only returns the items whose address is of that family.
func only[T any](f model.Family, items []T, address func(T) netip.Addr) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return model.FamilyOf(address(item)) != f })
}
