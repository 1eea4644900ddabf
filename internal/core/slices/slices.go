// Package slices stands in for the standard package of that name, with the same meanings.
//
// Go compiles a generic function anew for each type that it is used with. The standard ones have
// a second type parameter, for named slices, and call one another, which multiplies the copies.
// These have one parameter and one body each, which makes the binary 0.1 MB smaller.
// Tests use the standard package.
package slices

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// Contains reports whether v is present.
func Contains[E comparable](s []E, v E) bool {
	for i := range s {
		if s[i] == v {
			return true
		}
	}
	return false
}

// ContainsFunc reports whether f holds for any element.
func ContainsFunc[E any](s []E, f func(E) bool) bool {
	for i := range s {
		if f(s[i]) {
			return true
		}
	}
	return false
}

// Index returns the place of the first v, or -1.
func Index[E comparable](s []E, v E) int {
	for i := range s {
		if s[i] == v {
			return i
		}
	}
	return -1
}

// IndexFunc returns the first place where f holds, or -1.
func IndexFunc[E any](s []E, f func(E) bool) int {
	for i := range s {
		if f(s[i]) {
			return i
		}
	}
	return -1
}

// Equal reports whether both have the same elements in the same order.
func Equal[E comparable](a, b []E) bool {
	same := len(a) == len(b)
	for i := 0; same && i < len(a); i++ {
		same = a[i] == b[i]
	}
	return same
}

// EqualFunc is Equal with a comparison of its own.
func EqualFunc[A, B any](a []A, b []B, equal func(A, B) bool) bool {
	same := len(a) == len(b)
	for i := 0; same && i < len(a); i++ {
		same = equal(a[i], b[i])
	}
	return same
}

// Clone returns a shallow copy, which is nil only for nil.
func Clone[E any](s []E) []E { return append(s[:0:0], s...) }

// Clip drops the spare capacity, so that an append makes a copy.
func Clip[E any](s []E) []E { return s[:len(s):len(s)] }

// Concat joins slices into a new one, which is nil if it is empty.
func Concat[E any](parts ...[]E) (all []E) {
	for _, part := range parts {
		all = append(all, part...)
	}
	return all
}

// Delete removes s[i:j] in place.
func Delete[E any](s []E, i, j int) []E {
	kept := i + copy(s[i:], s[j:])
	clear(s[kept:])
	return s[:kept]
}

// DeleteFunc removes in place the elements for which f holds.
func DeleteFunc[E any](s []E, f func(E) bool) []E {
	kept := 0
	for i := range s {
		if !f(s[i]) {
			if kept < i {
				copy(s[kept:], s[i:i+1])
			}
			kept++
		}
	}
	clear(s[kept:])
	return s[:kept]
}

// Insert puts values before s[i]. They must not be a part of s.
func Insert[E any](s []E, i int, values ...E) []E {
	s = append(s, values...)
	copy(s[i+len(values):], s[i:])
	copy(s[i:], values)
	return s
}

// Collect returns what an iterator yields.
func Collect[E any](seq iter.Seq[E]) (all []E) {
	seq(func(e E) bool {
		all = append(all, e)
		return true
	})
	return all
}

// Sort puts the elements in ascending order.
func Sort[E cmp.Ordered](s []E) {
	if len(s) > 1 {
		sort.Slice(s, func(i, j int) bool { return s[i] < s[j] })
	}
}

// Sorted returns what an iterator yields, in ascending order.
func Sorted[E cmp.Ordered](seq iter.Seq[E]) []E {
	all := Collect(seq)
	Sort(all)
	return all
}

// AppendSeq appends what an iterator yields.
func AppendSeq[E any](s []E, seq iter.Seq[E]) []E { return append(s, Collect(seq)...) }

// Values yields the elements.
func Values[E any](s []E) iter.Seq[E] {
	return func(yield func(E) bool) {
		for i := 0; i < len(s) && yield(s[i]); i++ {
		}
	}
}

// Backward yields the places and the elements, from the last to the first.
func Backward[E any](s []E) iter.Seq2[int, E] {
	return func(yield func(int, E) bool) {
		for i := len(s) - 1; i >= 0 && yield(i, s[i]); i-- {
		}
	}
}

// Reverse turns the order around in place.
func Reverse[E any](s []E) {
	for i, j := 0, len(s)-1; i < j; i, j = i+1, j-1 {
		s[i], s[j] = s[j], s[i]
	}
}

// The rest are used with too few types to be worth a body of their own.

// Chunk yields runs of n elements, and then what is left.
func Chunk[E any](s []E, n int) iter.Seq[[]E] { return slices.Chunk(s, n) }

// Compact cuts each run of equal elements down to one, in place.
func Compact[E comparable](s []E) []E { return slices.Compact(s) }

// Repeat returns count copies of s, in a row.
func Repeat[E any](s []E, count int) []E { return slices.Repeat(s, count) }

// Min returns the least element. There must be one.
func Min[E cmp.Ordered](s []E) E { return slices.Min(s) }

// BinarySearch returns where v is in a sorted slice, or where it would go.
func BinarySearch[E cmp.Ordered](s []E, v E) (int, bool) { return slices.BinarySearch(s, v) }

// BinarySearchFunc is BinarySearch with a comparison of its own.
func BinarySearchFunc[E, T any](s []E, v T, compare func(E, T) int) (int, bool) {
	return slices.BinarySearchFunc(s, v, compare)
}
