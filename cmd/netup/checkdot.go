package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/netup/netup/internal/core/model"
)

// writeDot draws an arrow from each link to what it stands on: solid to a parent, dashed to a member.
func (c *checked) writeDot(w io.Writer) error {
	fmt.Fprintln(w, "digraph netup {\n\tnode [shape=box];")
	for _, l := range c.Links {
		if l.Name == model.Loopback && len(l.Addresses) == 0 {
			continue
		}
		label := append([]string{l.Name, c.describeKind(l)}, addressMethods(l)...)
		label = append(label, mapList(l.Addresses, func(a model.Address) string { return a.Prefix.String() })...)
		fmt.Fprintf(w, "\t%s [label=%s%s];\n", dotString(l.Name), dotString(label...), c.dotStyle(l))
		if l.Parent != "" {
			fmt.Fprintf(w, "\t%s -> %s;\n", dotString(l.Name), dotString(l.Parent))
		}
		for _, name := range l.Members {
			fmt.Fprintf(w, "\t%s -> %s [style=dashed];\n", dotString(l.Name), dotString(name))
		}
		for _, pattern := range l.MemberPatterns {
			fmt.Fprintf(w, "\t%[2]s [shape=plaintext];\n\t%[1]s -> %[2]s [style=dashed];\n", dotString(l.Name), dotString(pattern.String()))
		}
	}
	_, err := fmt.Fprintln(w, "}")
	return err
}

func (c *checked) dotStyle(l *model.Link) string {
	switch {
	case l.Broken:
		return ", color=red"
	case c.required[l.Name]:
		return ", style=bold"
	case !c.started[l.Name]:
		return ", style=dotted"
	}
	return ""
}

// dotString quotes lines of text for Graphviz.
func dotString(lines ...string) string {
	escaped := mapList(lines, func(line string) string {
		return strings.ReplaceAll(strings.ReplaceAll(model.Printable(line), `\`, `\\`), `"`, `\"`)
	})
	return `"` + strings.Join(escaped, `\n`) + `"`
}
