// Package dump reads a host's network with iproute2, for tests that compare two states.
package dump

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// Facts is a host's network as iproute2 shows it, which shares no code with netup.
// The keys are such as "bond0 miimon", "eth0 port.cost", "eth0 address 192.0.2.10/24" and
// "route default via 192.0.2.1 dev eth0".
type Facts map[string]string

type object = map[string]any

// unsteady are the keys that move with time or come from a MAC.
var unsteady = []string{
	"hello_timer", "tcn_timer", "topology_change_timer", "gc_timer", "hold_timer", "message_age_timer", "forward_delay_timer",
	"topology_change", "topology_change_detected", "topology_change_ack", "config_pending", "bridge_id", "root_id", "perm_hwaddr",
}

// Read returns the links, their addresses and VLANs, and the routes without regard to their tables.
func Read(t *testing.T, h *lab.Host) Facts {
	t.Helper()
	var links, routes, vlans []object
	decode(t, h.Sh("ip -j -d address; ip -j route show table all; exec bridge -j -compressvlans vlan"), &links, &routes, &vlans)
	f := Facts{}
	for _, link := range links {
		f.addLink(link)
	}
	for _, route := range routes {
		if route["table"] == "local" {
			continue
		}
		f["route "+fmt.Sprint(route["dst"])+strings.Replace(pairs(route, "gateway", "dev"), "gateway", "via", 1)] =
			strings.TrimSpace(pairs(route, "metric", "protocol") + " " + Words(route["flags"], "linkdown"))
	}
	for _, port := range vlans {
		var list []string
		for _, v := range objects(port["vlans"]) {
			list = append(list, strings.TrimSpace(fmt.Sprint(v["vlan"], strings.Replace(pairs(v, "vlanEnd"), " vlanEnd ", "-", 1), " ", Words(v["flags"], "Egress"))))
		}
		f[fmt.Sprint(port["ifname"], " vlans")] = strings.Join(list, ", ")
	}
	return f
}

func (f Facts) addLink(link object) {
	name := fmt.Sprint(link["ifname"], " ")
	info, _ := link["linkinfo"].(object)
	f[name+"kind"] = Words(info["info_kind"])
	f[name+"up"] = fmt.Sprint(slices.Contains(strings.Fields(Words(link["flags"])), "UP"))
	for key, field := range map[string]string{"mtu": "mtu", "master": "master", "parent": "link", "alias": "ifalias", "mac": "address"} {
		if v, ok := link[field]; ok {
			f[name+key] = Words(v)
		}
	}
	for prefix, field := range map[string]string{"": "info_data", "port.": "info_slave_data"} {
		data, _ := info[field].(object)
		for key, v := range data {
			if !slices.Contains(unsteady, key) {
				f[name+prefix+key] = Words(v)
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

// Words writes a value or a list with blanks between its words.
func Words(v any, without ...string) string {
	if v == nil {
		return ""
	}
	all := strings.Fields(strings.Trim(fmt.Sprint(v), "[]"))
	return strings.Join(slices.DeleteFunc(all, func(w string) bool { return slices.Contains(without, w) }), " ")
}

// Without returns the facts whose keys have none of the parts.
func (f Facts) Without(parts ...string) Facts {
	kept := maps.Clone(f)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(key+" ", part) })
	})
	return kept
}

// ChangesTo returns "KEY: old -> new" for each fact that differs.
func (f Facts) ChangesTo(other Facts) []string {
	var changes []string
	both := maps.Clone(f)
	maps.Copy(both, other)
	for _, key := range slices.Sorted(maps.Keys(both)) {
		if before, after := f.Get(key), other.Get(key); before != after {
			changes = append(changes, strings.Join(strings.Fields(key+": "+before+" -> "+after), " "))
		}
	}
	return changes
}

// Mismatch lists the changes that are in only one of the two lists.
func Mismatch(got, want []string) (wrong []string) {
	for _, line := range got {
		if !slices.Contains(want, line) {
			wrong = append(wrong, "unexpected: "+line)
		}
	}
	for _, line := range want {
		if !slices.Contains(got, line) {
			wrong = append(wrong, "missing: "+line)
		}
	}
	return wrong
}

var labRouter = regexp.MustCompile(`via fe80::ff:fe00:\w+`)

// AcrossMachines leaves out what differs between two machines that are set up alike: the
// states that depend on timing, and the link-local address of each one's own router.
func (f Facts) AcrossMachines() Facts {
	kept := Facts{}
	for key, value := range f.Without(" port.state ", " port.ad_", " ad_info ") {
		// Spanning tree shortens the ageing time for a while after each change of topology.
		if bridge, ok := strings.CutSuffix(key, " ageing_time"); !ok || f[bridge+" stp_state"] == "0" {
			kept[labRouter.ReplaceAllString(key, "via ROUTER")] = value
		}
	}
	return kept
}

// Get returns a fact, or "absent".
func (f Facts) Get(key string) string {
	if v, ok := f[key]; ok {
		return v
	}
	return "absent"
}

func decode(t *testing.T, output string, lists ...*[]object) {
	t.Helper()
	in := json.NewDecoder(strings.NewReader(output))
	in.UseNumber()
	for _, list := range lists {
		if err := in.Decode(list); err != nil {
			t.Fatalf("reading the output of ip: %v", err)
		}
	}
}

// Routing returns the routes of all tables but the local one, and the rules. The keys are such as
// "route default via 192.0.2.1 dev eth0 table 7" and "rule4 priority 100 src 192.0.2.10 table 7".
// Routes that differ only in their metrics share a key, and have "; " between their values.
func Routing(t *testing.T, h *lab.Host) Facts {
	t.Helper()
	var routes, rules [2][]object
	decode(t, h.Sh("ip -j -4 route show table all; ip -j -6 route show table all; ip -j -4 rule; exec ip -j -6 rule"), &routes[0], &routes[1], &rules[0], &rules[1])
	f := Facts{}
	for i, version := range []string{"4", "6"} {
		for _, r := range routes[i] {
			if r["table"] == "local" || r["type"] == "local" || r["type"] == "broadcast" || r["type"] == "multicast" || r["type"] == "anycast" {
				continue
			}
			if r["dst"] == "default" && version == "6" {
				r["dst"] = "::/0"
			}
			key := "route " + fmt.Sprint(r["dst"]) + strings.Replace(pairs(r, "type", "gateway", "dev", "table"), "gateway", "via", 1)
			value := Words(pairs(r, "metric", "protocol", "prefsrc", "nexthops", "metrics") + " " + Words(r["flags"], "linkdown"))
			f[key] = strings.TrimPrefix(f[key]+"; "+value, "; ")
		}
		for _, r := range rules[i] {
			key := "rule" + version + pairs(r, "priority")
			delete(r, "priority")
			delete(r, "protocol")
			f[key+pairs(r, slices.Sorted(maps.Keys(r))...)] = "present"
		}
	}
	return f
}
