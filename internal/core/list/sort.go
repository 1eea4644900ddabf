package list

import (
	"cmp"
	"iter"
	"sort"

	"github.com/netup/netup/internal/core/slices"
)

// The sorts of package slices are compiled anew for each type, which would cost the binary
// 350 kB. These share one copy.

// Sort is slices.SortStableFunc.
func Sort[T any](items []T, compare func(a, b T) int) {
	if len(items) > 1 {
		sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
	}
}

// Sorted is slices.SortedStableFunc.
func Sorted[T any](items iter.Seq[T], compare func(a, b T) int) []T {
	all := slices.Collect(items)
	Sort(all, compare)
	return all
}

// Keys returns a map's keys in ascending order. For other keys than ints and strings, KeysBy costs less.
func Keys[K cmp.Ordered, V any](m map[K]V) []K {
	keys := make([]K, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// KeysBy returns a map's keys in the given order.
func KeysBy[K comparable, V any](m map[K]V, compare func(a, b K) int) []K {
	keys := make([]K, 0, len(m))
	for key := range m {
		keys = append(keys, key)
	}
	sort.Slice(keys, func(i, j int) bool { return compare(keys[i], keys[j]) < 0 })
	return keys
}

// ValuesBy returns a map's values in the given order.
func ValuesBy[K comparable, V any](m map[K]V, compare func(a, b V) int) []V {
	values := make([]V, 0, len(m))
	for _, value := range m {
		values = append(values, value)
	}
	sort.Slice(values, func(i, j int) bool { return compare(values[i], values[j]) < 0 })
	return values
}
