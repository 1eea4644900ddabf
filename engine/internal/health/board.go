package health

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
)

// Board knows, for each family, on which links a gateway is alive. Its zero value is ready for use.
type Board struct{ alive [2]map[part.ID]bool }

// Put reports whether the first gateway has come alive or the last but one has fallen silent,
// so that the default routes of other links must be ranked again.
func (b *Board) Put(id part.ID, f model.Family, alive bool) bool {
	if b.alive[f][id] == alive {
		return false
	}
	if b.alive[f] == nil {
		b.alive[f] = map[part.ID]bool{}
	}
	if b.alive[f][id] = true; !alive {
		delete(b.alive[f], id)
	}
	return len(b.alive[f]) <= 1
}

// Elsewhere reports whether a gateway is alive on another link.
func (b *Board) Elsewhere(id part.ID, f model.Family) bool {
	return len(b.alive[f]) > 1 || (len(b.alive[f]) == 1 && !b.alive[f][id])
}
