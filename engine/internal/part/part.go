// Package part holds the plain values that pass between the engine and its parts.
//
// A part keeps its state private, and knows neither the engine nor another part. The engine gives
// it facts, and it answers with a Result. Only the engine acts on that.
package part

import (
	"fmt"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/status"
	"github.com/netup/netup/internal/core/wire"
)

// ID names a role: one link of the wanted network. Zero is none.
type ID int32

// Origin says why a role exists.
type Origin uint8

// The origins. All but Declared live only as long as their device.
const (
	// Declared is in the plan by name or by MAC.
	Declared Origin = iota
	// Matched fits the pattern of a stanza.
	Matched
	// PatternMember fits a master's pattern for members.
	PatternMember
	// EveryNIC is a NIC that is tried because nothing names one.
	EveryNIC
	// Foreign is a link that netup only watches, or still has to clear.
	Foreign
)

// Result is a part's answer about one link.
type Result struct {
	Steps []Step
	Send  []wire.Packet
	// Wait is why the link is not ready. The first part that gives a reason wins.
	Wait Wait
	// Notes are for the status, and last until the link's next visit.
	Notes []string
	Log   []Line
	// Wake, unless zero, is when the part must be asked again at the latest. A moment that has come means at once.
	Wake clock.Instant
}

// Do adds a step of one change.
func (r *Result) Do(need Need, change kernel.Change) { r.DoInterrupting(false, need, change) }

// DoInterrupting adds a step of one change, which may stop traffic.
func (r *Result) DoInterrupting(interrupts bool, need Need, change kernel.Change) {
	r.Steps = append(r.Steps, Step{Changes: []kernel.Change{change}, Need: need, Interrupts: interrupts})
}

// WakeAt brings Wake forward.
func (r *Result) WakeAt(t clock.Instant) {
	if t != clock.Never && t != 0 && (r.Wake == 0 || t < r.Wake) {
		r.Wake = t
	}
}

// Say adds a line for the log.
func (r *Result) Say(level status.Level, text string) { r.Log = append(r.Log, Line{level, text}) }

// Line is a line for the log.
type Line struct {
	Level status.Level
	Text  string
}

// Step is one thing to do. Its Changes are made in order, up to the first that fails. The last is
// its purpose, and the others only make that possible.
type Step struct {
	Changes []kernel.Change
	Need    Need
	// Interrupts is set when traffic that flows now may stop.
	Interrupts bool
	// Routine is set for what repeats by design, such as a renewal, so that only its failures back off.
	Routine bool
	// Repair is logged when the step succeeds. It says what something else had undone.
	Repair string
	// IfBusy is made, and the step tried again, when the kernel answers EBUSY.
	IfBusy kernel.Change
	// Needless is an error that counts as success.
	Needless error
}

// Purpose returns the change that the step is for.
func (s Step) Purpose() kernel.Change { return s.Changes[len(s.Changes)-1] }

// Need says what a step's failure costs.
type Need uint8

// The needs.
const (
	// Optional is tried again, and its failure is a note.
	Optional Need = iota
	// Required is tried again, and its failure keeps the link waiting.
	Required
	// BestEffort is tried once, in silence.
	BestEffort
)

// Count writes a number with its noun, as in "2 requests".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// After returns text behind a separator, or nothing if there is no text.
func After(separator, text string) string {
	if text == "" {
		return ""
	}
	return separator + text
}

// Uplink says whether a link leads to other machines, as far as the plan shows.
type Uplink uint8

// What the lowest link of a stack stands on.
const (
	// NamedUplink is hardware, a tunnel, or a master with a started member that it lists by name.
	NamedUplink Uplink = iota
	// PossibleUplink is a master whose members may never come: they are patterns, or held down.
	PossibleUplink
	// NoUplink leads nowhere, such as a bridge for guests alone.
	NoUplink
)
