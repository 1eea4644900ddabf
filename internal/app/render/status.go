package render

import (
	"fmt"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// kindColumn leaves room for a name of full length, three levels down.
	kindColumn = 26
	// maxIndent is where a deep tree stops moving right, so that an IPv6 address still fits on a line.
	maxIndent = 18
	// ethernetMTU is too common to be worth a line.
	ethernetMTU = 1500
	// An MTU above largestPacket, as a VRF has, limits nothing.
	largestPacket = 65535
)

// Status returns the machine's state, and its links as a tree with each above those that it stands on.
func Status(s *client.Status) string {
	t := &tree{status: s, shown: map[string]bool{}, kindWidth: len("device") + 1}
	t.headline()
	if len(s.Links) > 0 {
		t.WriteString("\n")
	}
	carried := map[string]bool{}
	for _, l := range s.Links {
		t.kindWidth = max(t.kindWidth, len(l.Kind))
		for _, name := range l.Lower {
			carried[name] = true
		}
	}
	names := list.KeysBy(s.Links, CompareNames)
	// What is in use comes first. The last round finds only links in a cycle.
	idle := func(name string) bool { return name == model.Loopback || s.Links[name].State == client.StateDown }
	for round := range 3 {
		for _, name := range names {
			if !t.shown[name] && (round == 2 || !carried[name] && (round == 1 || !idle(name))) {
				t.link(name, "", "")
			}
		}
	}
	return t.String()
}

type tree struct {
	page
	status *client.Status
	shown  map[string]bool
	// kindWidth lines the states up, also beside a long kind such as "wireguard".
	kindWidth int
}

func (t *tree) headline() {
	s := t.status
	state := "offline"
	if s.Online && s.Degraded {
		state = "online, but degraded"
	} else if s.Online {
		state = "online"
	}
	if s.OnlineAt > 0 {
		state += fmt.Sprintf(" (first online %s ago, %s after netup started)", Span(s.Now-s.OnlineAt), Span(s.OnlineAt-s.Started))
	} else {
		state += fmt.Sprintf(" (netup started %s ago)", Span(s.Now-s.Started))
	}
	t.line("", "", state)
	const indent = "   "
	t.chain(indent, "", s.Reasons, s.Now)
	for _, a := range s.Alerts {
		t.field(indent, "alert", fmt.Sprintf("%s (%s)", step(a.Link, a.Code+": "+a.Text), Span(s.Now-a.Since)))
	}
	t.field(indent, "hostname", s.Hostname)
	t.field(indent, "dns", words(s.DNS))
	t.field(indent, "search", strings.Join(s.Search, " "))
	if s.RevertAt > 0 {
		t.field(indent, "reload", "is taken back in "+Span(s.RevertAt-s.Now)+"; keep it with 'netup confirm'")
	}
	for _, problem := range s.Problems {
		t.field(indent, "problem", problem)
	}
}

// link writes a link after branch, and all that belongs to it after trunk.
func (t *tree) link(name, branch, trunk string) {
	l := t.status.Links[name]
	if t.shown[name] {
		t.title(branch, trunk, name, "(see above)")
		return
	}
	t.shown[name] = true
	t.title(branch, trunk, name, t.summary(l))

	lower := slices.DeleteFunc(slices.Clone(l.Lower), func(name string) bool {
		_, known := t.status.Links[name]
		return !known
	})
	// Where the next reason is drawn below, the tree is the chain. Only a root spells it out, unless the headline has.
	if chain := l.Reasons; len(chain) > 1 && slices.Contains(lower, chain[1].Link) && (branch != "" || slices.Equal(chain, t.status.Reasons)) {
		l.Reasons = chain[:1]
	}
	if len(lower) > 0 {
		t.details(trunk+"|  ", name, l)
	} else {
		t.details(trunk+"   ", name, l)
	}
	trunk = trunk[:min(len(trunk), maxIndent)]
	for i, below := range lower {
		if i < len(lower)-1 {
			t.link(below, trunk+"|- ", trunk+"|  ")
		} else {
			t.link(below, trunk+"`- ", trunk+"   ")
		}
	}
}

func (t *tree) title(branch, trunk, name, summary string) {
	t.line(branch, trunk+"   ", pad(ascii(name), kindColumn-len(branch)-1)+" "+summary)
}

func (t *tree) summary(l client.Link) string {
	text := pad(l.Kind, t.kindWidth) + " " + string(l.State)
	if l.Since > 0 && l.State != client.StateDown {
		text += " for " + Span(t.status.Now-l.Since)
	}
	if l.Required {
		text += ", required"
	}
	if l.Boot {
		text += ", boot device"
	}
	return text
}

func (t *tree) details(indent, name string, l client.Link) {
	t.chain(indent, name, l.Reasons, t.status.Now)
	t.field(indent, "address", words(l.Addresses))
	t.field(indent, "alias", strings.Join(l.Aliases, " "))
	for _, g := range l.Gateways {
		text := g.Address.String() + ", no answer"
		if g.Answered {
			text = g.Address.String() + ", answered"
		}
		if g.Metric != 0 {
			text += fmt.Sprint(", metric ", g.Metric)
		}
		t.field(indent, "gateway", text)
	}
	t.field(indent, "lease", lease(l.Lease, t.status.Now))
	t.field(indent, "lease6", lease(l.Lease6, t.status.Now))
	t.field(indent, "dns", words(l.DNS))
	t.field(indent, "search", strings.Join(l.Search, " "))
	if l.MAC != "" && l.Kind == "device" && l.State != client.StateDown {
		t.field(indent, "mac", l.MAC)
	}
	if l.MTU != 0 && l.MTU != ethernetMTU && l.MTU <= largestPacket && l.MAC != "" {
		t.field(indent, "mtu", fmt.Sprint(l.MTU))
	}
	if l.Dropped > 0 {
		t.field(indent, "dropped", fmt.Sprint(l.Dropped, " malformed or foreign packets"))
	}
	for _, note := range l.Notes {
		t.field(indent, "note", note)
	}
}

func lease(l *client.Lease, now float64) string {
	if l == nil {
		return ""
	}
	var parts []string
	if l.Server.IsValid() {
		parts = append(parts, "from "+l.Server.String())
	}
	switch {
	case !l.Address.IsValid():
		parts = append(parts, "stateless")
	case l.Expires == 0:
		parts = append(parts, "never expires")
	case l.Renews <= now:
		parts = append(parts, "renewing", "expires in "+Span(l.Expires-now))
	default:
		parts = append(parts, "renews in "+Span(l.Renews-now), "expires in "+Span(l.Expires-now))
	}
	return strings.Join(parts, ", ")
}

// Event returns one change as a line of a log, with its time since origin.
func Event(e client.Event, origin float64) string {
	var p page
	stamp := pad("", 10)
	if e.At > 0 {
		stamp = fmt.Sprintf("%8.3f  ", e.At-origin)
	}
	text := step(e.Link, e.Text)
	if e.Level != client.LevelInfo {
		text = string(e.Level) + ": " + text
	}
	p.line(stamp, pad("", len(stamp)+2), text)
	return p.String()
}

// Paragraph returns a text wrapped to the width, with the lines after the first indented.
func Paragraph(text string) string {
	var p page
	p.line("", "  ", text)
	return p.String()
}
