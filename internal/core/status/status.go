// Package status holds what netup tells others of the network. Package client gives these types to other programs.
package status

import "net/netip"

// Status is the state of the machine's network. It is what "netup status --json" prints.
// Every moment in it is in seconds since boot.
type Status struct {
	Online bool `json:"online"`
	// Degraded is set when the machine is online, but something that was asked for is missing.
	Degraded bool `json:"degraded"`
	// Reasons is the chain that keeps the machine offline or degraded, from the effect down to the cause.
	Reasons []Reason `json:"reasons,omitempty"`
	// Alerts are what is wrong, but does not keep the machine offline.
	Alerts []Alert `json:"alerts,omitempty"`
	// Links are keyed by name. One that is not present and is chosen by its MAC is keyed by that.
	Links map[string]Link `json:"links"`
	// DNS and Search are the merged resolver configuration.
	DNS    []netip.Addr `json:"dns,omitempty"`
	Search []string     `json:"search,omitempty"`
	// Hostname is the one from the kernel arguments or a lease.
	Hostname string `json:"hostname,omitempty"`
	// ConfigFile is the absolute path of the interfaces file that the daemon reads.
	ConfigFile string `json:"config_file,omitempty"`
	// Problems are faults of the configuration, the stored state and publishing.
	Problems []string `json:"problems,omitempty"`

	// Now is when this status was taken.
	Now float64 `json:"now"`
	// Started is when netup first started in this boot, and Restarted when this daemon did, if that was later.
	Started   float64 `json:"started"`
	Restarted float64 `json:"restarted,omitempty"`
	// InitramfsUntil is when netup last ran in the initramfs.
	InitramfsUntil float64 `json:"initramfs_until,omitempty"`
	// OnlineAt is when the machine was first online, and DecidedBy the link that it last waited for.
	OnlineAt  float64 `json:"online_at,omitempty"`
	DecidedBy string  `json:"decided_by,omitempty"`
	// RevertAt is when an unconfirmed reload will be taken back.
	RevertAt float64 `json:"revert_at,omitempty"`
}

// State is how far a link has come.
type State string

// The states of a link.
const (
	// StateDown is a link that nothing has started, or that was taken down.
	StateDown State = "down"
	// StateAbsent is a link whose device is not there.
	StateAbsent State = "absent"
	// StateWaiting is a link on its way. Its Reasons say what it waits for.
	StateWaiting State = "waiting"
	// StateUp is a link that carries traffic and needs no address, such as a bond member.
	StateUp State = "up"
	// StateUsable is a link with an address, whose gateway, if it has one, has answered.
	StateUsable State = "usable"
	// StateFailed is a link that an error in the configuration keeps netup from building.
	StateFailed State = "failed"
)

// Link is the state of one link.
type Link struct {
	// Kind is "device" for hardware, and otherwise the name that the kernel has for the kind, such as "bond".
	Kind string `json:"kind"`
	// Key is what "netup check" calls the link, if a MAC or a pattern has picked its device.
	Key   string `json:"key,omitempty"`
	State State  `json:"state"`
	// Since is when the link entered this state.
	Since float64 `json:"since"`
	// Reasons is the chain from this link down to the cause of what it still lacks.
	Reasons []Reason `json:"reasons,omitempty"`
	// Notes are things to look at that do not stop the link, such as a hook that failed.
	Notes []string `json:"notes,omitempty"`
	// Required is set when "online" waits for the link, and Boot when it is the boot device.
	Required bool `json:"required"`
	Boot     bool `json:"boot,omitempty"`
	// Lower holds the members or the parent.
	Lower  []string `json:"lower,omitempty"`
	Master string   `json:"master,omitempty"`
	// Aliases are the started aliases, such as eth0:1.
	Aliases []string `json:"aliases,omitempty"`

	Index     int            `json:"index,omitempty"`
	MAC       string         `json:"mac,omitempty"`
	MTU       int            `json:"mtu,omitempty"`
	Carrier   bool           `json:"carrier"`
	Addresses []netip.Prefix `json:"addresses,omitempty"`
	Gateways  []Gateway      `json:"gateways,omitempty"`
	DNS       []netip.Addr   `json:"dns,omitempty"`
	Search    []string       `json:"search,omitempty"`
	Lease     *Lease         `json:"lease,omitempty"`
	Lease6    *Lease         `json:"lease6,omitempty"`
	// Dropped counts the malformed and foreign packets.
	Dropped  int      `json:"dropped_packets,omitempty"`
	Timeline Timeline `json:"timeline,omitzero"`
}

// Reason is one step in the explanation of a wait.
type Reason struct {
	// Code is stable, for programs. Text is for people, and may change.
	Code string `json:"code"`
	// Link is empty for a reason about the whole machine.
	Link  string  `json:"link,omitempty"`
	Text  string  `json:"text"`
	Since float64 `json:"since,omitempty"`
}

// Alert is something that is wrong, but does not keep the machine offline.
type Alert struct {
	// Code is stable, for programs. Text is for people, and may change.
	Code string `json:"code"`
	// Link is empty for an alert about the whole machine.
	Link  string  `json:"link,omitempty"`
	Text  string  `json:"text"`
	Since float64 `json:"since"`
}

// Gateway is the next hop of a default route.
type Gateway struct {
	Address  netip.Addr `json:"address"`
	Metric   uint32     `json:"metric"`
	Answered bool       `json:"answered"`
}

// Lease is a DHCP lease. Its texts come from the network.
type Lease struct {
	// Address is the zero Prefix for stateless DHCPv6.
	Address  netip.Prefix `json:"address,omitzero"`
	Server   netip.Addr   `json:"server,omitzero"`
	Acquired float64      `json:"acquired"`
	// Renews and Expires are zero for an infinite lease.
	Renews     float64      `json:"renews,omitempty"`
	Expires    float64      `json:"expires,omitempty"`
	Hostname   string       `json:"hostname,omitempty"`
	Domain     string       `json:"domain,omitempty"`
	NTP        []netip.Addr `json:"ntp,omitempty"`
	NTPNames   []string     `json:"ntp_names,omitempty"`
	RootPath   string       `json:"root_path,omitempty"`
	BootFile   string       `json:"boot_file,omitempty"`
	NextServer netip.Addr   `json:"next_server,omitzero"`
}

// Timeline holds the moment at which a link first reached each step in this boot. Zero is not yet.
type Timeline struct {
	Appeared float64 `json:"appeared,omitempty"`
	Named    float64 `json:"named,omitempty"`
	Carrier  float64 `json:"carrier,omitempty"`
	Joined   float64 `json:"joined,omitempty"`
	Lease    float64 `json:"lease,omitempty"`
	Gateway  float64 `json:"gateway,omitempty"`
	Online   float64 `json:"online,omitempty"`
}

// Level is how much an Event matters.
type Level string

// The levels.
const (
	LevelInfo    Level = "info"
	LevelWarning Level = "warning"
	LevelError   Level = "error"
)

// Event is one change, as the log shows it.
type Event struct {
	At    float64 `json:"at"`
	Level Level   `json:"level"`
	// Online is the machine's state after the event.
	Online bool `json:"online"`
	// Link is empty for an event about the whole machine. State is set when the link's state or reason changed.
	Link  string `json:"link,omitempty"`
	State State  `json:"state,omitempty"`
	Code  string `json:"code,omitempty"`
	Text  string `json:"text"`
}
