package engine

import (
	"strings"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

// patience is how long a wait is normal, and so worth neither a line in the log nor a hint.
const patience = time.Second

func (e *Engine) say(level client.Level, link, text string) {
	e.emit(client.Event{Level: level, Link: link, Text: text})
}

func (e *Engine) emit(ev client.Event) {
	ev.At, ev.Online, ev.Text = e.now.Seconds(), e.online, model.Printable(ev.Text)
	e.world.Report(ev)
}

// report logs where each link has come to rest, and not the steps that a single Step went through.
func (e *Engine) report() {
	for n, ok := e.changed.pop(); ok; n, ok = e.changed.pop() {
		e.reportLink(n)
	}
	ev := client.Event{Level: client.LevelInfo, Code: "online", Text: "online"}
	switch {
	case e.degraded:
		ev.Level, ev.Code, ev.Text = client.LevelWarning, "degraded", "online but degraded"
	case !e.online && e.announced == "":
		return
	case !e.online:
		ev.Level, ev.Code, ev.Text = client.LevelWarning, "offline", "offline"
	}
	if ev.Code == e.announced {
		return
	}
	if e.announced = ev.Code; ev.Code != "online" {
		var steps []string
		for _, r := range e.reasons() {
			steps = append(steps, strings.TrimPrefix(r.Link+": "+r.Text, ": "))
		}
		ev.Text += after(": ", strings.Join(steps, " <- "))
	}
	e.emit(ev)
}

// worthLogging returns when the link's state is worth a line. A step on the way up that passes at once is not.
func (n *node) worthLogging() clock.Instant {
	if n.state != client.StateWaiting || n.logged.state == client.StateUsable || n.logged.state == client.StateUp {
		return 0
	}
	return n.waitSince.Add(patience)
}

func (e *Engine) reportLink(n *node) {
	was := n.logged
	if was.state == n.state && was.code == n.wait.code {
		return
	}
	if e.now < n.worthLogging() {
		return
	}
	n.logged.state, n.logged.code = n.state, n.wait.code
	if n.origin == foreign || (was.state == "" && (n.state == client.StateDown || n.loopback())) {
		return
	}
	ev := client.Event{Level: client.LevelInfo, Link: n.label(), State: n.state, Code: n.wait.code, Text: string(n.state)}
	switch {
	case n.state == client.StateFailed:
		ev.Level = client.LevelError
	case n.active && n.wait.code != "" && (was.state == client.StateUsable || was.state == client.StateUp):
		ev.Level = client.LevelWarning
	}
	switch {
	case n.state == client.StateUsable:
		ev.Text += after(", but ", n.wait.text)
	case n.wait.code != "":
		ev.Text = e.chain(n)[0].Text
	}
	e.emit(ev)
}
