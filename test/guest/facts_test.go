package guest_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// facts is a host's network as iproute2 shows it, which shares no code with netup.
// The keys are such as "bond0 miimon", "eth0 port.cost", "eth0 address 192.0.2.10/24" and
// "route default via 192.0.2.1 dev eth0".
type facts map[string]string

type object = map[string]any

// unsteady are the keys that move with time or come from a MAC.
var unsteady = []string{
	"hello_timer", "tcn_timer", "topology_change_timer", "gc_timer", "hold_timer", "message_age_timer", "forward_delay_timer",
	"topology_change", "topology_change_detected", "topology_change_ack", "config_pending", "bridge_id", "root_id", "perm_hwaddr",
}

func readFacts(t *testing.T, h *lab.Host) facts {
	t.Helper()
	var links, routes, vlans []object
	in := json.NewDecoder(strings.NewReader(h.Sh("ip -j -d address; ip -j route show table all; exec bridge -j -compressvlans vlan")))
	in.UseNumber()
	for _, list := range []*[]object{&links, &routes, &vlans} {
		if err := in.Decode(list); err != nil {
			t.Fatalf("reading the output of ip: %v", err)
		}
	}
	f := facts{}
	for _, link := range links {
		if link["ifname"] != tapName {
			f.addLink(link)
		}
	}
	for _, route := range routes {
		if route["table"] == "local" {
			continue
		}
		f["route "+fmt.Sprint(route["dst"])+strings.Replace(pairs(route, "gateway", "dev"), "gateway", "via", 1)] =
			strings.TrimSpace(pairs(route, "metric", "protocol") + " " + words(route["flags"], "linkdown"))
	}
	for _, port := range vlans {
		var list []string
		for _, v := range objects(port["vlans"]) {
			list = append(list, strings.TrimSpace(fmt.Sprint(v["vlan"], strings.Replace(pairs(v, "vlanEnd"), " vlanEnd ", "-", 1), " ", words(v["flags"], "Egress"))))
		}
		f[fmt.Sprint(port["ifname"], " vlans")] = strings.Join(list, ", ")
	}
	return f
}

func (f facts) addLink(link object) {
	name := fmt.Sprint(link["ifname"], " ")
	info, _ := link["linkinfo"].(object)
	f[name+"kind"] = words(info["info_kind"])
	f[name+"up"] = fmt.Sprint(slices.Contains(strings.Fields(words(link["flags"])), "UP"))
	for key, field := range map[string]string{"mtu": "mtu", "master": "master", "parent": "link", "alias": "ifalias", "mac": "address"} {
		if v, ok := link[field]; ok {
			f[name+key] = words(v)
		}
	}
	for prefix, field := range map[string]string{"": "info_data", "port.": "info_slave_data"} {
		data, _ := info[field].(object)
		for key, v := range data {
			if !slices.Contains(unsteady, key) {
				f[name+prefix+key] = words(v)
			}
		}
	}
	for _, a := range objects(link["addr_info"]) {
		key := fmt.Sprint(name, "address ", a["local"], strings.Replace(pairs(a, "address"), "address", "peer", 1), "/", a["prefixlen"])
		if a["family"] == "inet6" && a["scope"] == "link" {
			f[name+"link-local"] = "true"
			continue
		}
		if a["label"] == link["ifname"] {
			delete(a, "label")
		}
		f[key] = strings.TrimSpace(strings.ReplaceAll(pairs(a, "scope", "broadcast", "label", "nodad", "deprecated", "dynamic"), " true", ""))
	}
}

func objects(v any) (all []object) {
	list, _ := v.([]any)
	for _, item := range list {
		all = append(all, item.(object))
	}
	return all
}

// pairs returns " key value" for each of the keys that the object has.
func pairs(o object, keys ...string) (s string) {
	for _, key := range keys {
		if v, ok := o[key]; ok {
			s += fmt.Sprint(" ", key, " ", v)
		}
	}
	return s
}

// words writes a value or a list with blanks between its words.
func words(v any, without ...string) string {
	if v == nil {
		return ""
	}
	all := strings.Fields(strings.Trim(fmt.Sprint(v), "[]"))
	return strings.Join(slices.DeleteFunc(all, func(w string) bool { return slices.Contains(without, w) }), " ")
}

// without returns the facts whose keys have none of the parts.
func (f facts) without(parts ...string) facts {
	kept := maps.Clone(f)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(key+" ", part) })
	})
	return kept
}

// changesTo returns "KEY: old -> new" for each fact that differs.
func (f facts) changesTo(other facts) []string {
	var changes []string
	both := maps.Clone(f)
	maps.Copy(both, other)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if before, after := f.get(key), other.get(key); before != after {
			changes = append(changes, strings.Join(strings.Fields(key+": "+before+" -> "+after), " "))
		}
	}
	return changes
}

func (f facts) get(key string) string {
	if v, ok := f[key]; ok {
		return v
	}
	return "absent"
}

var patience = flag.Duration("patience", 3*lab.Patience, "how long to wait for a state of the kernel")

// until waits for a check to have no complaint. It paces itself, since a look costs several programs under emulation.
func until(t *testing.T, what string, complaints func() []string) {
	t.Helper()
	deadline := time.Now().Add(*patience)
	for pause := 200 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		late := time.Now().After(deadline)
		list := complaints()
		if len(list) == 0 {
			return
		}
		if late {
			t.Fatalf("%s:\n%s", what, strings.Join(list, "\n"))
		}
		time.Sleep(pause)
	}
}

// expect waits until each "KEY = VALUE" holds. The value "absent" says that there is no such fact.
func expect(t *testing.T, m *lab.Machine, wanted ...string) {
	t.Helper()
	until(t, "the kernel's state", func() (wrong []string) {
		f := readFacts(t, m.Host)
		for _, line := range wanted {
			key, want, _ := strings.Cut(line, " =")
			got := f.get(key)
			if source, rest, _ := strings.Cut(key, " "); otherFacts[source] != nil {
				got = otherFacts[source](t, m, rest)
			}
			if got != strings.TrimSpace(want) {
				wrong = append(wrong, fmt.Sprintf("%s is %q, want %q", key, got, strings.TrimSpace(want)))
			}
		}
		return wrong
	})
}

// otherFacts are those that iproute2 does not show, by the first word of their key.
var otherFacts = map[string]func(t *testing.T, m *lab.Machine, rest string) string{
	"file": func(_ *testing.T, m *lab.Machine, path string) string {
		lines := slices.DeleteFunc(strings.Split(m.ReadFile(path), "\n"), func(l string) bool { return l == "" || l[0] == '#' })
		return strings.Join(lines, "; ")
	},
	"sysctl": func(_ *testing.T, m *lab.Machine, name string) string {
		return strings.TrimSpace(m.ReadFile("/proc/sys/" + name))
	},
	// table lists a table's IPv4 routes, and rules the rules that look in it.
	"table": func(_ *testing.T, m *lab.Machine, id string) string {
		return oneLine(m.Sh("ip route show table " + id + " | sed 's/ proto .*//'"))
	},
	"rules": func(_ *testing.T, m *lab.Machine, id string) string {
		return oneLine(m.Sh("ip rule show table " + id + " | sed 's/ lookup .*//'"))
	},
	"gateway": func(_ *testing.T, m *lab.Machine, table string) string {
		return oneLine(m.Sh("ip route show default table " + table + " | cut -d' ' -f3"))
	},
	"remotes": func(_ *testing.T, m *lab.Machine, link string) string {
		return words(m.Sh("bridge fdb show dev " + link + " | awk '/^00:00:00:00:00:00/ {print $3}' | sort"))
	},
	"notes": func(t *testing.T, m *lab.Machine, link string) string {
		return strings.Join(status(t, m).Links[link].Notes, "; ")
	},
	"state": func(t *testing.T, m *lab.Machine, link string) string { return string(status(t, m).Links[link].State) },
	"required": func(t *testing.T, m *lab.Machine, link string) string {
		return fmt.Sprint(status(t, m).Links[link].Required)
	},
	"boot": func(t *testing.T, m *lab.Machine, link string) string {
		return fmt.Sprint(status(t, m).Links[link].Boot)
	},
	"dns": func(t *testing.T, m *lab.Machine, link string) string { return words(status(t, m).Links[link].DNS) },
	// made-up is "true" for a MAC other than those that samples give.
	"made-up": func(_ *testing.T, m *lab.Machine, link string) string {
		return fmt.Sprint(!strings.HasPrefix(m.Link(link).Attrs().HardwareAddr.String(), "02:00:5e:00:53:"))
	},
	"leased6": func(_ *testing.T, m *lab.Machine, link string) string {
		return fmt.Sprint(slices.ContainsFunc(m.Addresses(link), func(p netip.Prefix) bool { return p.Bits() == 128 }))
	},
	// leased is "true" when the kernel has an address from the subnet's DHCP range.
	"leased": func(_ *testing.T, m *lab.Machine, link string) string {
		for _, p := range m.Addresses(link) {
			for _, s := range []lab.Subnet{lab.SubnetA, lab.SubnetB} {
				if !p.Addr().Less(s.First) && !s.Last.Less(p.Addr()) {
					return "true"
				}
			}
		}
		return "false"
	},
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(strings.TrimSpace(text), "\n", "; ")), " ")
}

// status is Machine.Status without the cost of starting a program.
func status(t *testing.T, m *lab.Machine) (s *client.Status) {
	t.Helper()
	lab.Eventually(t, "an answer from the daemon", func() bool {
		return m.Do(func() (err error) {
			s, err = client.Client{}.Status(context.Background())
			return err
		}) == nil
	})
	return s
}

// awaitReason waits until a link's chain of reasons has the code.
func awaitReason(t *testing.T, m *lab.Machine, link, code string) {
	t.Helper()
	until(t, "the reason "+code, func() []string {
		reasons := status(t, m).Links[link].Reasons
		if slices.ContainsFunc(reasons, func(r client.Reason) bool { return r.Code == code }) {
			return nil
		}
		return []string{fmt.Sprint(link, " has ", reasons)}
	})
}
