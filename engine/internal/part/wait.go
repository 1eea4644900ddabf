package part

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/reason"
)

// Stage is how far a link has come.
type Stage uint8

// The stages, in the order in which a link passes them.
const (
	StageDevice Stage = iota
	StageCarrier
	StageLink
	StageAddress
	StageGateway
)

// Patience is how long a wait is normal, and so worth neither a line in the log nor a hint.
const Patience = time.Second

// Wait is why a link is not ready. The zero Wait is no reason.
type Wait struct {
	Code reason.Code
	Text string
	// Hint goes on from Text with what to look at, once the wait has lasted.
	Hint  string
	Stage Stage
	// Cause is the link whose own wait explains this one.
	Cause ID
}

// None reports whether there is nothing to wait for.
func (w Wait) None() bool { return w.Code == "" }

// ForLink returns a wait of a link that is not yet built, or carries no traffic.
func ForLink(code reason.Code, text string) Wait {
	return Wait{Code: code, Text: text, Stage: StageLink}
}

// ForAddress returns a wait of a link that carries traffic.
func ForAddress(code reason.Code, text string) Wait {
	return Wait{Code: code, Text: text, Stage: StageAddress}
}

// Behind returns a wait that a lower link causes, and so is at that link's stage.
func Behind(cause ID, stage Stage, code reason.Code, text string) Wait {
	return Wait{Code: code, Text: text, Stage: min(stage, StageLink), Cause: cause}
}

// Duplicate returns the wait for an address that another host has.
func Duplicate(addr netip.Addr) Wait {
	return ForAddress(reason.DuplicateAddress, fmt.Sprintf("duplicate address detection failed: another host has %s", addr))
}

// PortHint says where to look when nobody answers. The question is for a port on which other hosts are heard.
func PortHint(heard bool, question string) string {
	if heard {
		return After(", though other hosts are heard: ", question)
	}
	return ", and no frame received: is the switch port forwarding?"
}
