package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/netup/netup/client"
)

// page collects lines, none of them wider than Width.
type page struct{ strings.Builder }

// line writes text after first, and what does not fit on further lines after rest.
func (p *page) line(first, rest, text string) {
	text = ascii(text)
	for prefix := first; ; prefix = rest {
		room := Width - len(prefix)
		cut := len(text)
		if cut > room {
			if cut = strings.LastIndexByte(text[:room+1], ' '); cut <= 0 {
				cut = room
			}
		}
		p.WriteString(strings.TrimRight(prefix+text[:cut], " ") + "\n")
		if text = strings.TrimLeft(text[cut:], " "); text == "" {
			return
		}
	}
}

const labelWidth = 9

// field writes a labelled text, unless it is empty.
func (p *page) field(indent, label, text string) {
	if text != "" {
		p.line(indent+pad(label, labelWidth), indent+pad("", labelWidth), text)
	}
}

// chain writes one reason a line, each with its age. Reasons about the link itself go without its name.
func (p *page) chain(indent, self string, chain []client.Reason, now float64) {
	for i, r := range chain {
		first := indent + pad("why", labelWidth)
		if i > 0 {
			first = indent + pad("", labelWidth-3) + "<- "
		} else if r.Link == self {
			r.Link = ""
		}
		text := step(r.Link, r.Text)
		if r.Since > 0 {
			text += " (" + Span(now-r.Since) + ")"
		}
		p.line(first, indent+pad("", labelWidth), text)
	}
}

func pad(s string, width int) string { return s + strings.Repeat(" ", max(0, width-len(s))) }

func words[T fmt.Stringer](values []T) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	return strings.Join(texts, " ")
}

// CompareNames orders link names as people count: eth2 before eth10.
func CompareNames(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		m, n := digits(x), digits(y)
		if m == 0 || n == 0 {
			m, n = 1, 1
		}
		if c := cmp.Or(cmp.Compare(m, n), strings.Compare(x[:m], y[:n])); c != 0 {
			return c
		}
		x, y = x[m:], y[n:]
	}
	return cmp.Compare(len(a), len(b))
}

func digits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }
