// Package alert holds what is wrong, but does not keep the machine offline.
package alert

import (
	"cmp"
	"maps"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/status"
)

// Book holds the alerts that stand. Its zero value is ready for use.
type Book struct {
	// alerts are by the link that they are about. Those about the whole machine are under zero.
	alerts map[part.ID][]status.Alert
}

// Cause is an alert as it is now.
type Cause struct {
	Code reason.Alert
	Text string
}

// Put makes these the link's alerts. It returns a line for each that has come or gone.
func (b *Book) Put(now clock.Instant, id part.ID, label string, causes []Cause) (log []part.Line) {
	var standing []status.Alert
	before := b.alerts[id]
	for _, c := range causes {
		a := status.Alert{Code: string(c.Code), Link: label, Text: model.Printable(c.Text), Since: now.Seconds()}
		if i := slices.IndexFunc(before, sameCode(a)); i >= 0 {
			a.Since = before[i].Since
		} else {
			log = append(log, part.Line{Level: status.LevelWarning, Text: "alert " + a.Code + ": " + a.Text})
		}
		standing = append(standing, a)
	}
	for _, a := range before {
		if !slices.ContainsFunc(standing, sameCode(a)) {
			log = append(log, part.Line{Level: status.LevelInfo, Text: "alert " + a.Code + " is over"})
		}
	}
	if b.alerts == nil {
		b.alerts = map[part.ID][]status.Alert{}
	}
	if b.alerts[id] = standing; standing == nil {
		delete(b.alerts, id)
	}
	return log
}

func sameCode(a status.Alert) func(status.Alert) bool {
	return func(other status.Alert) bool { return a.Code == other.Code }
}

// Set raises one alert about the whole machine, or with an empty text ends it.
func (b *Book) Set(now clock.Instant, c Cause) []part.Line {
	var causes []Cause
	for _, a := range b.alerts[0] {
		if a.Code != string(c.Code) {
			causes = append(causes, Cause{reason.Alert(a.Code), a.Text})
		}
	}
	if c.Text != "" {
		causes = append(causes, c)
	}
	return b.Put(now, 0, "", causes)
}

// All returns the alerts, by link and code.
func (b *Book) All() []status.Alert {
	all := slices.Concat(slices.Collect(maps.Values(b.alerts))...)
	list.Sort(all, func(a, b status.Alert) int { return cmp.Or(cmp.Compare(a.Link, b.Link), cmp.Compare(a.Code, b.Code)) })
	return all
}
