package pattern

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	wordRanges = "09AZ__az"
	badClass   = "invalid character class range"
)

// posixClasses are those that are written as [:name:].
var posixClasses = []struct{ name, ranges string }{
	{"alnum", "09AZaz"}, {"alpha", "AZaz"}, {"ascii", "\x00\x7f"}, {"blank", "\t\t  "}, {"cntrl", "\x00\x1f\x7f\x7f"},
	{"digit", "09"}, {"graph", "!~"}, {"lower", "az"}, {"print", " ~"}, {"punct", "!/:@[`{~"},
	{"space", "\t\r  "}, {"upper", "AZ"}, {"word", wordRanges}, {"xdigit", "09AFaf"},
}

func (p *parser) between(first, last rune) class {
	return class{ranges: []rune{first, last}, anyCase: p.anyCase}
}

// brackets reads what follows a "[". A "]" that comes first is a plain character.
func (p *parser) brackets() class {
	all := class{negated: p.take("^")}
	for len(all.parts) == 0 || !p.take("]") {
		if p.rest == "" {
			p.fail("missing closing ]")
			break
		}
		part, named := p.posixClass()
		if !named {
			part, named = p.escapedClass()
		}
		if !named {
			part = p.span()
		}
		all.parts = append(all.parts, part)
	}
	return all
}

func (p *parser) span() class {
	first := p.character()
	last := first
	if len(p.rest) > 1 && p.rest[1] != ']' && p.take("-") {
		if last = p.character(); last < first {
			p.fail(badClass)
		}
	}
	return p.between(first, last)
}

func (p *parser) posixClass() (class, bool) {
	name, opened := strings.CutPrefix(p.rest, "[:")
	name, rest, closed := strings.Cut(name, ":]")
	if !opened || !closed {
		return class{}, false
	}
	name, negated := strings.CutPrefix(name, "^")
	for _, c := range posixClasses {
		if c.name == name {
			p.rest = rest
			return class{ranges: []rune(c.ranges), negated: negated, anyCase: p.anyCase}, true
		}
	}
	p.fail(badClass)
	return class{}, true
}

// escapedClass reads \d, \s or \w, or in upper case their opposites.
func (p *parser) escapedClass() (c class, found bool) {
	if len(p.rest) < 2 || p.rest[0] != '\\' || !strings.Contains("dswpDSWP", p.rest[1:2]) {
		return c, false
	}
	p.next()
	letter := p.next()
	switch unicode.ToLower(letter) {
	case 'd':
		c.ranges = []rune("09")
	case 's':
		c.ranges = []rune("\t\n\f\r  ")
	case 'w':
		c.ranges = []rune(wordRanges)
	default:
		p.fail(`\p and \P are not supported; list the letters in brackets`) // Their tables are too large to link.
	}
	c.negated, c.anyCase = c.negated != unicode.IsUpper(letter), p.anyCase
	return c, true
}

// character reads one, which may be escaped.
func (p *parser) character() rune {
	if !p.take(`\`) {
		return p.next()
	}
	if p.rest == "" {
		p.fail("trailing backslash at end of expression")
	}
	// One digit alone, other than 0, would be a back-reference.
	if n := min(3, len(p.rest)-len(strings.TrimLeft(p.rest, "01234567"))); n > 1 || n == 1 && p.rest[0] == '0' {
		return p.code(n, 8)
	}
	switch c := p.next(); {
	case c == 'x' && p.take("{"):
		c = p.code(strings.Index(p.rest, "}"), 16)
		p.take("}")
		return c
	case c == 'x':
		return p.code(2, 16)
	case strings.ContainsRune("afnrtv", c):
		return rune("\a\f\n\r\t\v"[strings.IndexRune("afnrtv", c)])
	case c < utf8.RuneSelf && !unicode.IsLetter(c) && !unicode.IsDigit(c):
		return c
	}
	p.fail("invalid escape sequence")
	return 0
}

// code reads a character's number from so many digits.
func (p *parser) code(digits, base int) rune {
	if 0 <= digits && digits <= len(p.rest) {
		if c, err := strconv.ParseUint(p.rest[:digits], base, 32); err == nil && c <= unicode.MaxRune {
			p.rest = p.rest[digits:]
			return rune(c)
		}
	}
	p.fail("invalid escape sequence")
	return 0
}
