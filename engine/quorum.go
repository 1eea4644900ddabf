package engine

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/status"
)

// oneIsEnough reports whether the link is from a required pattern of a keyfile or networkd file, which any one of its NICs satisfies.
func (n *node) oneIsEnough() bool {
	return n.Config.IsTemplate() && n.Config.Need == model.NeedRequired && len(n.Config.Match.Conditions) > 0
}

// spare reports whether another NIC of the link's pattern is usable.
func (e *Engine) spare(n *node) bool {
	if !n.oneIsEnough() {
		return false
	}
	other := e.sufficient[n.Config.Name]
	return other != nil && other != n
}

// noteSufficient keeps track of the NIC that satisfies each such pattern.
func (e *Engine) noteSufficient(n *node, state status.State) {
	usable := n.oneIsEnough() && state == status.StateUsable
	for key, holder := range e.sufficient {
		if holder == n && (!usable || key != n.Config.Name) {
			delete(e.sufficient, key)
			e.dirtyPattern(key)
		}
	}
	if usable && e.sufficient[n.Config.Name] == nil {
		e.sufficient[n.Config.Name] = n
		e.dirtyPattern(n.Config.Name)
	}
}

func (e *Engine) dirtyPattern(key string) {
	for _, n := range e.all() {
		if n.Config.Name == key {
			e.dirty.push(n)
		}
	}
}
