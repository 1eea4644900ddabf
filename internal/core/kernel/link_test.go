package kernel

import (
	"reflect"
	"testing"
)

// A field that Repeats left out would make the engine miss that change.
func TestRepeatsComparesEveryField(t *testing.T) {
	var was Link
	if !was.Repeats(&Link{}) {
		t.Fatal("a link does not repeat itself")
	}
	for field := range reflect.TypeFor[Link]().Fields() {
		var now Link
		change(reflect.ValueOf(&now).Elem().FieldByIndex(field.Index))
		if now.Repeats(&was) || was.Repeats(&now) {
			t.Errorf("a change of %s goes unnoticed", field.Name)
		}
	}
}

func change(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Array:
		change(v.Index(0))
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	}
}
