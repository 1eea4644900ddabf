package config

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
)

// sameMeaning reports whether two versions of the files ask for the same, on whichever lines they say it.
func sameMeaning(a, b *model.Config) bool {
	return alike(reflect.ValueOf(a.Renames), reflect.ValueOf(b.Renames)) && alike(reflect.ValueOf(a.Unmanaged), reflect.ValueOf(b.Unmanaged)) &&
		alike(reflect.ValueOf(inStableOrder(a)), reflect.ValueOf(inStableOrder(b)))
}

// declared tells a link that a file states from one that it only implies.
func declared(l *model.Link) bool { return len(l.Ifupdown.Stanzas) > 0 || l.Source != model.Interfaces }

// inStableOrder returns the declared links in file order, and then the others, whose order means nothing, by name.
func inStableOrder(c *model.Config) []*model.Link {
	key := func(l *model.Link) string {
		if declared(l) {
			return ""
		}
		return l.Name
	}
	links := slices.Clone(c.Links)
	list.Sort(links, func(a, b *model.Link) int { return cmp.Compare(key(a), key(b)) })
	return links
}

// alike is reflect.DeepEqual without the values that only say where something was written. An empty list equals none.
// It walks the types, so that a field which the model gains is compared too.
func alike(a, b reflect.Value) bool {
	if a.Type() != b.Type() {
		return false
	}
	if a.Type() == reflect.TypeFor[model.Pos]() || a.Type() == reflect.TypeFor[[]model.Edge]() {
		return true
	}
	switch a.Kind() {
	case reflect.Pointer, reflect.Interface:
		if a.IsNil() || b.IsNil() {
			return a.IsNil() == b.IsNil()
		}
		return alike(a.Elem(), b.Elem())
	case reflect.Slice, reflect.Array:
		same := a.Len() == b.Len()
		for i := 0; same && i < a.Len(); i++ {
			same = alike(a.Index(i), b.Index(i))
		}
		return same
	case reflect.Struct:
		same := true
		for i := 0; same && i < a.NumField(); i++ {
			same = alike(a.Field(i), b.Field(i))
		}
		return same
	default:
		return a.Comparable() && a.Equal(b)
	}
}
