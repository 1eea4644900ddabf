package render

import (
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
)

var linkStates = []client.State{
	client.StateUsable, client.StateUp, client.StateWaiting, client.StateAbsent, client.StateDown, client.StateFailed,
}

// Prometheus returns a status that was taken at now, in the text exposition format. A nil status
// says that no daemon answered.
func Prometheus(s *client.Status, now time.Time) string {
	var m metrics
	m.gauge("netup_up", "Whether the netup daemon answered.")
	if m.flag(s != nil); s == nil {
		return m.String()
	}
	m.gauge("netup_online", "Whether the machine is online.")
	m.flag(s.Online)
	m.gauge("netup_degraded", "Whether the machine is online without something that was asked for.")
	m.flag(s.Degraded)
	m.gauge("netup_alerts", "How many alerts stand.")
	m.sample(int64(len(s.Alerts)))
	m.gauge("netup_alert", "An alert that stands. Its link is empty if it is about the whole machine.")
	for _, a := range s.Alerts {
		m.flag(true, label{"code", a.Code}, label{"link", a.Link})
	}

	names := list.KeysBy(s.Links, CompareNames)
	m.gauge("netup_link_state", "Whether the link is in that state.")
	for _, name := range names {
		for _, state := range linkStates {
			m.flag(s.Links[name].State == state, label{"link", name}, label{"state", string(state)})
		}
	}
	m.gauge("netup_link_carrier", "Whether the link has carrier.")
	for _, name := range names {
		m.flag(s.Links[name].Carrier, label{"link", name})
	}
	m.gauge("netup_gateway_answered", "Whether the next hop of a default route has answered.")
	for _, name := range names {
		for _, g := range s.Links[name].Gateways {
			m.flag(g.Answered, label{"link", name}, label{"gateway", g.Address.String()})
		}
	}
	// A moment, unlike the time left, stays true while the file ages.
	m.gauge("netup_lease_expiry_timestamp_seconds", "When the lease ends, in seconds since 1970.")
	for _, name := range names {
		for family, l := range []*client.Lease{model.IPv4: s.Links[name].Lease, model.IPv6: s.Links[name].Lease6} {
			if l != nil && l.Address.IsValid() && l.Expires != 0 {
				ends := now.Add(time.Duration((l.Expires - s.Now) * float64(time.Second)))
				m.sample(ends.Unix(), label{"link", name}, label{"family", strings.ToLower(model.Family(family).String())})
			}
		}
	}
	return m.String()
}

// metrics collects gauges, each followed by its samples.
type metrics struct {
	strings.Builder
	name string
	// written holds the current gauge's series. A collector refuses a whole file that has one twice.
	written map[string]bool
}

type label struct{ name, value string }

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (m *metrics) gauge(name, help string) {
	m.name, m.written = name, map[string]bool{}
	m.WriteString("# HELP " + name + " " + help + "\n# TYPE " + name + " gauge\n")
}

func (m *metrics) flag(on bool, labels ...label) {
	if on {
		m.sample(1, labels...)
	} else {
		m.sample(0, labels...)
	}
}

func (m *metrics) sample(value int64, labels ...label) {
	pairs := make([]string, len(labels))
	for i, l := range labels {
		pairs[i] = l.name + `="` + labelEscaper.Replace(model.Printable(l.value)) + `"`
	}
	series := m.name
	if len(pairs) > 0 {
		series += "{" + strings.Join(pairs, ",") + "}"
	}
	if !m.written[series] {
		m.written[series] = true
		m.WriteString(series + " " + strconv.FormatInt(value, 10) + "\n")
	}
}
