// Package render turns the daemon's answers into text for a rescue console: ASCII, 80 columns, no colour.
package render

import (
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
)

// Width is the most columns that a line of status or blame takes.
const Width = 80

// Chain returns a chain of reasons as one line, from the effect down to the cause.
func Chain(chain []client.Reason) string {
	steps := make([]string, len(chain))
	for i, r := range chain {
		steps[i] = step(r.Link, r.Text)
	}
	return strings.Join(steps, " <- ")
}

func step(link, text string) string {
	if link != "" {
		text = link + ": " + text
	}
	return ascii(text)
}

// ascii makes text from outside safe for any terminal, at one column for each byte.
func ascii(s string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, model.Printable(s))
}

// Span returns a number of seconds as a person would say it.
func Span(seconds float64) string {
	whole := int64(math.Round(seconds))
	switch {
	case seconds < 0.9995:
		return fmt.Sprintf("%.0fms", max(0, seconds)*1000)
	case seconds < 9.95:
		return fmt.Sprintf("%.1fs", seconds)
	case whole < 60:
		return fmt.Sprintf("%ds", whole)
	case whole < 3600:
		return fmt.Sprintf("%dm%02ds", whole/60, whole%60)
	case whole < 86400:
		return fmt.Sprintf("%dh%02dm", whole/3600, whole%3600/60)
	}
	return fmt.Sprintf("%dd%02dh", whole/86400, whole%86400/3600)
}

// Hanging returns text after a label, wrapped so that it stays to the right of it.
func Hanging(label, text string) string {
	var p page
	p.line(label, pad("", len(label)), text)
	return p.String()
}

// Synopsis is Hanging that breaks no line inside brackets.
func Synopsis(label, text string) string {
	const glue = '~'
	depth := 0
	glued := strings.Map(func(r rune) rune {
		switch {
		case r == '[':
			depth++
		case r == ']':
			depth--
		case r == ' ' && depth > 0:
			return glue
		}
		return r
	}, text)
	return strings.ReplaceAll(Hanging(label, glued), string(glue), " ")
}
