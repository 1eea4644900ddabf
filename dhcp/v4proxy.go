package dhcp

import (
	"net/netip"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/wire"
)

// proxyClaims is how many addresses one MAC must claim to count as a proxy.
const proxyClaims = 3

// proxyDetector tells a host that answers ARP for every address from one that has the leased address.
type proxyDetector struct {
	address   netip.Addr
	serverMAC model.MAC
	// claims are those made since a lease last passed its probes unclaimed.
	claims []proto.Neighbour
	// claimed says that the current lease has a claim.
	claimed bool
	// controls are nearby addresses to ask for when a server insists on a declined one, and so
	// gives no other addresses by which a proxy would show.
	controls []netip.Addr
}

func (d *proxyDetector) newLease(p netip.Prefix, serverMAC model.MAC) {
	d.address, d.serverMAC, d.claimed, d.controls = p.Addr(), serverMAC, false, nil
	if !slices.ContainsFunc(d.claims, func(c proto.Neighbour) bool { return c.Addr == d.address }) {
		return
	}
	before, after := d.address.Prev(), d.address.Next()
	for _, a := range []netip.Addr{before, after, after.Next(), before.Prev()} {
		if len(d.controls) < proxyClaims-1 && p.Contains(a) && a != p.Masked().Addr() && a != model.DefaultBroadcast(p) {
			d.controls = append(d.controls, a)
		}
	}
}

func (d *proxyDetector) leaseKept() {
	if !d.claimed {
		d.claims = nil
	}
}

func (d *proxyDetector) hear(p wire.ARP) {
	if p.SenderIP != d.address && !slices.Contains(d.controls, p.SenderIP) {
		return
	}
	d.claimed = d.claimed || p.SenderIP == d.address
	// A server does not lease an address of its own, so each of its claims counts, even of the same address.
	if claim := (proto.Neighbour{Addr: p.SenderIP, MAC: p.SenderMAC}); claim.MAC == d.serverMAC || !slices.Contains(d.claims, claim) {
		d.claims = append(d.claims[max(len(d.claims)+1-maxList, 0):], claim)
	}
}

func (d *proxyDetector) isProxy(mac model.MAC) bool {
	count := 0
	for _, c := range d.claims {
		if c.MAC == mac {
			count++
		}
	}
	return count >= proxyClaims
}
