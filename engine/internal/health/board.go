package health

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/model"
)

// Board knows, for each family, the standing of the best gateway on each link. Its zero value is ready for use.
type Board struct {
	// links holds, for each family and standing, the links that have at least that one.
	links [2][part.Steady + 1]map[part.ID]bool
}

// Put reports whether the answer of Elsewhere may have changed for another link.
func (b *Board) Put(id part.ID, f model.Family, best part.Standing) (changed bool) {
	for standing := part.Recovering; standing <= part.Steady; standing++ {
		if b.links[f][standing] == nil {
			b.links[f][standing] = map[part.ID]bool{}
		}
		links := b.links[f][standing]
		if links[id] == (best >= standing) {
			continue
		}
		if links[id] = true; best < standing {
			delete(links, id)
		}
		changed = changed || len(links) <= 2
	}
	return changed
}

// Elsewhere returns the best standing of a gateway on another link.
func (b *Board) Elsewhere(id part.ID, f model.Family) part.Standing {
	for standing := part.Steady; standing > part.Silent; standing-- {
		if links := b.links[f][standing]; len(links) > 1 || (len(links) == 1 && !links[id]) {
			return standing
		}
	}
	return part.Silent
}
