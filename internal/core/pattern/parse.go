package pattern

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxCount is RE2's limit on the numbers in x{n,m}.
const maxCount = 1000

// Compile reads an expression. Its error names the fault, without the text.
func Compile(text string) (*Pattern, error) {
	p := parser{rest: text}
	if !utf8.ValidString(text) {
		p.fail("invalid UTF-8")
	}
	root := p.choice()
	if p.rest != "" {
		p.fail("unexpected )")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Pattern{text, root}, nil
}

type parser struct {
	rest    string
	anyCase bool
	err     error
}

// fail keeps the first fault, and drops the rest of the text so that every loop ends.
func (p *parser) fail(fault string) {
	if p.rest = ""; p.err == nil {
		p.err = errors.New(fault)
	}
}

func (p *parser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return c
}

func (p *parser) choice() *node {
	n := &node{operator: choice}
	for more := true; more; more = p.take("|") {
		n.parts = append(n.parts, p.sequence())
	}
	return n
}

func (p *parser) sequence() *node {
	var parts []*node
	for repeated := false; p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; {
		least, most, repeats := p.count()
		switch last := len(parts) - 1; {
		case !repeats:
			parts = append(parts, p.atoms()...)
		case repeated:
			p.fail("invalid nested repetition operator")
		case last < 0:
			p.fail("missing argument to repetition operator")
		default:
			p.take("?") // a lazy repetition matches the same names
			parts[last] = &node{operator: repetition, parts: []*node{parts[last]}, least: least, most: most}
		}
		repeated = repeats
	}
	return &node{operator: sequence, parts: parts}
}

// count reads a repetition operator, if one is next. A brace that begins none is a plain character.
func (p *parser) count() (least, most int, found bool) {
	switch {
	case p.take("*"):
		return 0, math.MaxInt, true
	case p.take("+"):
		return 1, math.MaxInt, true
	case p.take("?"):
		return 0, 1, true
	case p.rest[0] != '{':
		return 0, 0, false
	}
	inside, rest, closed := strings.Cut(p.rest[1:], "}")
	low, high, isRange := strings.Cut(inside, ",")
	if !closed || !isNumber(low) || high != "" && !isNumber(high) {
		return 0, 0, false
	}
	p.rest = rest
	least, _ = strconv.Atoi(low) // too many digits give the largest number
	if most = least; high != "" {
		most, _ = strconv.Atoi(high)
	}
	if least > most || most > maxCount {
		p.fail("invalid repeat count")
	}
	if isRange && high == "" {
		most = math.MaxInt
	}
	return least, most, true
}

func isNumber(text string) bool {
	return text == "0" || text != "" && text[0] != '0' && strings.Trim(text, "0123456789") == ""
}

// atoms reads one thing that can be repeated. Flags give none, and quoted text one for each character.
func (p *parser) atoms() (atoms []*node) {
	n := &node{operator: character}
	switch {
	case p.take("("):
		return p.group()
	case p.take(`\Q`):
		var quoted string
		quoted, p.rest, _ = strings.Cut(p.rest, `\E`)
		for _, c := range quoted {
			atoms = append(atoms, &node{operator: character, class: p.between(c, c)})
		}
		return atoms
	case p.take("^"), p.take(`\A`):
		n.operator = atStart
	case p.take("$"), p.take(`\z`):
		n.operator = atEnd
	case p.take(`\b`):
		n.operator = atBoundary
	case p.take(`\B`):
		n.operator = offBoundary
	case p.take("."):
		n.class.negated = true
	case p.take("["):
		n.class = p.brackets()
	default:
		var named bool
		if n.class, named = p.escapedClass(); !named {
			c := p.character()
			n.class = p.between(c, c)
		}
	}
	return []*node{n}
}

func (p *parser) group() []*node {
	outer := p.anyCase
	switch {
	case p.take("?P<"), p.take("?<"):
		name, rest, closed := strings.Cut(p.rest, ">")
		word := class{ranges: []rune(wordRanges)}
		if p.rest = rest; !closed || name == "" || strings.TrimFunc(name, word.has) != "" {
			p.fail("invalid named capture")
		}
	case p.take("?"):
		if p.flags(); p.take(")") {
			return nil // they hold to the end of the group around them
		}
		if !p.take(":") {
			p.fail("invalid or unsupported Perl syntax")
		}
	}
	inner := p.choice()
	if p.anyCase = outer; !p.take(")") {
		p.fail("missing closing )")
	}
	return []*node{inner}
}

// flags obeys i. The others are about line breaks and laziness, which make no difference to a name.
func (p *parser) flags() {
	run := func() string {
		all := p.rest
		p.rest = strings.TrimLeft(all, "imsU")
		return all[:len(all)-len(p.rest)]
	}
	p.anyCase = strings.Contains(run(), "i") || p.anyCase
	if p.take("-") {
		off := run()
		if p.anyCase = p.anyCase && !strings.Contains(off, "i"); off == "" {
			p.fail("invalid or unsupported Perl syntax")
		}
	}
}
