package world

import (
	"math/rand/v2"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/status"
)

// Start is what an engine begins with.
type Start struct {
	Rand    *rand.Rand
	Records []Record
	// DUID returns the machine's DHCPv6 identity. It may derive one from the MAC of the first link that asks.
	DUID func(model.MAC) []byte
	// Place returns the name that udev has made of the place of the NIC with that index, or "". It may be nil.
	Place func(index int) string
	// Hostname returns the name that the machine was given, or "" if it has only a default or a leased one.
	Hostname func() string
	// WallClock dates leases for the next boot.
	WallClock func() time.Time
	History   History

	// HooksRunning holds the phase of each hook that an earlier daemon has left running, by the name of its link.
	HooksRunning map[string]model.Phase

	Initramfs bool
	NoHooks   bool
	// Resumed says that the machine has been online with this very configuration, in this boot. An outage may have followed.
	Resumed bool
	// Damaged says that records were lost, so the hooks of a link that is up may have run.
	Damaged bool
}

// History is what earlier daemons saw in this boot. Its JSON form is part of the state format.
type History struct {
	OnlineAt  clock.Instant `json:"online_ns,omitempty"`
	DecidedBy string        `json:"decided_by,omitempty"`
	// RoutedBy is the link by which packets last left, so that the loss of its route stays an outage.
	RoutedBy string                     `json:"routed_by,omitempty"`
	Links    map[string]status.Timeline `json:"links,omitempty"`
}
