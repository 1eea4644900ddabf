package rename

import (
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/world"
)

// Names holds, under each name that netup gave, the one that it took away. Rules are matched against
// that one, so that a reload ends with the names that a boot would give.
type Names map[string]world.Renamed

// NamesIn returns what the last daemon knew.
func NamesIn(records []world.Record) Names {
	names := Names{}
	for _, r := range records {
		if r.Renamed.From != "" {
			names[r.Name] = r.Renamed
		}
	}
	return names
}

// Note takes in that netup has renamed a link.
func (n Names) Note(from string, c kernel.Rename) {
	original := n.original(c.Index, from)
	delete(n, from)
	if delete(n, c.Name); c.Name != original {
		n[c.Name] = world.Renamed{Index: c.Index, From: original, AltOf: c.Takes.Index}
	}
}

// Prune forgets the names that their NICs no longer have, and returns them.
func (n Names) Prune(seen *observed.State) (lost []string) {
	for name, r := range n {
		if l := seen.Link(r.Index); l == nil || l.Name != name {
			delete(n, name)
			lost = append(lost, name)
		}
	}
	return lost
}

func (n Names) original(index int, name string) string {
	if r, ok := n[name]; ok && r.Index == index {
		return r.From
	}
	return name
}

// Gave reports whether the link has its name from netup.
func (n Names) Gave(l *observed.Link) bool { return n.original(l.Index, l.Name) != l.Name }

func (n Names) matches(m model.Match, l *observed.Link) bool {
	before := observed.Link{Link: l.Link}
	before.Name = n.original(l.Index, l.Name)
	return before.Matches(m)
}

func (n Names) picks(m model.Match, seen *observed.State, l *observed.Link) bool {
	if fits := n.matches(m, l); !fits || m.Nth == 0 {
		return fits
	}
	nth := 0
	for _, index := range seen.Indexes() {
		if index <= l.Index && n.matches(m, seen.Link(index)) {
			nth++
		}
	}
	return nth == m.Nth
}
