package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// Config is a configuration: as text for netup's readers, and as the links that the text means.
// The checks use only Links, so a reader's mistake shows too.
type Config struct {
	File, Cmdline string
	Links         []Want
	// EveryNIC is set when the text names no link.
	EveryNIC bool

	loaded *kind.Plan
}

// Want is one link of a configuration.
type Want struct {
	Name, Kind     string
	Parent, Master string
	Members        []string
	// VRF is the one that it is in, and Peer the other end of its pair.
	VRF, Peer string
	BondMode  string
	VLAN      int
	STP       bool
	MTU       int
	Hotplug   bool
	// Forever says that the text has "netup-required forever" for it.
	Forever bool
	// Segment is where its frames arrive.
	Segment Segment
	IP
}

// IP is how a link gets its addresses.
type IP struct {
	V4, V6 Method
	// Host is the last byte of the static addresses.
	Host           byte
	Gateway, Alias bool
	// Hook is how long its up command runs, if it has one.
	Hook time.Duration
	// Routing is what its up commands do for a static IPv4 address.
	Routing Routing
}

// Routing is a default route that a hook adds.
type Routing uint8

// The hooks' routes. Each leads through the first gateway.
const (
	NoRouting Routing = iota
	InMainTable
	// InOtherTable has a rule for all packets, and BySource one for those from the link's address.
	InOtherTable
	BySource
)

// Method is a method of interfaces(5).
type Method string

// The methods.
const (
	Static Method = "static"
	DHCP   Method = "dhcp"
	Auto   Method = "auto"
)

func (w Want) addressed() bool { return w.V4 != "" || w.V6 != "" }

// standsAlone reports whether the link needs no other to be made.
func (w Want) standsAlone() bool { return w.Kind == "vrf" || w.Kind == "dummy" || w.Kind == "veth" }

func (w Want) aliasHost() byte { return w.Host + 10 }

func (w Want) macvlanMAC() model.MAC { return model.MAC{2, 0, 0, 0xaa, 0, w.Segment.ID} }

// interfaces returns the link's stanzas. A link that only carries others is left to be implied.
func (w Want) interfaces() string {
	var b strings.Builder
	line := func(wanted bool, format string, args ...any) {
		if wanted {
			fmt.Fprintf(&b, format+"\n", args...)
		}
	}
	if !w.addressed() && len(w.Members) == 0 && w.MTU == 0 && !w.standsAlone() {
		return ""
	}
	start, members := map[bool]string{false: "auto", true: "allow-hotplug"}[w.Hotplug], strings.Join(w.Members, " ")
	line(true, "%s %s", start, w.Name)
	line(w.V4 != "", "iface %s inet %s", w.Name, w.V4)
	line(w.V4 == "", "iface %s inet manual", w.Name)
	line(w.V4 == Static, "\taddress %s\n\tdns-nameservers %s", w.Segment.Host4(w.Host), w.Segment.Host4(dnsHost).Addr())
	line(w.V4 == Static && w.Gateway, "\tgateway %s", w.Segment.Host4(GatewayHost).Addr())
	line(w.Kind == "bond", "\tbond-slaves %s\n\tbond-mode %s\n\tbond-miimon 100", members, w.BondMode)
	line(w.BondMode == "802.3ad", "\tbond-lacp-rate fast")
	line(w.Kind == "bridge", "\tbridge-ports %s", members)
	line(w.STP, "\tbridge-stp on\n\tbridge-fd 2")
	line(w.Kind == "vrf", "\tvrf-table auto")
	line(w.VRF != "", "\tvrf %s", w.VRF)
	line(w.Kind == "dummy", "\tlink-type dummy")
	line(w.Kind == "veth", "\tveth-peer-name %s", w.Peer)
	line(w.Kind == "macvlan", "\tmacvlan-raw-device %s\n\thwaddress %s", w.Parent, w.macvlanMAC())
	line(w.MTU != 0, "\tmtu %d", w.MTU)
	line(w.Hook != 0, "\tpre-up true\n\tup sleep %g\n\tdown true", w.Hook.Seconds())
	gateway, table := w.Segment.Host4(GatewayHost).Addr(), 100+int(w.Segment.ID)+int(w.Host)%10
	line(w.Routing == InMainTable, "\tup route 0.0.0.0/0 via %s metric %d", gateway, table)
	line(w.Routing == InOtherTable || w.Routing == BySource, "\tup route 0.0.0.0/0 via %s table %d", gateway, table)
	line(w.Routing == InOtherTable, "\tup rule %[1]d table %[1]d", table)
	line(w.Routing == BySource, "\tup rule %[1]d table %[1]d from %[2]s/32", table, w.Segment.Host4(w.Host).Addr())
	line(w.V6 != "", "iface %s inet6 %s", w.Name, w.V6)
	line(w.V6 == Static, "\taddress %s", w.Segment.Host6(w.Host))
	line(w.V6 == Static && w.Gateway, "\tgateway %s", w.Segment.Host6(GatewayHost).Addr())
	line(w.Alias, "%[3]s %[1]s:0\niface %[1]s:0 inet static\n\taddress %[2]s", w.Name, w.Segment.Host4(w.aliasHost()), start)
	return b.String()
}

// arguments returns the kernel arguments for what they can say of a link.
func (w Want) arguments() string {
	var s string
	switch members := strings.Join(w.Members, ","); w.Kind {
	case "bond":
		s = fmt.Sprintf("bond=%s:%s:mode=%s,miimon=100 ", w.Name, members, w.BondMode)
	case "bridge":
		s = fmt.Sprintf("bridge=%s:%s ", w.Name, members)
	case "vlan":
		s = fmt.Sprintf("vlan=%s:%s ", w.Name, w.Parent)
	}
	switch w.V4 {
	case DHCP:
		s += fmt.Sprintf("ip=%s:dhcp ", w.Name)
	case Static:
		s += fmt.Sprintf("ip=%s::%s:24::%s:none ", w.Segment.Host4(w.Host).Addr(), w.Segment.Host4(GatewayHost).Addr(), w.Name)
	default:
	}
	return s
}

// plan runs the real readers, once. It hands them the texts as a stored configuration, which needs no file.
func (c *Config) plan() (*kind.Plan, error) {
	if c.loaded != nil {
		return c.loaded, nil
	}
	path := []byte(config.DefaultFile)
	stored, err := json.Marshal(map[string]any{
		"path": path, "cmdline": []byte(c.Cmdline),
		"files": []map[string][]byte{{"path": path, "identity": path, "text": []byte(c.File)}},
	})
	if err != nil {
		return nil, err
	}
	var sources config.Sources
	if err := sources.UnmarshalJSON(stored); err != nil {
		return nil, err
	}
	c.loaded = sources.Plan()
	return c.loaded, nil
}

func (c Config) link(name string) Want {
	return c.Links[slices.IndexFunc(c.Links, func(w Want) bool { return w.Name == name })]
}

// macvlansOn returns the macvlans on a bridge, or on a VLAN of it. The bridge must take their MACs as its own.
func (c Config) macvlansOn(bridge string) (found []Want) {
	for _, w := range c.Links {
		if w.Kind != "macvlan" {
			continue
		}
		lower := c.link(w.Parent)
		if lower.Kind == "vlan" {
			lower = c.link(lower.Parent)
		}
		if lower.Kind == "bridge" && lower.Name == bridge {
			found = append(found, w)
		}
	}
	return found
}

// macvlanWith returns the name of the macvlan on a bridge that has the MAC, or "".
func (c Config) macvlanWith(mac model.MAC, bridge string) string {
	for _, w := range c.macvlansOn(bridge) {
		if w.macvlanMAC() == mac {
			return w.Name
		}
	}
	return ""
}

// hasDevice reports whether one of the NICs below a link is present.
func (c Config) hasDevice(w Want, present func(name string) bool) bool {
	switch {
	case w.standsAlone():
		return true
	case w.Kind == "":
		return present(w.Name)
	case w.Parent != "":
		return c.hasDevice(c.link(w.Parent), present)
	}
	return slices.ContainsFunc(w.Members, func(name string) bool { return c.hasDevice(c.link(name), present) })
}

// FileOf returns the configuration that has these links in an interfaces file.
func FileOf(links ...Want) Config {
	c := Config{Links: links}
	for _, w := range links {
		c.File += w.interfaces()
	}
	return c
}
