package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// A score sums up one program's runs of one case.
type score struct {
	runs, lies, silent int
	// median is that of the truthful runs.
	median time.Duration
}

func scoreOf(results []result) score {
	s := score{runs: len(results)}
	var times []time.Duration
	for _, r := range results {
		switch {
		case r.truthful:
			times = append(times, r.took)
		case r.signalled:
			s.lies++
		default:
			s.silent++
		}
	}
	if n := len(times); n > 0 {
		slices.Sort(times)
		s.median = (times[(n-1)/2] + times[n/2]) / 2
	}
	return s
}

// counts reports whether the median may be compared. A peer that is right more often than not is
// given the benefit of the doubt.
func (s score) counts() bool { return 2*(s.lies+s.silent) < s.runs }

func (s score) String() string {
	var parts []string
	if s.counts() {
		parts = append(parts, milliseconds(s.median))
	}
	for i, n := range []int{s.lies, s.silent} {
		if word := []string{"false", "gave up"}[i]; n == s.runs && n > 0 {
			parts = append(parts, word)
		} else if n > 0 {
			parts = append(parts, fmt.Sprintf("%s %d/%d", word, n, s.runs))
		}
	}
	return strings.Join(parts, ", ")
}

func milliseconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f", d.Seconds()*1000)
	}
	return fmt.Sprint(d.Round(time.Millisecond).Milliseconds())
}

// verdict gives netup's time as a share of the best peer's.
func verdict(c *course, results map[entry][]result) string {
	own, best := scoreOf(results[entry{c, runners[0]}]), time.Duration(math.MaxInt64)
	for _, r := range runners[1:] {
		if s := scoreOf(results[entry{c, r}]); s.counts() {
			best = min(best, s.median)
		}
	}
	ratio := float64(own.median) / float64(best)
	switch {
	case own.lies+own.silent > 0:
		return "missed"
	case own.runs == 0 || best == math.MaxInt64:
		return ""
	case ratio > c.target:
		return fmt.Sprintf("%.2g, missed", ratio)
	}
	return fmt.Sprintf("%.2g", ratio)
}

// table is in Markdown, with times in milliseconds.
func table(results map[entry][]result) string {
	var b strings.Builder
	b.WriteString("| Median, ms |")
	for _, r := range runners {
		fmt.Fprintf(&b, " %s |", r.name)
	}
	fmt.Fprintf(&b, " Ratio | Target |\n|---|%s\n", strings.Repeat("--:|", len(runners)+2))
	for _, c := range courses {
		if !slices.ContainsFunc(runners, func(r *runner) bool { return results[entry{c, r}] != nil }) {
			continue
		}
		fmt.Fprintf(&b, "| %s |", c.title)
		for _, r := range runners {
			fmt.Fprintf(&b, " %v |", scoreOf(results[entry{c, r}]))
		}
		fmt.Fprintf(&b, " %s | %v |\n", verdict(c, results), c.target)
	}
	return b.String()
}

// plot draws each truthful run as a dot on a logarithmic axis, with a stroke at the median.
func plot(results map[entry][]result) string {
	const left, decade, width, row = 130, 100, 760, 15
	x := func(d time.Duration) float64 { return left + decade*max(0, math.Log10(d.Seconds()*1000)) }
	var rows, grid strings.Builder
	y := 30
	for _, c := range courses {
		y += row + 8
		fmt.Fprintf(&rows, `<text x="8" y="%d" font-weight="bold">%s</text>`+"\n", y, c.title)
		for _, r := range runners {
			runs, colour := results[entry{c, r}], "#667"
			if runs == nil {
				continue
			}
			if y += row; r == runners[0] {
				colour = "#06c"
			}
			fmt.Fprintf(&rows, `<g fill="%s" transform="translate(0 %d)"><text x="%d" text-anchor="end">%s</text>`, colour, y, left-8, r.name)
			label := float64(left)
			for _, run := range runs {
				if run.truthful {
					fmt.Fprintf(&rows, `<circle cx="%.1f" cy="-4" r="3" opacity=".4"/>`, x(run.took))
					label = max(label, x(run.took))
				}
			}
			s := scoreOf(runs)
			if s.counts() {
				fmt.Fprintf(&rows, `<rect x="%.1f" y="-10" width="2" height="12"/>`, x(s.median)-1)
			}
			fmt.Fprintf(&rows, `<text x="%.1f">%v</text></g>`+"\n", label+8, s)
		}
	}
	for d := time.Millisecond; d <= 100*time.Second; d *= 10 {
		fmt.Fprintf(&grid, `<path d="M%.0f 36V%d" stroke="#e4e4e4"/><text x="%.0[1]f" y="32" text-anchor="middle">%[3]s</text>`+"\n", x(d), y+8, strings.Replace(d.String(), "1m40s", "100s", 1))
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="11">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="8" y="15">Time from when the network could work to a true signal. A dot is a run; the figure is the median in ms.</text>
%s%s</svg>
`, width, y+16, &grid, &rows)
}

func TestAFalseSignalNeverWins(t *testing.T) {
	c, honest := courses[0], func(ms int) result { return result{time.Duration(ms) * time.Millisecond, true, true} }
	lie := result{took: time.Millisecond, signalled: true}
	results := map[entry][]result{
		{c, runners[0]}: {honest(10), honest(90), honest(20)},
		{c, runners[1]}: {lie, lie, honest(1)},
		{c, runners[2]}: {honest(30), honest(50), {}},
	}
	if want := "| 20.0 | false 2/3 | 40.0, gave up 1/3 |  |  |  |  |  | 0.5 | 0.8 |"; !strings.Contains(table(results), want) {
		t.Errorf("want %s in:\n%s", want, table(results))
	}
	results[entry{c, runners[0]}][1] = lie
	if got := verdict(c, results); got != "missed" {
		t.Errorf("with a false signal of netup's own, the verdict is %q", got)
	}
}
