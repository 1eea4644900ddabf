package client

import "github.com/netup/netup/internal/core/status"

// The daemon's answers. Every moment in them is in seconds since boot.
// For the fields: go doc -all github.com/netup/netup/internal/core/status
type (
	// Status is the state of the machine's network. It is what "netup status --json" prints.
	Status = status.Status
	// Link is the state of one link.
	Link = status.Link
	// State is how far a link has come.
	State = status.State
	// Reason is one step in the explanation of a wait.
	Reason = status.Reason
	// Alert is something that is wrong, but does not keep the machine offline.
	Alert = status.Alert
	// Gateway is the next hop of a default route.
	Gateway = status.Gateway
	// Lease is a DHCP lease. Its texts come from the network.
	Lease = status.Lease
	// Timeline holds the moment at which a link first reached each step in this boot.
	Timeline = status.Timeline
	// Event is one change, as the log shows it.
	Event = status.Event
	// Level is how much an Event matters.
	Level = status.Level
)

// The states of a link.
const (
	// StateDown is a link that nothing has started, or that was taken down.
	StateDown = status.StateDown
	// StateAbsent is a link whose device is not there.
	StateAbsent = status.StateAbsent
	// StateWaiting is a link on its way. Its Reasons say what it waits for.
	StateWaiting = status.StateWaiting
	// StateUp is a link that carries traffic and needs no address, such as a bond member.
	StateUp = status.StateUp
	// StateUsable is a link with an address, whose gateway, if it has one, has answered.
	StateUsable = status.StateUsable
	// StateFailed is a link that an error in the configuration keeps netup from building.
	StateFailed = status.StateFailed
)

// The levels of an Event.
const (
	LevelInfo    = status.LevelInfo
	LevelWarning = status.LevelWarning
	LevelError   = status.LevelError
)
