package model

import "reflect"

// Alike is reflect.DeepEqual without the values that only say where something was written, and without the
// private keys, whose marks in the commands differ if they do. An empty list equals none.
// It walks the types, so that a field which the model gains is compared too.
func Alike[T any](a, b T) bool { return alike(reflect.ValueOf(a), reflect.ValueOf(b)) }

func alike(a, b reflect.Value) bool {
	if a.Type() != b.Type() {
		return false
	}
	if a.Type() == reflect.TypeFor[Pos]() || a.Type() == reflect.TypeFor[[]Edge]() || a.Type() == reflect.TypeFor[KeyRing]() {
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
