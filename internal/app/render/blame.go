package render

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	nameColumn = 17
	barWidth   = Width - nameColumn - 1
)

// stages are the steps of a Timeline: the heading, whose first letter draws the wait for it, and what happened.
var stages = [...]struct{ heading, happened string }{
	{"appeared", "appeared"},
	{"named", "was named by udev"},
	{"carrier", "got carrier"},
	{"joined", "joined its master"},
	{"lease", "got a lease"},
	{"gateway", "heard from its gateway"},
	{"online", "became usable"},
}

// moment is something that happened on the way online.
type moment struct {
	at    float64
	stage int
	text  string
}

func times(t client.Timeline) [len(stages)]float64 {
	return [...]float64{t.Appeared, t.Named, t.Carrier, t.Joined, t.Lease, t.Gateway, t.Online}
}

// moments returns the steps that a link has reached, in order of time.
func moments(name string, l client.Link) (all []moment) {
	for i, at := range times(l.Timeline) {
		happened := stages[i].happened
		if i == 0 && l.Kind != "device" {
			happened = "was created"
		}
		if at > 0 {
			all = append(all, moment{at, i, name + " " + happened})
		}
	}
	list.Sort(all, byTime)
	return all
}

func byTime(a, b moment) int { return cmp.Compare(a.at, b.at) }

// Blame returns each link's timeline, and the chain of steps that decided when the machine was online.
func Blame(s *client.Status) string {
	var p page
	end := cmp.Or(s.OnlineAt, s.Now)
	if s.OnlineAt > 0 {
		p.line("", "", fmt.Sprintf("online %.3fs after boot, %.3fs after netup started", end, end-s.Started))
	} else {
		p.line("", "", fmt.Sprintf("not online yet, %.3fs after netup started", end-s.Started))
		p.chain("   ", "", s.Reasons, s.Now)
	}
	names := slices.DeleteFunc(list.KeysBy(s.Links, CompareNames), func(name string) bool {
		l := s.Links[name]
		return name == model.Loopback || (l.State == client.StateDown && l.Timeline.Carrier == 0)
	})
	if len(names) > 0 {
		p.table(s, names)
		p.bars(s, names, end)
	}
	p.decisive(s)
	return p.String()
}

func (p *page) row(name, cells string) {
	if name = ascii(name); len(name) > nameColumn {
		p.line("", "", name)
		name = ""
	}
	p.WriteString(strings.TrimRight(pad(name, nameColumn)+cells, " ") + "\n")
}

func (p *page) table(s *client.Status, names []string) {
	var headings string
	for _, stage := range stages {
		headings += fmt.Sprintf("%9s", stage.heading)
	}
	p.WriteString("\n")
	p.row("seconds from boot", headings)
	for _, name := range names {
		var cells string
		for _, at := range times(s.Links[name].Timeline) {
			cells += fmt.Sprintf("%9s", seconds(at))
		}
		p.row(name, cells)
	}
}

// seconds keeps a moment within eight columns for three years of uptime.
func seconds(at float64) string {
	if at == 0 {
		return "-"
	}
	text := fmt.Sprintf("%.3f", at)
	return strings.TrimSuffix(text[:min(len(text), 8)], ".")
}

// bars fills the time before each step with that step's letter.
func (p *page) bars(s *client.Status, names []string, end float64) {
	from, to := "|"+seconds(s.Started), seconds(end)+"|"
	p.WriteString("\n")
	p.row("waiting for", " "+pad(from, barWidth-len(to))+to)
	column := func(at float64) int {
		return int(math.Round(barWidth * min(1, max(0, at-s.Started)/max(end-s.Started, 1e-6))))
	}
	for _, name := range names {
		l, bar := s.Links[name], ""
		fill := func(letter string, until float64) { bar += strings.Repeat(letter, max(0, column(until)-len(bar))) }
		if l.Kind != "device" {
			fill(" ", l.Timeline.Appeared)
		}
		for _, m := range moments(name, l) {
			fill(stages[m.stage].heading[:1], m.at)
		}
		if l.Timeline.Online == 0 && (l.State == client.StateWaiting || l.State == client.StateAbsent) {
			fill("?", end)
		}
		fill("=", end)
		p.row(name, " "+bar)
	}
	p.row("", " each letter is a heading above; = is done, ? is still waiting")
}

func (p *page) decisive(s *client.Status) {
	if s.OnlineAt == 0 {
		return
	}
	path := criticalPath(s)
	all := []moment{{at: s.Started, text: "netup started"}}
	if s.InitramfsUntil > 0 {
		all[0].text += " in the initramfs"
	}
	for _, name := range slices.Backward(path) {
		for _, m := range moments(name, s.Links[name]) {
			// A step that took no time decided nothing.
			if m.at <= s.OnlineAt && m.at >= s.Started && !instant(s.Links[name].Timeline, m) {
				all = append(all, m)
			}
		}
	}
	all = append(all, moment{at: s.OnlineAt, text: "the machine was online"})
	if s.InitramfsUntil > 0 {
		all = append(all, moment{at: s.InitramfsUntil, text: "netup left the initramfs"})
	}
	if s.Restarted > 0 {
		all = append(all, moment{at: s.Restarted, text: "the running daemon started"})
	}
	list.Sort(all, byTime)

	p.WriteString("\n")
	p.line("", "  ", "decided by "+cmp.Or(strings.Join(path, " <- "), "no single link"))
	longest := longestStep(all, s.OnlineAt)
	for i, m := range all {
		var took string
		if i > 0 && m.at <= s.OnlineAt {
			took = fmt.Sprintf("+%.3fs", m.at-all[i-1].at)
		}
		if i == longest {
			m.text += "  <- the longest wait"
		}
		first := fmt.Sprintf("%9s %11s  ", seconds(m.at), took)
		p.line(first, pad("", len(first)), m.text)
	}
}

func instant(t client.Timeline, m moment) bool {
	return stages[m.stage].heading == "named" && t.Named-t.Appeared < 0.001
}

func longestStep(all []moment, until float64) (longest int) {
	longest, most := -1, 0.0
	for i := 1; i < len(all) && all[i].at <= until; i++ {
		if took := all[i].at - all[i-1].at; took > most {
			longest, most = i, took
		}
	}
	return longest
}

// criticalPath goes down from the link that the machine last waited for. Nothing waits for
// all its members, so at each level it takes the first that could carry traffic.
func criticalPath(s *client.Status) (path []string) {
	for name := s.DecidedBy; name != "" && !slices.Contains(path, name); {
		path = append(path, name)
		lower, first := s.Links[name].Lower, math.Inf(1)
		name = ""
		for _, below := range lower {
			t := s.Links[below].Timeline
			if ready := max(t.Carrier, t.Joined); t.Carrier > 0 && ready < first {
				name, first = below, ready
			}
		}
	}
	return path
}
