// Package pattern matches the names of links against regular expressions in RE2's syntax.
//
// Package regexp is built to search long texts, and would add 200 kB to every initramfs.
// A name is short, so that all the places where a match may stand fit into one word.
package pattern

import "unicode"

// Pattern is a regular expression that must match a whole name.
type Pattern struct {
	text string
	root *node
}

// String returns the expression with its anchors.
func (p *Pattern) String() string { return "^(?:" + p.text + ")$" }

// MarshalText is String.
func (p *Pattern) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// maxName is far more characters than the kernel allows in a link's name.
const maxName = 63

// MatchString reports whether the pattern matches the name of a link, which has no line break.
func (p *Pattern) MatchString(name string) bool {
	m := match{name: []rune(name)}
	return len(m.name) <= maxName && m.after(p.root, 1)>>len(m.name) == 1
}

type operator uint8

const (
	sequence operator = iota
	choice
	repetition
	character
	atStart
	atEnd
	atBoundary
	offBoundary
)

type node struct {
	operator operator
	parts    []*node
	// least and most bound a repetition.
	least, most int
	class       class
}

// places is a set of positions in the name. Bit 0 is the one before the first character.
type places uint64

type match struct {
	name []rune
	// known holds where a repeated group ends from each start. Without it, nested groups would take exponential time.
	known map[*node]*[maxName + 1]places
}

// after returns where a match of n can end, if it begins at one of the given places.
func (m *match) after(n *node, from places) (to places) {
	switch n.operator {
	case sequence:
		for i := 0; i < len(n.parts) && from != 0; i++ {
			from = m.after(n.parts[i], from)
		}
		return from
	case choice:
		for _, part := range n.parts {
			to |= m.after(part, from)
		}
	case repetition:
		return m.afterRepeats(n, from)
	case character:
		for i, c := range m.name {
			if from>>i&1 == 1 && n.class.has(c) {
				to |= 2 << i
			}
		}
	case atStart:
		return from & 1
	case atEnd:
		return from & (1 << len(m.name))
	case atBoundary:
		return from & m.boundaries()
	case offBoundary:
		return from &^ m.boundaries()
	}
	return to
}

func (m *match) afterRepeats(n *node, from places) (to places) {
	// Of more rounds than the name has characters, one matches nothing, and it can do so any number of times.
	for range min(n.least, len(m.name)+1) {
		from = m.afterOne(n.parts[0], from)
	}
	for round := n.least; from != 0 && round < n.most; round++ {
		to |= from
		from = m.afterOne(n.parts[0], from) &^ to
	}
	return to | from
}

func (m *match) afterOne(n *node, from places) (to places) {
	if n.operator == character {
		return m.after(n, from)
	}
	if m.known == nil {
		m.known = map[*node]*[maxName + 1]places{}
	}
	ends := m.known[n]
	if ends == nil {
		ends = new([maxName + 1]places)
		for i := range len(m.name) + 1 {
			ends[i] = m.after(n, 1<<i)
		}
		m.known[n] = ends
	}
	for i := range len(m.name) + 1 {
		if from>>i&1 == 1 {
			to |= ends[i]
		}
	}
	return to
}

// boundaries returns the places that have a character of a word on just one side.
func (m *match) boundaries() places {
	var before places
	for i, c := range m.name {
		if (&class{ranges: []rune(wordRanges)}).has(c) {
			before |= 1 << i
		}
	}
	return before ^ before<<1
}

// class is a set of characters: the union of its ranges and parts, or all but those.
type class struct {
	// ranges holds the first and the last character of each.
	ranges           []rune
	parts            []class
	negated, anyCase bool
}

func (s *class) has(c rune) bool {
	found := s.lists(c)
	for other := unicode.SimpleFold(c); s.anyCase && other != c; other = unicode.SimpleFold(other) {
		found = found || s.lists(other)
	}
	return found != s.negated
}

func (s *class) lists(c rune) bool {
	for i := 0; i < len(s.ranges); i += 2 {
		if s.ranges[i] <= c && c <= s.ranges[i+1] {
			return true
		}
	}
	for i := range s.parts {
		if s.parts[i].has(c) {
			return true
		}
	}
	return false
}
