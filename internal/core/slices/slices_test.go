package slices

import (
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func pairs(seq iter.Seq2[int, int]) (all [][2]int) {
	for place, n := range seq {
		all = append(all, [2]int{place, n})
	}
	return all
}

func TestAgreesWithTheStandardPackage(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func() []int {
		s := [][]int{nil, {}}[r.IntN(2)]
		for range r.IntN(5) {
			s = append(s, r.IntN(3))
		}
		return s
	}
	odd, equal := func(n int) bool { return n%2 == 1 }, func(a, b int) bool { return a == b }
	for range 2000 {
		a, b := random(), random()
		i := r.IntN(len(a) + 1)
		j := i + r.IntN(len(a)-i+1)
		fresh := func() []int { return slices.Clone(a) }
		reversed, standardReversed := fresh(), fresh()
		Reverse(reversed)
		slices.Reverse(standardReversed)
		// What is deleted must not linger behind the end, where it would keep memory in use.
		own, standard := fresh(), fresh()
		for name, results := range map[string][2]any{
			"Contains":     {Contains(a, 1), slices.Contains(a, 1)},
			"ContainsFunc": {ContainsFunc(a, odd), slices.ContainsFunc(a, odd)},
			"Index":        {Index(a, 1), slices.Index(a, 1)},
			"IndexFunc":    {IndexFunc(a, odd), slices.IndexFunc(a, odd)},
			"Equal":        {Equal(a, b), slices.Equal(a, b)},
			"EqualFunc":    {EqualFunc(a, b, equal), slices.EqualFunc(a, b, equal)},
			"Clone":        {Clone(a), fresh()},
			"Clip":         {cap(Clip(a)), len(a)},
			"Concat":       {Concat(a, b), slices.Concat(a, b)},
			"Delete":       {Delete(fresh(), i, j), slices.Delete(fresh(), i, j)},
			"DeleteFunc":   {DeleteFunc(own, odd), slices.DeleteFunc(standard, odd)},
			"the rest":     {own, standard},
			"Insert":       {Insert(fresh(), i, b...), slices.Insert(fresh(), i, b...)},
			"Sorted":       {Sorted(Values(a)), slices.Sorted(slices.Values(a))},
			"AppendSeq":    {AppendSeq(fresh(), Values(b)), slices.AppendSeq(fresh(), slices.Values(b))},
			"Reverse":      {reversed, standardReversed},
			"Backward":     {pairs(Backward(a)), pairs(slices.Backward(a))},
		} {
			if !reflect.DeepEqual(results[0], results[1]) {
				t.Fatalf("%s of %v and %v, at %d to %d: %#v, want %#v", name, a, b, i, j, results[0], results[1])
			}
		}
	}
}
