package networkd

import (
	"slices"
	"testing"

	"github.com/netup/netup/internal/core/model"
)

// FuzzParse holds the reader to what package config relies on.
func FuzzParse(f *testing.F) {
	f.Add(eth0 + "Address=192.0.2.5/24|DHCP=yes|DNS=::1|[Route]|Gateway=192.0.2.1|Table=7|[RoutingPolicyRule]|From=10.0.0.0/8|[DHCP]|DUIDType=3")
	f.Add(networkFile("a", "Name=e* b|MACAddress=02:00:00:00:00:01") + "Bond=b|VLAN=v|[BridgeVLAN]|PVID=2" + netdevFile("b", "bond") + "[Bond]|MIIMonitorSec=1s" + netdevFile("v", "vlan"))
	f.Add(networkFile("a", "Kind=!*|Property=A=\"b\"") + "Bridge=b|Tunnel=t" + netdevFile("b", "veth") + "[Peer]|Name=c" + netdevFile("t", "gre") + "-- t.netdev.d/a.conf --|[Tunnel]|Key=1\\|2")
	f.Fuzz(func(t *testing.T, text string) {
		c := parse(text, testHost)
		keys := map[string]bool{}
		for _, l := range c.Links {
			if l.Select == model.Unmanaged {
				continue
			}
			if l.Name == "" || keys[l.Name] {
				t.Fatalf("the key %q is empty or repeated", l.Name)
			}
			keys[l.Name] = true
		}
		for _, l := range c.Links {
			if slices.ContainsFunc(l.Lower(), func(key string) bool { return !keys[key] }) {
				t.Errorf("%s stands on %q, which are not all listed", l.Name, l.Lower())
			}
			if slices.ContainsFunc(l.Addresses, func(a model.Address) bool { return !a.Prefix.IsValid() }) ||
				slices.ContainsFunc(slices.Concat(l.Routes, l.Gateways, l.LeaseRoutes), func(r model.Route) bool {
					return !r.To.IsValid() || r.Via.IsValid() && r.Via.Is4() != r.To.Addr().Is4()
				}) {
				t.Errorf("a bad address or route: %s", describeLink(l))
			}
		}
		for _, p := range c.Problems {
			if p.Pos.File == "" {
				t.Errorf("no place: %s", p)
			}
		}
	})
}
