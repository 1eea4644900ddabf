// Package setting holds what the link kinds share: a table row that ties an option's names to a
// netlink attribute, and the way from the user's text to the change that is still to be made.
package setting

import (
	"cmp"
	"slices"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

// Option is one row of a kind's table.
type Option struct {
	// Names holds the usual name, and then its synonyms.
	Names []string
	Attr  uint16
	Type  Type
	// Default is what a new link has, as a user would write it. It is empty for a list, and where
	// the kernel works the value out, so that there is no way back to it.
	Default string
}

// Row returns an Option. The names are separated by blanks.
func Row(names string, attr uint16, t Type, fallback string) *Option {
	return &Option{Names: strings.Fields(names), Attr: attr, Type: t, Default: fallback}
}

// Names returns all the names of the options.
func Names(options ...*Option) []string {
	var names []string
	for _, o := range options {
		names = append(names, o.Names...)
	}
	return names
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

// Value is a checked value of an Option.
type Value struct {
	// Wire is the attribute's payload.
	Wire string
	// From is the line that gave it.
	From model.Option
}

// Uint returns a numeric value.
func (v Value) Uint() uint64 { return kernel.Attrs("").With(0, v.Wire).Uint(0) }

// Must returns the Value of a text that the program itself made.
func (o *Option) Must(text string) Value {
	wire, err := o.Type.Parse(text)
	if err != nil {
		panic(o.Names[0] + ": " + err.Error())
	}
	return Value{Wire: wire, From: model.Option{Name: o.Names[0], Value: text}}
}

// Values are the options that a link was given.
type Values map[*Option]Value

// Wanted returns the value to aim for: the given one, or the default if only the previous configuration gave one.
func (o *Option) Wanted(now, previous Values) (Value, bool) {
	if v, ok := now[o]; ok {
		return v, true
	}
	if _, ok := previous[o]; ok && (o.Default != "" || o.Type.list()) {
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
		if v, ok := given[o]; ok && !o.Known(data) {
			return "this kernel has no " + v.From.Name
		}
	}
	return ""
}

// Has reports whether one of the options has one of the names.
func Has(options model.Options, names ...string) bool {
	return slices.ContainsFunc(options, func(o model.Option) bool { return slices.Contains(names, o.Name) })
}

// Uses reports whether the options have ifupdown-ng's "use" of that kind.
func Uses(options model.Options, kindName string) bool {
	return slices.ContainsFunc(options, func(o model.Option) bool { return o.Name == "use" && o.Value == kindName })
}

// Named reports whether a link goes by that name.
func Named(l *kernel.Link, name string) bool {
	return l.Name == name || slices.Contains(l.AltNames, name)
}
