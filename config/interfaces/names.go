package interfaces

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// maxRangeWord is far above any word that stands for link names.
const maxRangeWord = 64

// span is a word with a range of numbers in it.
type span struct{ before, first, last, after string }

// bracketSpan finds the range in swp[1-4].100.
func bracketSpan(word string) (span, bool) {
	before, rest, _ := strings.Cut(word, "[")
	inside, after, closed := strings.Cut(rest, "]")
	first, last, _ := strings.Cut(inside, "-")
	return span{before, first, last, after}, closed && isNumber(first) && isNumber(last)
}

// bareSpan finds the last range in swp1-4.100.
func bareSpan(word string) (span, bool) {
	for dash := len(word) - 2; dash > 0; dash-- {
		if word[dash] == '-' && isDigit(rune(word[dash-1])) && isDigit(rune(word[dash+1])) {
			before, after := strings.TrimRightFunc(word[:dash], isDigit), strings.TrimLeftFunc(word[dash+1:], isDigit)
			return span{before, word[len(before):dash], word[dash+1 : len(word)-len(after)], after}, true
		}
	}
	return span{}, false
}

func isNumber(s string) bool { return s != "" && strings.TrimFunc(s, isDigit) == "" }

// expand returns the names that a word stands for: those of its bracketed ranges, or else itself.
// link is the one whose line it is on, if any.
func (r *reader) expand(word string, pos model.Pos, link string) []string {
	if s, ok := bracketSpan(word); ok && len(word) <= maxRangeWord {
		return r.expandSpan(word, s, pos, link)
	}
	return []string{word}
}

// expandGlob is expand for the word after "glob", where a range needs no brackets.
func (r *reader) expandGlob(word string, pos model.Pos, link string) []string {
	if s, ok := bareSpan(word); ok && len(word) <= maxRangeWord && !strings.Contains(word, "[") {
		return r.expandSpan(word, s, pos, link)
	}
	return r.expand(word, pos, link)
}

func (r *reader) expandSpan(word string, s span, pos model.Pos, link string) []string {
	first, badFirst := strconv.ParseUint(s.first, 10, 31)
	last, badLast := strconv.ParseUint(s.last, 10, 31)
	if badFirst != nil || badLast != nil || first > last {
		r.errorf(&pos, link, "%s is not a range of names; put the lower number first, as in swp[1-4]", value.Quote(word))
		return nil
	}
	tails := r.expand(s.after, pos, link)
	count := (last - first + 1) * uint64(len(tails))
	if count > maxLinks {
		r.errorf(&pos, link, "%s stands for more than %d links", value.Quote(word), maxLinks)
		return nil
	}
	if count == 0 || !r.afford(pos, int(count)*(len(word)+4*itemCost)) {
		return nil
	}
	names := make([]string, 0, count)
	for n := first; n <= last; n++ {
		for _, tail := range tails {
			names = append(names, fmt.Sprintf("%s%0*d%s", s.before, len(s.first), n, tail))
		}
	}
	return names
}

func isPattern(word string) bool { return strings.Contains(word, "/") }

// parseMatch reads a link's name, or a pattern: /NAME or mac/ADDRESS, with /N after it for the Nth match.
func parseMatch(word string) (model.Match, error) {
	variable, rest, found := strings.Cut(word, "/")
	if !found {
		return model.Match{Name: input.Literal(word)}, value.LinkName(word)
	}
	pattern, nth, _ := strings.Cut(rest, "/")
	pattern = shellPattern(pattern)
	if _, err := path.Match(pattern, ""); err != nil || pattern == "" || len(pattern) > maxRangeWord {
		return model.Match{}, fmt.Errorf("%s is not a pattern such as /eth* or mac/02:00:*", value.Quote(word))
	}
	var m model.Match
	switch variable {
	case "", "name":
		m.Name = pattern
	case "mac", "address":
		m.MAC = strings.ToLower(pattern)
	default:
		return m, fmt.Errorf("%s: netup matches by name (/eth*) or by MAC (mac/02:00:*), and by nothing else", value.Quote(word))
	}
	if nth == "" {
		return m, nil
	}
	var err error
	if m.Nth, err = value.Int(nth, 1, maxLinks); err != nil {
		return m, fmt.Errorf("%s: %w", value.Quote(word), err)
	}
	return m, nil
}
