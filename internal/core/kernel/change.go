package kernel

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/model"
)

// Change is one request to the kernel. Its String says what it does to its link, as in "set mtu 9000".
type Change interface {
	fmt.Stringer
	change()
}

type (
	// Create makes a link, which starts down. A zero Parent or MAC is left out.
	Create struct {
		Name, Kind string
		Parent     int
		MAC        model.MAC
		Data       Attrs
		// Peer names the other end of a pair, and stands in place of Data.
		Peer string
	}
	// Delete removes a link.
	Delete struct{ Index int }
	// Refresh reads a link again. It flushes a batched carrier change, and shows state that has no event.
	Refresh struct{ Index int }
	// Rename changes a link's name. No link may have that name as an alternative one either.
	Rename struct {
		Index int
		Name  string
		// Takes is the alternative name that has to go for it, and Returns one that is added afterwards.
		Takes, Returns AltName
	}
	// SetUp sets a link administratively up or down.
	SetUp struct {
		Index int
		Up    bool
	}
	// SetMTU sets a link's MTU.
	SetMTU struct{ Index, MTU int }
	// SetMAC sets a link's address.
	SetMAC struct {
		Index int
		MAC   model.MAC
	}
	// SetDescription sets a link's free-text alias.
	SetDescription struct {
		Index int
		Text  string
	}
	// SetMaster makes a link a member, or with a zero Master releases it.
	SetMaster struct{ Index, Master int }
	// SetData changes options of a link's kind, or with Port its options as a member of that kind.
	SetData struct {
		Index int
		Kind  string
		Port  bool
		Data  Attrs
		// What names the option and its value, as the user wrote them.
		What string
	}
	// SetVLANs adds or removes VLANs on a bridge port, or with Self on the bridge itself.
	SetVLANs struct {
		Index        int
		Self, Remove bool
		VLANs        []VLANRange
	}
	// SetFlood adds an address to a tunnel's Flood, or removes one.
	SetFlood struct {
		Index  int
		To     netip.Addr
		Remove bool
	}
	// SetLocalMAC has a bridge take the frames for a MAC as its own, or ends that. It has no event.
	// A zero VLAN stands for all.
	SetLocalMAC struct {
		Bridge int
		MAC    model.MAC
		VLAN   uint16
		Remove bool
	}
	// SetSysctl writes a per-link setting. It has no event.
	SetSysctl struct {
		Link string
		model.Sysctl
	}
	// AddAddr adds an address, or renews the lifetimes of one that is there.
	AddAddr struct{ Addr Addr }
	// RestartDAD removes IPv6 addresses of one link and adds them again, so that their duplicate detection starts
	// over. It passes over one that a route names as its source, since the kernel would make the route forget that.
	RestartDAD struct{ Addrs []Addr }
	// DelAddr removes an address, and leaves the others of its subnet.
	DelAddr struct{ Addr Addr }
	// AddRoute adds a route behind any with the same destination and metric. It never replaces one.
	AddRoute struct {
		Route Route
		// Lifetime makes an IPv6 route expire, and is rounded up to seconds. Zero is for ever.
		// Adding a route again sets its lifetime anew, but cannot make a permanent one expire.
		Lifetime time.Duration
	}
	// DelRoute removes exactly that route.
	DelRoute struct{ Route Route }
	// ClearTable removes the routes that drop packets, and that "ip route add" has put in a table.
	ClearTable struct{ Table uint32 }
	// AddRule adds a rule behind any of the same priority, unless exactly that rule is there.
	AddRule struct{ Rule Rule }
	// DelRule removes exactly that rule.
	DelRule struct{ Rule Rule }
	// AddNeighbour tells the kernel a neighbour's address, unless it has a static entry.
	AddNeighbour struct {
		Index int
		Addr  netip.Addr
		MAC   model.MAC
	}
)

// AltName is an alternative name of a link. The zero AltName is none.
type AltName struct {
	Index int
	Name  string
}

func (Create) change()         {}
func (Delete) change()         {}
func (Refresh) change()        {}
func (Rename) change()         {}
func (SetUp) change()          {}
func (SetMTU) change()         {}
func (SetMAC) change()         {}
func (SetDescription) change() {}
func (SetMaster) change()      {}
func (SetData) change()        {}
func (SetVLANs) change()       {}
func (SetFlood) change()       {}
func (SetLocalMAC) change()    {}
func (SetSysctl) change()      {}
func (AddAddr) change()        {}
func (RestartDAD) change()     {}
func (DelAddr) change()        {}
func (AddRoute) change()       {}
func (DelRoute) change()       {}
func (ClearTable) change()     {}
func (AddRule) change()        {}
func (DelRule) change()        {}
func (AddNeighbour) change()   {}

func (c Create) String() string         { return "create the " + c.Kind }
func (Delete) String() string           { return "delete the link" }
func (Refresh) String() string          { return "read the link" }
func (c Rename) String() string         { return "rename to " + c.Name }
func (c SetUp) String() string          { return pick(c.Up, "set up", "set down") }
func (c SetMTU) String() string         { return fmt.Sprint("set mtu ", c.MTU) }
func (c SetMAC) String() string         { return "set hwaddress " + c.MAC.String() }
func (c SetDescription) String() string { return fmt.Sprintf("set alias %q", c.Text) }
func (c SetMaster) String() string      { return pick(c.Master != 0, "join its master", "leave its master") }
func (c SetData) String() string        { return "set " + c.What }
func (c AddAddr) String() string        { return "add address " + c.Addr.Prefix.String() }
func (RestartDAD) String() string       { return "restart duplicate address detection" }
func (c DelAddr) String() string        { return "remove address " + c.Addr.Prefix.String() }
func (c AddRoute) String() string       { return "add route " + c.Route.String() }
func (c DelRoute) String() string       { return "remove route " + c.Route.String() }
func (c ClearTable) String() string {
	return fmt.Sprint("remove any dropping routes left in table ", c.Table)
}
func (c AddRule) String() string      { return "add " + c.Rule.titled() }
func (c DelRule) String() string      { return "remove " + c.Rule.titled() }
func (c AddNeighbour) String() string { return "add neighbour " + c.Addr.String() }

func (c SetSysctl) String() string {
	return fmt.Sprintf("set %s %s to %s", c.Family, c.Key, cmp.Or(c.Value, "its default"))
}

func (c SetLocalMAC) String() string {
	return pick(c.Remove, "remove ", "add ") + c.MAC.String() + pick(c.Remove, " from", " to") + " its bridge's own MACs"
}

func (c SetFlood) String() string {
	return pick(c.Remove, "remove remote ", "add remote ") + c.To.String()
}

func (c SetVLANs) String() string {
	s := pick(c.Remove, "remove VLANs", "add VLANs")
	for _, r := range c.VLANs {
		s += fmt.Sprint(" ", r.First, pick(r.Last > r.First, fmt.Sprint("-", r.Last), ""))
	}
	return s
}

func pick(cond bool, yes, no string) string {
	if cond {
		return yes
	}
	return no
}
