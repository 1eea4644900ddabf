package interfaces

import (
	"slices"

	"github.com/netup/netup/internal/core/kind"
)

// grammar is what the kinds add to the file format.
type grammar struct {
	kinds []knownKind
	// owners maps an option to the names of the kinds that read it, and keys to the settings that it gives them.
	owners map[string][]string
	keys   map[string][]kind.Key
	// names are all keywords and options, for hints.
	names []string
}

type knownKind struct {
	kind.Ifupdown
	kind.Dialect
	Name   string
	Routes bool
}

func newGrammar(kinds []kind.Kind) grammar {
	g := grammar{owners: map[string][]string{}, keys: map[string][]kind.Key{}, names: slices.Concat(optionNames(), keywords)}
	for _, k := range kinds {
		if spelled, ok := k.(kind.Ifupdown); ok {
			schema := k.Schema()
			g.add(knownKind{spelled, spelled.Dialect(), schema.Name, schema.Routes})
		}
	}
	return g
}

func (g *grammar) add(k knownKind) {
	g.kinds = append(g.kinds, k)
	for _, name := range k.Options() {
		if g.owners[name] = append(g.owners[name], k.Name); len(g.owners[name]) == 1 {
			g.names = append(g.names, name)
		}
	}
	for _, s := range k.Spellings {
		g.keys[s.Option] = append(g.keys[s.Option], s.Key)
	}
}

func (g grammar) listsMembers(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.MemberLists, option) })
}

func (g grammar) namesMaster(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.MasterOptions, option) })
}

func (g grammar) isShorthand(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.Shorthands, option) })
}

// routes reports whether the members of that kind keep their addresses.
func (g grammar) routes(name string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return k.Name == name && k.Routes })
}

func (g grammar) belongsOnLoopback(option string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return slices.Contains(k.OnLoopback, option) })
}

func (g grammar) isKind(name string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return k.Name == name })
}

func (g grammar) isExecutorOf(kindName, word string) bool {
	return slices.ContainsFunc(g.kinds, func(k knownKind) bool { return k.Name == kindName && slices.Contains(k.Executors, word) })
}
