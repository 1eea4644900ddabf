package interfaces

import (
	"sync"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/slices"
)

// grammar is what the kinds add to the file format.
type grammar struct {
	kinds []knownKind
	// readings holds the options that have been looked up. To index them all would delay every start.
	readings map[string]reading
	// names returns all keywords and options, for hints.
	names func() []string
}

// reading names the kinds that read an option, and the settings that it gives them.
type reading struct {
	owners []string
	keys   []kind.Key
}

type knownKind struct {
	kind.Ifupdown
	kind.Dialect
	Name   string
	Routes bool
}

func newGrammar(kinds []kind.Kind) grammar {
	g := grammar{kinds: make([]knownKind, 0, len(kinds)), readings: map[string]reading{}}
	for _, k := range kinds {
		if spelled, ok := k.(kind.Ifupdown); ok {
			schema := k.Schema()
			g.kinds = append(g.kinds, knownKind{spelled, spelled.Dialect(), schema.Name, schema.Routes})
		}
	}
	g.names = sync.OnceValue(g.listNames)
	return g
}

func (g *grammar) reading(option string) reading {
	const mostKept = 1 << 12
	r, known := g.readings[option]
	if known {
		return r
	}
	for i := range g.kinds {
		k := &g.kinds[i]
		for j := range k.Spellings {
			if k.Spellings[j].Option == option {
				r.keys = append(r.keys, k.Spellings[j].Key)
			}
		}
		if k.Accepts(option) {
			r.owners = append(r.owners, k.Name)
		}
	}
	if len(g.readings) < mostKept {
		g.readings[option] = r
	}
	return r
}

func (g *grammar) listNames() []string {
	names := slices.Concat(optionNames(), keywords)
	for _, k := range g.kinds {
		names = append(names, k.Options()...)
	}
	return list.Unique(names)
}

func (g *grammar) listsMembers(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.MemberLists, option) })
}

func (g *grammar) namesMaster(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.MasterOptions, option) })
}

func (g *grammar) isShorthand(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.Shorthands, option) })
}

// routes reports whether the members of that kind keep their addresses.
func (g *grammar) routes(name string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return k.Name == name && k.Routes })
}

func (g *grammar) belongsOnLoopback(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.OnLoopback, option) })
}

func (g *grammar) isKind(name string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return k.Name == name })
}

func (g *grammar) isExecutorOf(kindName, word string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return k.Name == kindName && slices.Contains(k.Executors, word) })
}
