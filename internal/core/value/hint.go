package value

import (
	"fmt"
	"strings"
)

// maxHinted bounds the work for one word. No keyword or link name is as long.
const maxHinted = 40

// Hint returns `; did you mean "X"?` for the candidate that a word is a near miss of, or "".
func Hint(word string, candidates ...string) string {
	if near := Nearest(word, candidates...); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// Nearest returns the first of the candidates that are fewest slips away from a word, or "" if none is near.
func Nearest(word string, candidates ...string) string { return nearest(word, 3, candidates) }

// NearMiss is Nearest for a word that may be right as it is. Three slips can make another real name,
// as from forward-ipv4 to forward-ipv4-mc.
func NearMiss(word string, candidates ...string) string { return nearest(word, 2, candidates) }

func nearest(word string, mostSlips int, candidates []string) string {
	if len(word) > maxHinted {
		return ""
	}
	word = strings.ToLower(word)
	best, limit := "", min(1+len(word)/6, mostSlips)
	for _, c := range candidates {
		if len(c) > maxHinted || max(len(c)-len(word), len(word)-len(c)) > limit {
			continue
		}
		if d := slips(word, strings.ToLower(c)); d <= limit && d < len(word) {
			best, limit = c, d-1
		}
	}
	return best
}

// slips counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func slips(a, b string) int {
	before, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			change := last[j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			row[j] = min(change, last[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], before[j-2]+1)
			}
		}
		before, last, row = last, row, before
	}
	return last[len(b)]
}
