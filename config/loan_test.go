package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// versions loads each text from one path.
func versions(t *testing.T, texts ...string) (all []*Sources) {
	t.Helper()
	path := t.TempDir() + "/interfaces"
	for _, text := range texts {
		write(t, path, text)
		_, s := load(path)
		all = append(all, s)
	}
	return all
}

// linksOf describes the links of sources that have been stored and read back, as in "br0[eth0] 192.0.2.1/24; eth0".
func linksOf(t *testing.T, s *Sources) string {
	t.Helper()
	stored := readBack(t, s)
	if stored.Digest() != s.Digest() {
		t.Fatalf("%+v reads back as %+v", s, stored)
	}
	var links []string
	for _, l := range stored.Plan().Links[1:] {
		text := l.Name
		if len(l.Lower()) > 0 {
			text += fmt.Sprint(l.Lower())
		}
		for _, a := range l.Addresses {
			text += " " + a.Prefix.String()
		}
		if l.LastWorking {
			text += " as it worked"
		}
		links = append(links, text)
	}
	return strings.Join(links, "; ")
}

func static(name string, host int, lines ...string) string {
	return fmt.Sprintf("auto %s\niface %[1]s inet static\n address 10.0.0.%d/24\n %s\n", name, host, strings.Join(lines, "\n "))
}

func manual(name string, lines ...string) string {
	return fmt.Sprintf("auto %s\niface %[1]s inet manual\n %s\n", name, strings.Join(lines, "\n "))
}

func TestWithEditsOf(t *testing.T) {
	for name, c := range map[string]struct {
		running, disk, started, up, want string
		staged                           bool
	}{
		"the only edit":   {static("a", 1) + static("b", 2), static("a", 1) + "# new\n" + static("b", 3), "a", "b", "a 10.0.0.1/24; b 10.0.0.3/24", false},
		"one of two":      {static("a", 1) + static("b", 2), static("a", 4) + static("b", 3), "a", "b", "a 10.0.0.1/24; b 10.0.0.3/24", true},
		"one that is up":  {static("a", 1), static("a", 2), "a", "a", "a 10.0.0.1/24", true},
		"an emptied file": {static("a", 1) + static("b", 2), "", "a", "b", "a 10.0.0.1/24; b 10.0.0.2/24", true},
		"a VLAN of a link that is up": {static("a", 1), static("a", 2) + static("a.5", 3), "a", "a.5",
			"a 10.0.0.1/24; a.5[a] 10.0.0.3/24", true},
		"a VLAN of a link that is down": {static("a", 1), static("a", 2) + static("a.5", 3), "", "a.5",
			"a 10.0.0.2/24; a.5[a] 10.0.0.3/24", false},
		"other ports": {static("br0", 1, "bridge-ports a"), static("br0", 1, "bridge-ports b"), "", "br0", "br0[b] 10.0.0.1/24; b", false},
		"a port leaves": {static("br0", 1, "bridge-ports a b"), static("br0", 2, "bridge-ports a") + static("b", 3), "br0 a", "b",
			"br0[a] 10.0.0.1/24; a; b 10.0.0.3/24", true},
		"a member names a new bond": {static("a", 1), manual("a", "bond-master bond0") + manual("b", "bond-master bond0") + static("bond0", 2), "a", "b",
			"a 10.0.0.1/24; b; bond0[b] 10.0.0.2/24", true},
		"requires": {static("a", 1), static("a", 2) + static("b", 3, "requires c") + static("c", 4), "a", "b",
			"a 10.0.0.1/24; b 10.0.0.3/24; c 10.0.0.4/24", true},
		"an alias": {static("a", 1) + static("a:1", 2), static("a", 3) + static("a:1", 4), "a", "a:1", "a 10.0.0.1/24 10.0.0.4/24", true},
	} {
		v := versions(t, c.running, c.disk)
		mixed, _ := v[0].WithEditsOf(v[1], []string{c.up}, func(name string) bool { return slices.Contains(strings.Fields(c.started), name) })
		if got, staged := linksOf(t, mixed), mixed.Reread().FirstEdit(mixed) != ""; got != c.want || staged != c.staged {
			t.Errorf("%s: got %q, staged %v; want %q, staged %v", name, got, staged, c.want, c.staged)
		}
	}
}

func TestRepeatedEditsOfALinkKeepOneLoan(t *testing.T) {
	v := versions(t, static("a", 1)+static("b", 2), static("a", 9)+static("b", 3), static("a", 9)+static("b", 4))
	mixed := v[0]
	for _, disk := range v[1:] {
		mixed, _ = mixed.WithEditsOf(disk, []string{"b"}, func(string) bool { return false })
	}
	if got := linksOf(t, mixed); got != "a 10.0.0.1/24; b 10.0.0.4/24" || len(mixed.loans) != 1 {
		t.Errorf("got %q with %d loans", got, len(mixed.loans))
	}
}

func TestWithLastWorking(t *testing.T) {
	const gateway, rescued = "gateway 10.0.0.254", "a 10.0.0.1/24 as it worked"
	uplink, bridge := static("a", 1, gateway), static("br0", 1, gateway, "bridge-ports a")
	inVRF := static("a", 1, gateway, "vrf red") + "iface red\n vrf-table 7\n"
	slip := func(text, right, wrong string) string { return strings.Replace(text, right, wrong, 1) }
	for name, c := range map[string]struct{ worked, file, want string }{
		"the address":           {uplink, slip(uplink, "address", "addrss") + static("b", 2), rescued + "; b 10.0.0.2/24"},
		"the gateway":           {uplink, static("a", 2, "gatway 10.0.0.254"), rescued},
		"the netmask":           {uplink, slip(uplink, "/24", "\n netmsk 255.255.255.0"), rescued},
		"a route from a hook":   {static("a", 1, "post-up ip route add default dev a"), static("a", 1, "post-upp ip route add default dev a"), rescued},
		"the ports":             {bridge, slip(bridge, "ports", "prts"), "br0[a] 10.0.0.1/24 as it worked; a as it worked"},
		"a move to a bridge":    {uplink, slip(bridge, "gateway", "gatway"), rescued},
		"a move to a VLAN":      {uplink, manual("a") + static("a.5", 1, "gatway 10.0.0.254"), rescued},
		"a renamed bridge":      {bridge, static("br1", 1, "gatway 10.0.0.254", "bridge-ports a"), "br0[a] 10.0.0.1/24 as it worked; a as it worked"},
		"beside a new VLAN":     {uplink, slip(uplink, "gateway", "gatway") + static("a.5", 2, gateway), rescued + "; a.5[a] 10.0.0.2/24"},
		"the table of its VRF":  {inVRF, slip(inVRF, "table 7", "table 7a"), rescued + "; red[a] as it worked"},
		"a harmless error":      {uplink, static("a", 2, gateway, "mtu many"), "a 10.0.0.2/24"},
		"a harmless move":       {uplink, bridge + " mtu many\n", "br0[a] 10.0.0.1/24; a"},
		"an error of another":   {uplink, manual("a") + static("b", 2, "mtu many"), "a; b 10.0.0.2/24"},
		"left to another tool":  {uplink, manual("a", "ovs_type OVSPort") + static("b", 2), "a; b 10.0.0.2/24"},
		"a link that was spare": {uplink + "iface b inet dhcp\n", uplink + "iface b inet static\n addrss 10.0.0.2/24\n", "a 10.0.0.1/24; b"},
	} {
		v := versions(t, c.worked, c.file)
		if got := linksOf(t, v[1].WithLastWorking(v[0])); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
