package config

import (
	"cmp"

	"github.com/netup/netup/config/interfaces"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/kinds"
)

// loan says that some links are as another version of the files has them. That is how one link
// gets its edit while the others do not, and how one comes up as it last worked.
type loan struct {
	// Names are those of links or aliases. One that From lacks is removed.
	Names []string `json:"names"`
	// From has files only, and may have loans of its own.
	From *Sources `json:"from"`
	// LastWorking is set when an error in the files is the reason.
	LastWorking bool `json:"last_working,omitempty"`
}

// borrow returns s with one more loan, and without what that makes needless of the earlier ones.
func (s *Sources) borrow(names []string, from *Sources, lastWorking bool) *Sources {
	mixed := *s
	mixed.loans = nil
	for _, l := range s.loans {
		if l.Names = slices.DeleteFunc(slices.Clone(l.Names), func(name string) bool { return slices.Contains(names, name) }); len(l.Names) > 0 {
			mixed.loans = append(mixed.loans, l)
		}
	}
	mixed.loans = append(mixed.loans, loan{names, (&Sources{}).WithFiles(from), lastWorking})
	return &mixed
}

// withLenders returns s and all that it borrows from.
func (s *Sources) withLenders() []*Sources {
	all := []*Sources{s}
	for _, l := range s.loans {
		all = append(all, l.From.withLenders()...)
	}
	return all
}

// parse returns what the files ask for, with the borrowed links in place.
func (s *Sources) parse(files records) *model.Config {
	all := kinds.All()
	c := interfaces.Parse(cmp.Or(s.path, DefaultFile), view{files, model.Interfaces}, all)
	if layers := s.folderLayers(files, all); layers != nil {
		c = merge(slices.Insert(layers, 0, &model.Layer{Config: c, Wins: "the interfaces file wins"}))
	}
	fillKeys(c, files)
	s.fillTypedKeys(c)
	for _, l := range s.loans {
		splice(c, s.WithFiles(l.From).parseStored(), l)
	}
	return c
}

func (s *Sources) parseStored() *model.Config { return s.parse(newSnapshot(s)) }
