package engine

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// A link or an alias that is held down is not adopted, since what is on it may be an admin's doing.
// The exception is one that the last daemon had not finished taking down, which its record says.

// wasClearing also asks the link's parents, since the hold on one is stored before all else.
func (e *Engine) wasClearing(n *node) bool {
	if n == nil {
		return false
	}
	r := e.records.Get(n.label())
	return (r.Clearing && (n.dev == nil || r.Index == n.dev.Index)) || e.wasClearing(n.parent)
}

// withClearingAliases returns the link's configuration as if those aliases were still up.
func (e *Engine) withClearingAliases(n *node) *model.Link {
	if len(n.Config.Ifupdown.IdleAliases) == 0 {
		return n.Config
	}
	cfg := *n.Config
	cfg.Ifupdown.IdleAliases = slices.DeleteFunc(slices.Clone(cfg.Ifupdown.IdleAliases), func(alias string) bool { return e.records.Get(alias).Clearing })
	return &cfg
}

// aliasesCleared notes that nothing is left of the link's idle aliases.
func (e *Engine) aliasesCleared(n *node) {
	for _, alias := range n.Config.Ifupdown.IdleAliases {
		if r := e.records.Get(alias); r.Clearing {
			r.Clearing, r.Index = false, 0
			e.store(r)
		}
	}
}
