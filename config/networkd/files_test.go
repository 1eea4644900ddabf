package networkd

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/input/inputtest"
	"github.com/netup/netup/internal/kinds"
)

func TestFiles(t *testing.T) {
	check(t, testHost, map[string]example{
		"the earlier folder wins": {
			"-- /run/systemd/network/a.network --|[Match]|Name=eth1|" + eth0, want("eth0:")},
		"masks": {
			"-- a.network --|" + inputtest.Null + "|-- b.network --|-- /run/systemd/network/a.network --|[Match]|Name=eth1" +
				"|-- /run/systemd/network/b.network --|[Match]|Name=eth2", nil},
		"names sort bytewise, across folders": {
			networkFile("9-a", "Name=eth0") + "DHCP=ipv4" + networkFile("/run/systemd/network/10-a", "Name=eth0"),
			want("eth0:...NOT dhcp4", "9-a.network:1: warning: the file takes no link")},
		"drop-ins": {
			eth0 + "DHCP=yes|DNS=192.0.2.9|Address=192.0.2.10/24|-- /run/systemd/network/a.network.d/1.conf --|[Network]|DHCP=no|DNS=|DNS=192.0.2.53" +
				"|-- a.network.d/2.conf --|[Network]|Address=192.0.2.11/24|-- /run/systemd/network/a.network.d/2.conf --|[Link]|MTUBytes=1400" +
				"|-- a.network.d/3.conf.old --|[Network]|DHCP=yes",
			want("192.0.2.10/24; 192.0.2.11/24; dns {[192.0.2.53]...NOT dhcp4...NOT mtu")},
		"comments and continued lines": {
			eth0 + "; one|  DNS = 192.0.2.53 \\|# two|\t192.0.2.54|[X-Own]|Any=thing", want("dns {[192.0.2.53 192.0.2.54]")},
		"syntax": {
			"-- a.network --|Name=x|[Match]|Name=eth0|[Network]|DHCP|[Route|Gateway=192.0.2.1",
			want("eth0:...NOT gateways", "a.network:1: error...outside any section", "a.network:5: error...not Key=value", "a.network:6: error...section header")},
		"slips": {
			eth0 + "Gateway=192.0.2.1 # core|DNS=192.0.2.53,192.0.2.54|Address=\"192.0.2.5/24\"|Address=192.0.2.6|Address=|Address=192.0.2.7/24",
			want("192.0.2.6/32; 192.0.2.7/24;...NOT gateways...NOT dns", ":8: error: Address has no value", ":6: error...leave out the quotes", ":7: error...no prefix length",
				":4: error...a line of its own", ":5: error...not commas")},
		"unknown": {
			eth0 + "Addrss=192.0.2.5/24|MTUBytes=1400|[Rout]|A=b",
			want("eth0:", `:6: error...did you mean "Route"`, ":5: warning...belongs in", `:4: error...did you mean "Address"`)},
		"a slip widens nothing": {
			eth0 + "Novelty=1|[Route]|Destiination=10.0.0.0/8|Gateway=192.0.2.1|[RoutingPolicyRule]|Form=10.0.0.0/8|Table=7" +
				networkFile("b", "Name=e*|MacAddress=02:00:00:00:00:01") + "|-- c.network --|[match]|Name=eth2",
			want("eth0:...NOT via...NOT rules", ":6: error...Destination", ":9: error...From", ":4: warning...Novelty", "b.network:3: error...MACAddress",
				"c.network:1: warning...no condition", "c.network:1: error...Match")},
		"refused and not applied": {
			eth0 + "DHCPServer=yes|IPMasquerade=no|IPv6SendRA=yes|IPv6SendRA=no|NTP=a|LLDP=yes|[DHCPServer]|PoolSize=9|[CAKE]|Bandwidth=1M|[Link]|ARP=yes",
			want("NOT broken", ":12: warning: [CAKE] is not applied", `:8: warning: "NTP=a" is not applied`, ":4: error...does not support DHCPServer")},
	})
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const clean = "[Match]\nName=eth0\n[Network]\nDNS=192.0.2.53 \\\n192.0.2.54\nAddress=192.0.2.5/24\n"
	read := func(text string) []string {
		return describe(Parse(foldersOf("-- a.network --\n"+text), nil, testHost, kinds.All()))
	}
	for _, text := range []string{
		"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"),
		strings.TrimSpace(clean), strings.ReplaceAll(clean, "\n", " \n\t"),
	} {
		if got := read(text); !reflect.DeepEqual(got, read(clean)) {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestNamedFoldersStandAlone(t *testing.T) {
	files := foldersOf("-- a.network --\n[Match]\nName=eth0\n-- /etc/systemd/networkd.conf --\nbad\n-- /d[1]/a.network --\n[Match]\nName=eth1")
	files.Modes["/d[1]/a.network"] = input.Access{Mode: 0o600}
	if got := describe(Parse(files, []string{"/d[1]"}, testHost, kinds.All())); len(got) != 2 || !strings.HasPrefix(got[0], "eth1:") || !strings.Contains(got[1], "only root") {
		t.Errorf("got %q", got)
	}
}

func TestLimits(t *testing.T) {
	var names, patterns strings.Builder
	for i := range input.MaxLinks + 1 {
		fmt.Fprintf(&names, "e%d ", i)
	}
	for i := range 3000 {
		patterns.WriteString(networkFile(fmt.Sprint(i), fmt.Sprintf("Name=e%d-*", i)))
	}
	for limit, text := range map[string]string{
		"words":              eth0 + "DNS=" + strings.Repeat("::1 ", maxWords),
		"steps":              patterns.String(),
		"steps to match":     networkFile("a", "Name="+names.String()),
		"no more are listed": eth0 + strings.Repeat("Address=x|", input.MaxProblems+5),
		"too large":          eth0 + strings.Repeat("#", input.MaxText),
	} {
		t.Run(limit, func(t *testing.T) {
			if errs := parse(text, testHost).Errors(); len(errs) == 0 || !strings.Contains(errs[len(errs)-1], limit) {
				t.Errorf("%d errors, and the last does not name the limit", len(errs))
			}
		})
	}
}
