package setting

import (
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Value is a checked value of an Option.
type Value struct {
	// Wire is the attribute's payload.
	Wire string
	// From is the value as the user wrote it.
	From model.Option
}

// Uint returns a numeric value.
func (v Value) Uint() uint64 { return kernel.Attrs("").With(0, v.Wire).Uint(0) }

// Values are the options that a link was given. A link has few, and a map would take a kilobyte for the first.
type Values []given

type given struct {
	option *Option
	value  Value
}

func (vs Values) index(o *Option) int {
	for i := range vs {
		if vs[i].option == o {
			return i
		}
	}
	return -1
}

// Has reports whether the option was given.
func (vs Values) Has(o *Option) bool { return vs.index(o) >= 0 }

// Lookup returns the option's value, and whether it was given.
func (vs Values) Lookup(o *Option) (Value, bool) {
	if i := vs.index(o); i >= 0 {
		return vs[i].value, true
	}
	return Value{}, false
}

// Get returns the option's value, which is zero if it was not given.
func (vs Values) Get(o *Option) Value {
	v, _ := vs.Lookup(o)
	return v
}

// OrDefault returns the option's value, or its Default if it was not given.
func (vs Values) OrDefault(o *Option) Value {
	if v, ok := vs.Lookup(o); ok {
		return v
	}
	return o.Must(o.Default)
}

// Set gives the option a value, in place of any that it has.
func (vs *Values) Set(o *Option, v Value) {
	if i := vs.index(o); i >= 0 {
		(*vs)[i].value = v
	} else {
		*vs = append(*vs, given{o, v})
	}
}

// Delete removes the option's value, if it has one.
func (vs *Values) Delete(o *Option) {
	if i := vs.index(o); i >= 0 {
		*vs = slices.Delete(*vs, i, i+1)
	}
}

// With returns the values of both, of which the later ones win. The result is only for reading.
func (vs Values) With(later Values) Values {
	if len(vs) == 0 {
		return later
	}
	merged := Values(slices.Clone(vs))
	for i := range later {
		merged.Set(later[i].option, later[i].value)
	}
	return merged
}
