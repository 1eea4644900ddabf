package keyfile

import (
	"slices"
	"testing"

	"github.com/netup/netup/internal/core/model"
)

// FuzzParse holds the reader to what package config relies on.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		everyType(), static + ",192.0.2.1 | route1=10.0.0.0/8,,5 | route1_options=table=7,src=192.0.2.5 | routing-rule1=priority 1 table 7 | dns=10.0.0.1;",
		"NIC - | multi-connect=3 | master=br0 | [bridge-port] | vlans=5 pvid | [match] | interface-name=e*;eth0;!x || KIND bridge br0 | [bridge] | vlan-filtering=1",
		"[vlan] | id=5 | parent=eth0 || NIC eth0 | autoconnect=false | [ipv6] | dhcp-duid=00:01:02 || [bond] | options=mode=1 | interface-name=b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c := parse(text)
		keys := map[string]bool{}
		for _, l := range c.Links {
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
				slices.ContainsFunc(slices.Concat(l.Routes, l.Gateways), func(r model.Route) bool { return !r.To.IsValid() }) {
				t.Errorf("%s has a bad address or route: %s", l.Name, describe(c))
			}
		}
		for _, p := range c.Problems {
			if p.Pos.File == "" {
				t.Errorf("no place: %s", p)
			}
		}
	})
}
