// Package setting holds what the link kinds share: a table row that ties a setting's names to a
// netlink attribute, and the way from a link's settings to the change that is still to be made.
package setting

import (
	"cmp"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Option is one row of a kind's table.
type Option struct {
	// Keys holds the kernel's name for the setting, and then its synonyms.
	Keys []string
	// Spellings are its names in interfaces(5). The first also names a value that no source gave.
	Spellings []string
	Attr      uint16
	Type      Type
	// Default is what a new link has, as a user would write it. It is empty for a list, and where
	// the kernel works the value out, so that there is no way back to it.
	Default string
	PerPort bool
	// Tolerant is set where a number out of range is only a warning.
	Tolerant bool
}

// Row returns an Option. Several keys or spellings are separated by blanks.
func Row(keys, spellings string, attr uint16, t Type, fallback string) *Option {
	return &Option{Keys: strings.Fields(keys), Spellings: strings.Fields(spellings), Attr: attr, Type: t, Default: fallback}
}

// ForPorts marks a row as one that each member has for itself.
func ForPorts(o *Option) *Option {
	o.PerPort = true
	return o
}

// Tolerated marks a row whose numbers out of range are found in files that work: the tool that
// ifupdown calls complains, and the link comes up with the default.
func Tolerated(o *Option) *Option {
	o.Tolerant = true
	return o
}

// Key describes the option to the readers.
func (o *Option) Key(kindName string) kind.Key {
	return kind.Key{Kind: kindName, Names: o.Keys, Check: o.Type.Parse, List: o.Type.list(), PerPort: o.PerPort}
}

// Read checks a value for the option that the program itself has put together, as Key.Read does.
func (o *Option) Read(kindName string, written model.Option) []model.Setting {
	key := o.Key(kindName)
	return key.Read(written)
}

// Keys returns a table as a kind.Schema holds it.
func Keys(kindName string, options []*Option) []kind.Key {
	keys := make([]kind.Key, len(options))
	for i, o := range options {
		keys[i] = o.Key(kindName)
	}
	return keys
}

// Spellings returns a table as a kind.Dialect holds it.
func Spellings(kindName string, options []*Option) []kind.Spelling {
	count := 0
	for _, o := range options {
		count += len(o.Spellings)
	}
	all := make([]kind.Spelling, 0, count)
	for _, o := range options {
		for _, name := range o.Spellings {
			all = append(all, kind.Spelling{Option: name, Key: o.Key(kindName)})
		}
	}
	return all
}

// Defaults returns the options as the kernel shows them for a new link.
func Defaults(options []*Option) kernel.Attrs {
	var data kernel.Attrs
	for _, o := range options {
		if o.Default != "" {
			data = data.With(o.Attr, o.Must(o.Default).Wire)
		}
	}
	return data
}

// Must returns the Value of a text that the program itself made.
func (o *Option) Must(text string) Value {
	wire, err := o.Type.Parse(text)
	if err != nil {
		panic(o.Spellings[0] + ": " + err.Error())
	}
	return Value{Wire: wire, From: model.Option{Name: o.Spellings[0], Value: text}}
}

// Wanted returns the value to aim for: the given one, or the default if only the previous configuration gave one.
func (o *Option) Wanted(now, previous Values) (Value, bool) {
	if v, ok := now.Lookup(o); ok {
		return v, true
	}
	if previous.Has(o) && (o.Default != "" || o.Type.list()) {
		return o.Must(o.Default), true
	}
	return Value{}, false
}

// Known reports whether the kernel has the option. One that lacks it ignores the attribute without an error.
func (o *Option) Known(data kernel.Attrs) bool {
	_, ok := data.Get(cmp.Or(o.Type.Witness, o.Attr))
	return ok
}

// Differs reports whether the kernel has the option, with another value.
func (o *Option) Differs(data kernel.Attrs, want Value) bool {
	have, _ := data.Get(o.Attr)
	if !o.Known(data) || have == want.Wire {
		return false
	}
	return o.Type.Same == nil || !o.Type.Same(Value{Wire: have}, want)
}

// Set returns the change that sets the option on a link of that kind.
func (o *Option) Set(kindName string, index int, v Value) kernel.SetData {
	what := strings.TrimSpace(v.From.Name + " " + model.Printable(v.From.Value))
	return kernel.SetData{Index: index, Kind: kindName, Data: kernel.Attrs("").With(o.Attr, v.Wire), What: what}
}

// Step returns a Step of these changes.
func Step(changes ...kernel.Change) kind.Step { return kind.Step{Changes: changes} }

// Lacking returns a note on the first of the given options that the kernel does not have, or "".
func Lacking(options []*Option, given Values, data kernel.Attrs) string {
	for _, o := range options {
		if v, ok := given.Lookup(o); ok && !o.Known(data) {
			return "this kernel has no " + v.From.Name
		}
	}
	return ""
}

// Named reports whether a link goes by that name.
func Named(l *kernel.Link, name string) bool {
	return l.Name == name || slices.Contains(l.AltNames, name)
}
