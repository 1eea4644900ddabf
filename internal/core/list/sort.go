package list

import (
	"iter"
	"slices"
	"sort"
)

// The sorts of package slices are compiled anew for each type, which would cost the binary
// 350 kB. These share one copy.

// Sort is slices.SortStableFunc.
func Sort[T any](items []T, compare func(a, b T) int) {
	if len(items) > 1 {
		sort.SliceStable(items, func(i, j int) bool { return compare(items[i], items[j]) < 0 })
	}
}

// Sorted is slices.SortedFunc.
func Sorted[T any](items iter.Seq[T], compare func(a, b T) int) []T {
	all := slices.Collect(items)
	sort.Slice(all, func(i, j int) bool { return compare(all[i], all[j]) < 0 })
	return all
}
