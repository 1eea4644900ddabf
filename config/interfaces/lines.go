package interfaces

import (
	"iter"
	"strings"
	"unicode"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
)

// line is a keyword and its value, with continuation lines joined. The value may still end in a comment.
type line struct {
	keyword, value string
	pos            model.Pos
}

// words counts the keyword and the items of the value. A command is not taken apart, and counts as one.
func (l line) words() int {
	n := 1
	if _, isCommand := phaseOf(strings.ReplaceAll(l.keyword, "_", "-")); !isCommand {
		for range strings.FieldsFuncSeq(l.value, func(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) }) {
			n++
		}
	}
	return n
}

// lines yields the lines that are neither empty nor comments.
func lines(file, text string) iter.Seq[line] {
	return func(yield func(line) bool) {
		s := scanner{rest: text}
		for s.rest != "" {
			first := strings.TrimLeftFunc(s.physical(), isIndent)
			if first == "" || first[0] == '#' {
				continue
			}
			pos := model.Pos{File: file, Line: s.number}
			keyword, value := cutWord(s.joined(first))
			if keyword != "" && keyword[0] != '#' && !yield(line{keyword, value, pos}) {
				return
			}
		}
	}
}

// isIndent includes the byte order mark, which ends up inside a file that was joined from several.
func isIndent(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

type scanner struct {
	rest   string
	number int
}

func (s *scanner) physical() string {
	s.number++
	var text string
	text, s.rest = input.CutLine(s.rest)
	return strings.TrimRightFunc(text, unicode.IsSpace)
}

func (s *scanner) joined(text string) string {
	if !strings.HasSuffix(text, `\`) {
		return text
	}
	var whole strings.Builder
	for {
		part, continues := strings.CutSuffix(text, `\`)
		whole.WriteString(part)
		if !continues {
			return strings.TrimSpace(whole.String())
		}
		text = s.physical()
	}
}

func cutWord(text string) (word, rest string) {
	end := strings.IndexFunc(text, unicode.IsSpace)
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimSpace(text[end:])
}

// uncommented cuts a value at the first word that begins with #.
func uncommented(value string) string {
	afterBlank := true
	for i, r := range value {
		if r == '#' && afterBlank {
			return strings.TrimSpace(value[:i])
		}
		afterBlank = unicode.IsSpace(r)
	}
	return value
}

// unquoted drops the quotes around a whole value, as the shell does for ifupdown.
func unquoted(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}

// items splits a list at blanks, and at the commas that people add.
func items(value string) iter.Seq[string] {
	return strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
