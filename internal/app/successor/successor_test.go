package successor

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

func leasedLink(name string) Link {
	lease := &proto.Lease{Addresses: []proto.LeasedAddress{{Prefix: netip.MustParsePrefix("192.0.2.9/24")}}}
	return Link{Name: name, Index: 2, Config: &model.Link{DHCP4: true}, Lease4: lease, Vital: true}
}

func TestOwnNetworkFiles(t *testing.T) {
	root := fstest.MapFS{}
	for path, text := range map[string]string{
		"usr/lib/systemd/network/10-masked.network":         "[Network]\nDHCP=yes\n",
		"etc/systemd/network/10-masked.network":             "",
		"usr/lib/systemd/network/20-early.network":          "[Network]\nDHCP=yes",
		"etc/systemd/network/20-early.network.d/local.conf": "[Network]\nDHCP=ipv6\n",
		"usr/lib/systemd/network/80-default.network":        "[Network]\nDHCP=yes\n",
		"etc/systemd/network/wired.network":                 "\ufeff[Network]\r\n\tDHCP = True\r\n#DHCP=no\r\n",
	} {
		root[path] = &fstest.MapFile{Data: []byte(text)}
	}
	files := readNetworkFiles(root)
	if len(files) != 2 || files[0].dhcp != [2]bool{false, true} || len(files[0].dropIns) != 1 || files[1].dhcp != [2]bool{true, true} {
		t.Errorf("got %+v", files)
	}
}

func TestWhoGetsAStack(t *testing.T) {
	port, bridge := Link{Name: "eth0", Config: &model.Link{}}, leasedLink("br0")
	bridge.Lower = []string{"eth0"}
	links := []Link{port, bridge, leasedLink("eth1")}
	for name, c := range map[string]struct {
		system System
		want   []manager
	}{
		"a stanza for one link of it": {System{networkManager: true, interfaces: map[string]*model.Link{"eth0": {}}}, []manager{ifupdown, ifupdown, networkManager}},
		"a manual stanza":             {System{networkd: true, interfaces: map[string]*model.Link{"br0": {}}}, []manager{networkd, networkd, networkd}},
		"a stanza with DHCP":          {System{networkd: true, interfaces: map[string]*model.Link{"br0": {DHCP4: true}}}, []manager{ifupdown, ifupdown, networkd}},
		"no stanza":                   {System{interfaces: map[string]*model.Link{}}, []manager{ifupdown, ifupdown, ifupdown}},
	} {
		var got []manager
		for _, l := range links {
			got = append(got, c.system.managerOf(c.system.claimedByIfupdown(links)[l.Name]))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	l := leasedLink("eth0")
	l.Config.EditDHCP().VendorClass = "a\nExecStart=/bin/false %n $HOME \"\\"
	for _, s := range []System{
		{networkManager: true}, {networkd: true},
		{interfaces: map[string]*model.Link{}, dhcpcd: "/sbin/dhcpcd"}, {interfaces: map[string]*model.Link{}, dhclient: "/sbin/dhclient"},
	} {
		h := s.plan([]Link{l, leasedLink("e*;x")})
		if len(h.files) == 0 || len(h.notes) != 1 {
			t.Errorf("%+v: %d files, and the notes %q", s, len(h.files), h.notes)
		}
		for _, f := range h.files {
			if !strings.HasPrefix(f.path, "/run/") || strings.Contains(f.text, "\nExecStart=/bin/false") || strings.Contains(f.path+f.text, "e*;x") {
				t.Errorf("%s:\n%s", f.path, f.text)
			}
		}
	}
	if got := unitWord(l.Config.DHCP().VendorClass); got != `"a\nExecStart=/bin/false %%n $$HOME \"\\"` {
		t.Errorf("got %s", got)
	}
}
