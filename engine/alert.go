package engine

import (
	"slices"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/reason"
)

// SetAlert raises an alert about the whole machine, or with an empty text ends it.
func (e *Engine) SetAlert(now clock.Instant, code reason.Alert, text string) {
	e.now, text = now, model.Printable(text)
	i := slices.IndexFunc(e.alerts, func(a client.Alert) bool { return a.Code == string(code) })
	switch {
	case i < 0 && text != "":
		e.alerts = append(e.alerts, client.Alert{Code: string(code), Text: text, Since: now.Seconds()})
		e.say(client.LevelWarning, "", "alert "+string(code)+": "+text)
	case text != "":
		e.alerts[i].Text = text
	case i >= 0:
		e.alerts = slices.Delete(e.alerts, i, i+1)
		e.say(client.LevelInfo, "", "alert "+string(code)+" is over")
	}
}
