package lab

import (
	"slices"
	"strings"

	"github.com/netup/netup/client"
)

// An Alert names one of netup's alerts. Link is empty for one about the whole
// machine.
type Alert struct{ Link, Code string }

// raised and over are how the alert's two log lines begin.
func (a Alert) raised() string { return a.subject() + ": " }
func (a Alert) over() string   { return a.subject() + " is over" }

func (a Alert) subject() string {
	if a.Link == "" {
		return "alert " + a.Code
	}
	return a.Link + ": alert " + a.Code
}

func (a Alert) is(other client.Alert) bool { return other.Link == a.Link && other.Code == a.Code }

// WaitAlert waits until netup has logged the alert, once. The machine must
// then be online, with the alert in its status.
func (m *Machine) WaitAlert(netup *Daemon, alert Alert) {
	m.t.Helper()
	// The log comes first, since asking for the status could be what makes netup look.
	netup.WaitOutput(alert.raised())
	status := m.Status()
	if i := slices.IndexFunc(status.Alerts, alert.is); i < 0 || status.Alerts[i].Text == "" || !status.Online {
		m.t.Errorf("want to be online with %v and its text; online is %v, with %+v", alert, status.Online, status.Alerts)
	}
	m.wantLoggedOnce(netup, alert.raised())
}

// WaitAlertOver waits until netup has logged the end of an alert that it
// raised once. The status must then be without it.
func (m *Machine) WaitAlertOver(netup *Daemon, alert Alert) {
	m.t.Helper()
	netup.WaitOutput(alert.over())
	if alerts := m.Status().Alerts; slices.ContainsFunc(alerts, alert.is) {
		m.t.Errorf("the log says that %v is over, but the status has %+v", alert, alerts)
	}
	m.wantLoggedOnce(netup, alert.raised())
	m.wantLoggedOnce(netup, alert.over())
}

// WantNoAlert fails the test if an alert stands, or if netup has ever logged one.
func (m *Machine) WantNoAlert(netup *Daemon) {
	m.t.Helper()
	if alerts := m.Status().Alerts; len(alerts) > 0 || strings.Contains(netup.Output(), "alert ") {
		m.t.Errorf("want no alert; the status has %+v, and the log:\n%s", alerts, netup.Output())
	}
}

func (m *Machine) wantLoggedOnce(netup *Daemon, text string) {
	m.t.Helper()
	if n := strings.Count(netup.Output(), text); n != 1 {
		m.t.Errorf("the log has %q %d times", text, n)
	}
}
