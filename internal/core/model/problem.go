package model

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/netup/netup/internal/core/slices"
)

// Pos is where a value was written: a line of a file, or a kernel argument.
type Pos struct {
	File string
	Line int
	Arg  string
}

func (p Pos) String() string {
	switch {
	case p.Arg != "":
		return "argument " + strconv.Quote(p.Arg)
	case p.Line > 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return p.File
}

// Severity says whether a Problem fails "netup check".
type Severity uint8

// The severities.
const (
	Error Severity = iota
	Warning
)

func (s Severity) String() string { return [...]string{"error", "warning"}[s] }

// Problem is a fault in the configuration.
type Problem struct {
	Severity Severity
	Pos      Pos
	// Link is the link that it touches, and OtherLinks are any more that an error harms. An error
	// with no Link, such as a file that cannot be read, may harm any.
	Link       string
	OtherLinks []string
	// LeftAlone marks an error that only says why netup leaves its link to another tool.
	LeftAlone bool
	// Keyless marks a warning that a key of its link, or the file that should have it, is missing.
	Keyless bool
	// Text quotes the offending text, and gives the cause and the fix.
	Text string
	// Private is set when some user may not read the file that Text quotes.
	Private bool
}

// Public returns the problem as any user may see it.
func (p Problem) Public() Problem {
	if p.Private {
		p.Text = `the details are withheld, since the file is private; run "netup check" as root`
	}
	return p
}

// Harms reports whether the problem is an error that may have cost the link some of its configuration.
func (p Problem) Harms(link string) bool {
	return p.Severity == Error && (p.Link == "" || p.Link == link || slices.Contains(p.OtherLinks, link))
}

// String returns one line that is safe for a terminal.
func (p Problem) String() string {
	return Printable(fmt.Sprintf("%s: %s: %s", p.Pos, p.Severity, p.Text))
}

// Printable replaces each character that could steer a terminal or start a new line.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return ' '
		case unicode.IsPrint(r):
			return r
		}
		return '?'
	}, s)
}
