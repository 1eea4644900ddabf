package dhcp

import (
	"bytes"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

const (
	// serverPatience is how long the servers have once the remembered gateway has answered. One that
	// pings an address first takes 3 s.
	serverPatience = 4 * time.Second
	// firstRenewal is when a lease that was taken up without a server is first renewed.
	firstRenewal = 10 * time.Second
	// clockFloor is the start of 2026. A clock that shows less has not been set.
	clockFloor = 1767225600
	// clockSlack is by how many seconds a clock may be off without counting as wrong.
	clockSlack = 60
)

// rebootState gets a lease back that is no longer on the link: from a server, or else on the word of
// its gateway (RFC 4436).
type rebootState struct {
	// unasked is set until the first INIT-REBOOT request.
	unasked bool
	// lease is nil when only the address is known.
	lease *proto.Lease
	// requests asks for the gateway. recognisedAt is when it answered from the remembered MAC.
	requests     exchange
	recognisedAt clock.Instant
}

func newRebootState(stored *proto.Lease, clientID []byte) rebootState {
	l := stored.Expired().Remembered
	if l == nil || len(l.Addresses) != 1 || l.Addresses[0].Prefix != stored.Addresses[0].Prefix || !bytes.Equal(l.ClientID, clientID) {
		l = nil
	}
	return rebootState{unasked: true, lease: l}
}

// startReboot runs each time that carrier comes.
func (m *v4) startReboot() {
	r, now := &m.reboot, m.in.Now
	if m.out.Lease != nil {
		*r = rebootState{}
		return
	}
	if r.unasked {
		m.open(confirming, now)
		m.search(now.Add(quickest))
	}
	if *r = (rebootState{lease: r.lease}); r.lease != nil {
		r.requests = newExchange(now.Add(gatewayDelay), m.rand)
	}
}

func (r *rebootState) hear(p wire.ARP, now clock.Instant) {
	if r.requests.asked() && p.Reply && r.lease.Gateway == (proto.Neighbour{Addr: p.SenderIP, MAC: p.SenderMAC}) {
		r.requests.open, r.recognisedAt = false, now
	}
}

// askRememberedGateway sends to the gateway's MAC alone. On another network the address may be
// somebody else's, and a broadcast would redirect that host's traffic.
func (m *v4) askRememberedGateway() {
	r, ceiling := &m.reboot, urgentCeiling
	if !r.requests.open || m.timeLeft(r.lease.Dates) <= 0 {
		return
	}
	if m.in.Pace == proto.Relaxed {
		ceiling = relaxedCeiling
	}
	if m.in.Now >= r.requests.due(proto.Relaxed, ceiling) {
		r.requests.sent(m.in.Now, m.rand)
		m.out.Send = append(m.out.Send, wire.ARP{To: r.lease.Gateway.MAC, SenderMAC: m.mac, SenderIP: m.wanted, TargetIP: r.lease.Gateway.Addr})
	}
	m.out.Listen |= wire.ListenARP
	m.wakeAt(r.requests.due(proto.Relaxed, ceiling))
}

// fallBack takes up the remembered lease once the servers have had their time.
func (m *v4) fallBack() {
	r, now := &m.reboot, m.in.Now
	if r.recognisedAt == 0 {
		return
	}
	at := r.recognisedAt.Add(serverPatience)
	if m.wakeAt(at); now < at || (m.exchanges[requesting].open && m.failures == 0) {
		return
	}
	// A clock that is wrong now may be set later, so the lease is not forgotten.
	left := m.timeLeft(r.lease.Dates)
	if left <= 0 {
		return
	}
	l := *r.lease
	l.Acquired, l.Renew, l.Rebind, l.Expires = now, clock.Never, clock.Never, deadline(now, left)
	if l.Expires != clock.Never {
		l.Renew, l.Rebind = timers(now, firstRenewal, 0, left)
	}
	l.Addresses = []proto.LeasedAddress{{Prefix: l.Addresses[0].Prefix, Preferred: l.Expires, Valid: l.Expires}}
	m.gateway.heard, m.gateway.heardAt = l.Gateway, now
	m.bindLease(confirming, &l, l.Gateway.MAC)
}

// timeLeft returns zero for a lease that is over, or of which the clock cannot tell: one that is
// behind the lease's start has lost an unknown time.
func (m *v4) timeLeft(d proto.Dates) time.Duration {
	if d.Expires == proto.NoEnd {
		return infinite
	}
	now, set := m.date(m.in.Now)
	if !set || now < d.Acquired-clockSlack || now >= d.Expires {
		return 0
	}
	return time.Duration(min(d.Expires-max(now+1, d.Acquired), int64(infinite/time.Second)-1)) * time.Second
}

// date converts a moment of this boot to seconds since 1970, rounded down.
func (m *v4) date(t clock.Instant) (unix int64, clockIsSet bool) {
	if m.wallClock == nil {
		return 0, false
	}
	now := m.wallClock()
	return now.Add(t.Sub(m.in.Now)).Unix(), now.Unix() >= clockFloor
}

// noteForReboot keeps the lease's gateway and dates true. The dates change when the clock is set.
func (m *v4) noteForReboot() {
	l := m.out.Lease
	if l == nil {
		return
	}
	gateway, dates := l.Gateway, l.Dates
	if m.gateway.trusted && m.gateway.heard.Addr.IsValid() {
		gateway = m.gateway.heard
	}
	if l.Expires == clock.Never {
		dates = proto.Dates{Expires: proto.NoEnd}
	} else if end, set := m.date(l.Expires); set && max(end-dates.Expires, dates.Expires-end) > clockSlack {
		dates.Acquired, _ = m.date(l.Acquired)
		dates.Expires = end
	}
	if gateway != l.Gateway || dates != l.Dates {
		noted := *l
		noted.Gateway, noted.Dates = gateway, dates
		m.out.Lease = &noted
	}
}
