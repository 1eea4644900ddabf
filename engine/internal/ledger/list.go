package ledger

import (
	"hash/fnv"
	"strconv"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

type entry struct {
	world.Hook
	// digest names the hook in the stored record.
	digest string
	// stanza is the same for the hooks of one stanza, also across reloads.
	stanza string
}

// hookList is quick to search, since a link may have a thousand hooks.
type hookList struct {
	entries []entry
	has     map[string]bool
}

var noHooks hookList

func listOf(entries []entry) *hookList {
	if len(entries) == 0 {
		return &noHooks
	}
	l := &hookList{entries: entries, has: make(map[string]bool, len(entries))}
	for _, en := range entries {
		l.has[en.digest] = true
	}
	return l
}

// Scripts says for each phase whether its if-*.d folder holds a script.
type Scripts [model.PostDown + 1]bool

// Listed reports whether the list of wanted hooks is up to date. Due and Adopt need that.
func (l *Ledger) Listed() bool { return l.listed != nil }

// Unlist says that the configuration or the folders may have changed.
func (l *Ledger) Unlist() { l.listed = nil }

// List notes the hooks of these stanzas as the wanted ones, in the order of ifupdown.
func (l *Ledger) List(stanzas []*model.Stanza, scripts Scripts) {
	var all []entry
	repeats := map[string]int{}
	add := func(s *model.Stanza, phase model.Phase, c model.Command) {
		stanza := s.Iface + " " + s.Family + " " + s.Method
		key := stanza + " " + phase.String() + " " + c.Text
		repeats[key]++
		h := fnv.New64a()
		_, _ = h.Write([]byte(strconv.Itoa(repeats[key]) + " " + key))
		all = append(all, entry{world.Hook{Stanza: s, Phase: phase, Command: c.Text, Pos: c.Pos}, strconv.FormatUint(h.Sum64(), 16), stanza})
	}
	for _, s := range stanzas {
		for phase := model.PreUp; phase <= model.PostDown; phase++ {
			folder := !s.NoScripts && scripts[phase]
			if folder && phase >= model.PreDown {
				add(s, phase, model.Command{})
			}
			for _, c := range s.Commands {
				if c.Phase == phase {
					add(s, phase, c)
				}
			}
			if folder && phase < model.PreDown {
				add(s, phase, model.Command{})
			}
		}
	}
	l.listed = listOf(all)
	l.outdate()
}
