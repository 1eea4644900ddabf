package world

import "github.com/netup/netup/internal/core/kernel"

// Holdings is what the engine has at one moment, as far as a revert needs it. Its JSON form is part of the state format.
type Holdings struct {
	// Owned are netup's addresses, routes and rules.
	Owned []kernel.ItemKey `json:"owned,omitempty"`
	// Links are by the kernel's names.
	Links map[string]Progress `json:"links,omitempty"`
	// Earlier goes with the plan that takes the reload back.
	Earlier kernel.Earlier `json:"earlier"`
	// Records hold the leases that are in use, and the chosen MACs.
	Records []Record `json:"records,omitempty"`
}

// Progress is how far a link has come.
type Progress struct {
	Hold Hold `json:"hold,omitempty"`
	// Made is set for a link that netup makes itself.
	Made        bool `json:"made,omitempty"`
	Up          bool `json:"up,omitempty"`
	Leased4     bool `json:"leased4,omitempty"`
	Leased6     bool `json:"leased6,omitempty"`
	HookRunning bool `json:"hook_running,omitempty"`
	HookFailed  bool `json:"hook_failed,omitempty"`
	// OriginalMTU is the one that the link gets when nothing asks for another.
	OriginalMTU int `json:"original_mtu,omitempty"`
}

// MovedOnFrom reports whether the link has had a reason of its own to change since then, under the same plan.
func (p Progress) MovedOnFrom(then Progress) bool {
	heldDown := p.Hold == HoldDown && then.Hold != HoldDown
	return heldDown || then.HookRunning || (p.Up && !then.Up) || (p.Leased4 && !then.Leased4) || (p.Leased6 && !then.Leased6)
}
