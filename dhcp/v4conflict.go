package dhcp

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/wire"
)

// The address is in use while it is probed, so the pauses are shorter than those of RFC 5227.
const (
	probeNum      = 3
	probeInterval = 500 * time.Millisecond
)

// conflictWatch probes a new address, announces it, and listens for another owner meanwhile.
type conflictWatch struct {
	// address is the zero Addr when there is nothing to watch.
	address netip.Addr
	sent    int
	next    clock.Instant
	proxies proxyDetector
}

func (w *conflictWatch) start(now clock.Instant, p netip.Prefix, serverMAC model.MAC) {
	w.address = p.Addr()
	w.proxies.newLease(p, serverMAC)
	if p.IsSingleIP() {
		w.address = netip.Addr{} // it has no neighbours, and clouds answer for every address
	}
	w.restart(now)
}

func (w *conflictWatch) restart(now clock.Instant) { w.sent, w.next = 0, now }

func (m *v4) probe() {
	w, now := &m.watch, m.in.Now
	if m.out.Lease == nil {
		w.address = netip.Addr{}
	}
	if !w.address.IsValid() || !m.link.ready {
		return
	}
	if now >= w.next {
		p := wire.ARP{SenderMAC: m.mac, SenderIP: netip.IPv4Unspecified(), TargetIP: w.address}
		switch {
		case w.sent > probeNum:
			w.address, m.conflicts = netip.Addr{}, 0
			w.proxies.leaseKept()
			return
		case w.sent == probeNum:
			p.SenderIP = w.address
		}
		if w.sent == 0 {
			for _, other := range w.proxies.controls {
				m.out.Send = append(m.out.Send, wire.ARP{SenderMAC: m.mac, SenderIP: w.address, TargetIP: other})
			}
		}
		m.out.Send = append(m.out.Send, p)
		w.sent++
		w.next = now.Add(probeInterval)
	}
	m.out.Listen |= wire.ListenARP
	m.wakeAt(w.next)
}

// checkClaim does not count another host's probe as a claim: switches that track devices send such probes.
func (m *v4) checkClaim(p wire.ARP) {
	w, l := &m.watch, m.out.Lease
	if l == nil || !m.link.ready || !w.address.IsValid() || p.SenderMAC == m.mac {
		return
	}
	if w.proxies.hear(p); p.SenderIP != w.address || w.proxies.isProxy(p.SenderMAC) {
		return
	}
	m.out.Send = append(m.out.Send, m.decline(w.address, l.Server))
	m.conflict(fmt.Sprintf("declined %s: %s already uses it", w.address, p.SenderMAC))
	m.wanted, m.reboot = netip.Addr{}, rebootState{}
}
