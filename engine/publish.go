package engine

import (
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/publish"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/status"
)

func (e *Engine) notePublishable(n *node) {
	d := n.dev
	if !n.managed() || !n.Active || (n.Config.DNS.Empty() && !d.HasDefault() && !n.leases().Any()) {
		e.publisher.Remove(n.ID)
		return
	}
	state := e.rule.Of(n.ID).State
	heritage := e.leaseRecord(n).Heritage
	e.publisher.Put(n.ID, publish.Source{
		Order: n.Order, Preference: d.ip.Preference(d.Link), Name: d.Name, VRF: e.vrfAround(d.Link), Index: d.Index, Config: n.Config, Leases: n.leases(),
		Works: state == status.StateUsable || state == status.StateUp, Unnamed: n.Origin == part.EveryNIC,
		LongHostname: heritage != nil && heritage.LongHostname,
	})
}

func (e *Engine) publishFacts() publish.Facts {
	return publish.Facts{
		Now: e.now, Plan: e.plan.Config, Initramfs: e.start.Initramfs, Leaving: e.roles.Leaving(),
		Relearning: e.start.Resumed && !e.publisher.Published() && !e.rule.Routed(e.machineFacts()),
	}
}

func (e *Engine) publish() {
	if p, due := e.publisher.Due(e.publishFacts()); due {
		e.world.Publish(p)
	}
}

// Published says that a publication has ended, well or badly.
func (e *Engine) Published(now clock.Instant, seq int, err error) {
	if e.now = now; e.publisher.Done(now, seq, err) {
		e.say(status.LevelError, "", err.Error())
	}
	if len(e.tunnels) > 0 {
		e.eachTunnel((*tunnel).ServersChanged)
	}
}
