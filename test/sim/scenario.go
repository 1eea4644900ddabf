package sim

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// Scenario is a machine, its networks, and all that happens to them.
type Scenario struct {
	Seed     uint64
	Switches []Switch
	NICs     []NIC
	// Configs are the versions of the configuration. The daemon starts with the first.
	Configs []Config
	// Actions are in order of time. They leave every NIC as its Missing and Uncabled fields say.
	Actions []Action
	// Until the last action, Loss is the share of packets that are lost, and Failures that of calls that fail.
	Loss, Failures float64
	// StrayBond says that the bonding module is not loaded yet.
	StrayBond bool

	// stored is what an earlier boot has left on disk.
	stored map[string]world.Record
}

// Switch has an untagged network and one for each VLAN, at the index of its id.
type Switch struct {
	LACP bool
	// Blocked is how long a port drops everything after carrier comes.
	Blocked  time.Duration
	Segments [3]Segment
}

// Segment is a network with its gateway and servers.
type Segment struct {
	// ID is the third byte of its IPv4 addresses, and the third group of its IPv6 ones.
	ID byte
	// Dead is a gateway that does not answer, and Busy a network on which other hosts are heard.
	Dead, Busy bool
	DHCP       DHCPServer
	Lease      time.Duration
	// Slow is how long the DHCPv4 server takes to answer.
	Slow   time.Duration
	MTU    int
	Router Router
	// Second adds a gateway, which advertises like the first and which a lease lists behind it. Dead, Deaf and NoARP are for the first only.
	Second bool
	// Deaf is a gateway that advertises, but neither answers nor forwards IPv6. NoARP is one that forwards, but never answers ARP.
	Deaf, NoARP bool
	// Loss is the share of the frames to and from a gateway that are lost, for as long as the run lasts.
	Loss float64
}

// DHCPServer is what a DHCPv4 server hands out.
type DHCPServer uint8

// The DHCPv4 servers.
const (
	NoServer DHCPServer = iota
	WithRouter
	WithoutRouter
	// SingleAddress leases a /32, so that the router is off-link.
	SingleAddress
)

// Router is what an IPv6 router advertises. Each has a DHCPv6 server beside it.
type Router uint8

// The IPv6 routers.
const (
	NoRouter Router = iota
	SLAAC
	Managed
)

// The hosts of a segment.
const (
	GatewayHost = 1
	secondHost  = 3
	dnsHost     = 53
	firstLeased = 100
)

// Host4 returns an address of the segment, from the range that is reserved for benchmarks.
func (s Segment) Host4(host byte) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18, s.ID, host}), 24)
}

// Host6 returns an address of the segment, from the range that is reserved for documentation.
func (s Segment) Host6(host byte) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom16([16]byte{0x20, 1, 0xd, 0xb8, 0, s.ID, 15: host}), 64)
}

// NIC is a piece of hardware.
type NIC struct {
	Name   string
	MAC    model.MAC
	Switch int
	// Udev is how long udev works on it. If it is Renamed, it has another name until then.
	Udev    time.Duration
	Renamed bool
	// Kind is the kernel's, such as "veth".
	Kind                 string
	USB, Wireless, NoARP bool
	// ResetsOnMTU drops carrier for a moment when the MTU changes.
	ResetsOnMTU       bool
	Missing, Uncabled bool
}

// Action is one thing that happens.
type Action struct {
	At   time.Duration
	Verb Verb
	// Which is the index of a NIC or a configuration. For the verbs that pick a link, it is taken modulo their number.
	Which int
	// For is how long the daemon is away or does not run.
	For time.Duration
	// Racing makes it happen in the middle of the daemon's work, right before a call to the kernel.
	Racing bool
}

// Verb says what an Action does.
type Verb string

// The verbs.
const (
	Plug       Verb = "plug NIC"
	Unplug     Verb = "unplug NIC"
	CableOut   Verb = "pull the cable of NIC"
	CableIn    Verb = "put in the cable of NIC"
	MoveAway   Verb = "move to the last switch the cables beside NIC"
	MoveBack   Verb = "move back the cables beside NIC"
	RenameAway Verb = "rename NIC"
	RenameBack Verb = "rename back NIC"

	KillGateway   Verb = "kill the first gateway of NIC"
	ReviveGateway Verb = "revive the first gateway of NIC"

	// Fetch is one connection in each family, which the kernel's neighbour table notices.
	Fetch Verb = "fetch"
	Wait  Verb = "netup wait"

	Reload  Verb = "reload with configuration"
	Restart Verb = "restart with configuration"
	// Stall keeps the daemon from running, and Overflow also loses the events meanwhile.
	Stall    Verb = "stall"
	Overflow Verb = "lose events"
	IfDown   Verb = "netup down, link"
	IfUp     Verb = "netup up, all that it took down"

	// Other programs do the rest.
	SetDown    Verb = "set down link"
	DeleteLink Verb = "delete link"
	FlushAddrs Verb = "flush the addresses of link"
	DelRoutes  Verb = "delete the routes of link"
	AddDocker  Verb = "add a foreign bridge"
	AddVIP     Verb = "add a foreign address and route to link"
	AddTap     Verb = "add a foreign port to link"
)

func (a Action) String() string {
	s := fmt.Sprintf("%s %d", a.Verb, a.Which)
	if a.For > 0 {
		s += fmt.Sprint(" for ", a.For)
	}
	return s
}

// Final returns the configuration that holds in the end.
func (s *Scenario) Final() Config {
	final := 0
	for _, a := range s.Actions {
		if a.Verb == Reload || a.Verb == Restart {
			final = a.Which
		}
	}
	return s.Configs[final]
}

// calm returns the same machine with nothing late and nothing going wrong.
func (s *Scenario) calm() *Scenario {
	calm := &Scenario{Seed: s.Seed, Switches: s.Switches, NICs: s.NICs, Configs: slices.Repeat([]Config{s.Final()}, len(s.Configs))}
	calm.plugAll()
	return calm
}

func (s *Scenario) plugAll() {
	for i, n := range s.NICs {
		if !n.Missing {
			s.Actions = append(s.Actions, Action{Verb: Plug, Which: i})
		}
	}
}
