package takeover

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/slices"
)

// statement is one of dhclient.conf(5) or dhclient.leases(5). A quoted word keeps its quotes.
type statement struct {
	words []string
	block statements
}

type statements []statement

// parseStatements drops a block that is not closed: dhclient may have been writing it.
func parseStatements(text string) statements {
	open := []statement{{}}
	var words []string
	for _, t := range tokens(text) {
		switch last := len(open) - 1; {
		case t == "{":
			open, words = append(open, statement{words: words}), nil
		case t == "}" && last > 0:
			open[last-1].block = append(open[last-1].block, open[last])
			open, words = open[:last], nil
		case t == ";":
			open[last].block, words = append(open[last].block, statement{words: words}), nil
		default:
			words = append(words, t)
		}
	}
	return open[0].block
}

// tokens returns the words, quoted strings, braces and semicolons. It skips comments, commas and a quote that is never closed.
func tokens(text string) (all []string) {
	const blanks = " \t\n\f\r,"
	for {
		if text = strings.TrimLeft(text, blanks); text == "" {
			return all
		}
		end := strings.IndexAny(text, blanks+`{};"#`)
		if end < 0 {
			end = len(text)
		}
		switch text[0] {
		case '#':
			_, text, _ = strings.Cut(text, "\n")
			continue
		case '"':
			if end = quotedLength(text); end == 0 {
				text = text[1:]
				continue
			}
		case '{', '}', ';':
			end = 1
		}
		all, text = append(all, text[:end]), text[end:]
	}
}

func quotedLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return 0
}

// last returns the last statement that begins with those words, without them.
func (list statements) last(start ...string) statement {
	for _, s := range slices.Backward(list) {
		if len(s.words) >= len(start) && slices.Equal(s.words[:len(start)], start) {
			return statement{s.words[len(start):], s.block}
		}
	}
	return statement{}
}

func (s statement) text() string { return strings.Join(s.words, " ") }

func (s statement) number() int64 {
	n, _ := strconv.ParseInt(s.text(), 10, 64) // zero stands for "not given"
	return n
}

func (s statement) addresses() (list []netip.Addr) {
	for _, word := range s.words {
		if a, err := netip.ParseAddr(word); err == nil {
			list = append(list, a)
		}
	}
	return list
}

func (s statement) address() netip.Addr {
	a, _ := netip.ParseAddr(s.text())
	return a
}

// bytes reads a quoted string, or hex bytes with colons. It is nil for anything else.
func (s statement) bytes() (data []byte) {
	if len(s.words) != 1 {
		return nil
	}
	if s.words[0][0] == '"' {
		return unquote(s.words[0])
	}
	return numbers(strings.Split(s.words[0], ":"), 16)
}

func numbers(words []string, base int) (data []byte) {
	for _, word := range words {
		b, err := strconv.ParseUint(word, base, 8)
		if err != nil {
			return nil
		}
		data = append(data, byte(b))
	}
	return data
}

// unquote differs from strconv.Unquote in that a backslash may precede any character.
func unquote(word string) (data []byte) {
	for rest := strings.TrimSuffix(strings.TrimPrefix(word, `"`), `"`); rest != ""; {
		c, size := rest[0], 1
		if c == '\\' && len(rest) > 1 {
			c, size = rest[1], 2
			if r, wide, tail, err := strconv.UnquoteChar(rest, '"'); err == nil && !wide {
				c, size = byte(r), len(rest)-len(tail)
			}
		}
		data, rest = append(data, c), rest[size:]
	}
	return data
}
