package engine

import "time"

// The reason codes of the engine. The kinds add their own.
const (
	codeAbsent       = "not-present"
	codeUdev         = "udev-busy"
	codeBroken       = "bad-configuration"
	codeNameTaken    = "name-taken"
	codeNoParent     = "parent-not-ready"
	codeNoMaster     = "master-not-ready"
	codeEnslaved     = "enslaved-elsewhere"
	codeChangeFailed = "change-failed"
	codeRebuilding   = "rebuilding"
	codeGoingDown    = "going-down"
	codeKeptDown     = "kept-down"
	codeDown         = "down"
	codeHook         = "hook-running"
	codeNoCarrier    = "no-carrier"
	codeNoLease      = "no-lease"
	codeConfirming   = "confirming-lease"
	codeLinkLocal    = "link-local-lease"
	codeNoRouter     = "no-router"
	codeNoAddress    = "no-address"
	codeTentative    = "address-tentative"
	codeDuplicate    = "duplicate-address"
	codeNoIPv6       = "ipv6-disabled"
	codeNoAnswer     = "gateway-silent"
	codeNoGateway    = "no-gateway"

	codeStarting   = "starting"
	codeNoLink     = "no-link"
	codeUnknown    = "unknown-link"
	codeNoDefault  = "no-default-route"
	codeNoRoute    = "no-route"
	codePublishing = "publishing"
	codeSource     = "source-missing"
)

// stage is how far a link has come. A step to a later stage is progress, which restarts its grace.
type stage uint8

const (
	stageDevice stage = iota
	stageCarrier
	stageLink
	stageAddress
	stageGateway
)

// grace is how long a required link may hold the machine back at that stage.
func (s stage) grace() time.Duration {
	switch s {
	case stageDevice:
		return 6 * time.Minute
	case stageCarrier:
		return 30 * time.Second
	default:
		return 90 * time.Second
	}
}

// wait is why a link is not ready. The zero wait is no reason.
type wait struct {
	code, text string
	// hint goes on from text with what to look at, once the wait has lasted.
	hint  string
	stage stage
	// cause is the link whose own wait explains this one.
	cause *node
}

func (w wait) hinting(hint string) wait {
	w.hint = hint
	return w
}

// waitOn is a wait that a lower link causes, and so is at that link's stage.
func waitOn(cause *node, code, text string) wait {
	return wait{code: code, text: text, stage: min(cause.shown.stage, stageLink), cause: cause}
}

// block sets the link's reason, unless an earlier stage has given one.
func (n *node) block(w wait) {
	if n.wait.code == "" {
		n.wait = w
	}
}
