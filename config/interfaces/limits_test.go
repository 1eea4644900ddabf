package interfaces

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/model"
)

func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"one range":          {"iface a[0-999999999]", "stands for more than 65536 links"},
		"ranges multiply":    {"iface b\nbridge-ports glob a[1-999][1-999]", "stands for more than 65536 links"},
		"many ranges":        {strings.Repeat("auto a[1-60000]\n", 1000), "stand for more than 64 MiB"},
		"options of a range": {"iface a[1-1000]\n" + strings.Repeat("up "+strings.Repeat("x", 1000)+"\n", 100), "stand for more than 64 MiB"},
		"doubling":           {"template t0\nup true\n" + repeat(64, "template t%[2]d\ninherit t%[1]d t%[1]d\n"), "stand for more than 64 MiB"},
		"declared links":     {"iface a[1-60000]\niface b[1-60000]", "more than 65536 links are named"},
		"implied links":      {"iface b\nbridge-ports glob a1-40000.5", "more than 65536 links are named"},
		"patterns":           {"iface b\nbridge-ports regex " + repeat(maxPatterns+1, "a%d+%d "), "past the limit of 1024 patterns"},
		"includes":           {strings.Repeat("source x\n", maxIncludes+1), "more than 65536 paths"},
		"short lines":        {"iface a\n" + strings.Repeat("up true\n", maxInStanza), "more than 131072 words"},
		"short words":        {strings.Repeat("no-scripts"+strings.Repeat(" x*", 1023)+"\n", 1025), "more than 1048576 words"},
		"errors":             {strings.Repeat("x\n", 2*maxProblems), "no more are listed"},
	} {
		t.Run(name, func(t *testing.T) {
			got := parse(c.text)
			if !slices.ContainsFunc(got.Problems, func(p model.Problem) bool { return p.Severity == model.Error && strings.Contains(p.Text, c.want) }) {
				t.Errorf("no error says %q", c.want)
			}
			if len(got.Links) > maxLinks || len(got.Problems) > 2*maxProblems {
				t.Errorf("%d links and %d problems", len(got.Links), len(got.Problems))
			}
		})
	}
}

func TestTheSizeLimitCoversAllFiles(t *testing.T) {
	half := "#" + strings.Repeat("x", maxText/2)
	expect(t, memory{"/n/f": "source g\niface a\n" + half, "/n/g": half}.parse(), "a", `1: error: cannot read "/n/g"`)
}

func TestALargeFileWithinTheLimits(t *testing.T) {
	const links = 16384
	text := "template t\nmtu 1400\ndns-search a.example\n" + repeat(links, "auto e%[1]d\niface e%[1]d inherits t\n# %[2]d "+strings.Repeat("x", 1024)+"\n")
	if c := parse(text); len(text) < 16<<20 || len(c.Links) != links || len(c.Problems) > 0 {
		t.Errorf("%d bytes gave %d links and %d problems", len(text), len(c.Links), len(c.Problems))
	}
}
