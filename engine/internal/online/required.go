package online

import (
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// resumeGrace replaces the graces that a machine already sat out before the daemon restarted, or before an outage.
const resumeGrace = 2 * time.Second

// Required reports whether "online" waits for the link.
func Required(r Role) bool {
	cfg := r.Config
	switch {
	case !r.Active || r.Origin == part.EveryNIC && cfg.Need != model.NeedRequired || r.Loopback || r.Shadowed || r.Spare || cfg.KeepDown || cfg.Need == model.NeedOptional:
		return false
	case cfg.Need != model.NeedByRule:
		return true
	case cfg.Start != model.Auto && !r.BootDevice, r.Member && !cfg.Addressed(), r.Uplink != part.NamedUplink:
		return false
	}
	return cfg.Broken || cfg.Asks(model.IPv4) || cfg.Asks(model.IPv6)
}

// graceAt returns how long a required link may hold the machine back at a stage.
func graceAt(s part.Stage) time.Duration {
	switch s {
	case part.StageDevice:
		return 6 * time.Minute
	case part.StageCarrier:
		return 30 * time.Second
	default:
		return 90 * time.Second
	}
}

// shorten spares a restarted daemon the graces that its predecessor sat out.
func (r *Rule) shorten(grace time.Duration) time.Duration {
	if r.resuming {
		return min(grace, resumeGrace)
	}
	return grace
}

// progress is a link's way through the stages since it was last usable. Its grace starts again
// when it passes a stage, but only once for each, so that a flapping link cannot hold the machine
// back for ever.
type progress struct {
	at     clock.Instant
	stage  part.Stage
	passed [part.StageGateway]bool
}

// follow reports whether the grace starts again.
func (p *progress) follow(now clock.Instant, stage part.Stage) (forward bool) {
	if p.at == 0 {
		p.at = now
	} else if forward = stage > p.stage && !p.passed[p.stage]; forward {
		p.at, p.passed[p.stage] = now, true
	}
	p.stage = stage
	return forward
}

// graceEnds returns until when a required link that is not ready holds the machine back.
func (r *Rule) graceEnds(l *judged) clock.Instant {
	switch {
	case l.Config.Need == model.NeedForever:
		return clock.Never
	case l.Config.Broken:
		return 0
	case l.Config.DeviceGrace != 0 && l.Wait.Stage == part.StageDevice:
		return l.progress.at.Add(r.shorten(l.Config.DeviceGrace))
	}
	return l.progress.at.Add(r.shorten(graceAt(l.Wait.Stage)))
}

// mayRoute reports whether the link has a default route, or could still bring one.
func (l *judged) mayRoute() bool {
	d, cfg := l.Device, l.Config
	for _, f := range model.Families {
		if d != nil && (len(l.gateways(f)) > 0 || slices.ContainsFunc(d.Defaults(f), func(r kernel.Route) bool { return !r.Via.IsValid() })) {
			return true
		}
	}
	if !l.Active || cfg.Broken || cfg.KeepDown || l.Loopback {
		return false
	}
	static := slices.ContainsFunc(slices.Concat(cfg.Gateways, cfg.Routes), func(r model.Route) bool { return r.IsDefault() && !cfg.Idle(r.Label) })
	leased := l.Leases.DHCP4 != nil
	auto6 := cfg.Autoconfigures() && cfg.Table == model.TableMain && cfg.Leases[model.IPv6].GivesDefault() && (d == nil || (d.IPv6 && l.Leases.Routers == nil))
	settledForIPv4 := (cfg.EitherFamily && leased || cfg.Unawaited[model.IPv6]) && l.works[model.IPv4]
	dhcp4 := cfg.DHCP4 && cfg.Leases[model.IPv4].GivesDefault() && (!leased || l.LeasesDefault)
	return static || dhcp4 || (auto6 && !settledForIPv4) || l.Hooks.UpDue
}
