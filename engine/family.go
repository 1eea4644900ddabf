package engine

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/netup/netup/internal/core/model"
)

// detailPatience is how long a link with a SLAAC address waits for the name servers that go with it.
const detailPatience = 4 * time.Second

// family is how far one IP version has come on a link that carries traffic.
type family struct {
	asked bool
	// routed is set when the link has a default route.
	routed bool
	// works is set when a packet can leave: there is an address, and any gateway has answered.
	works bool
	// lacks is what is still missing of all that was asked for.
	lacks wait
}

func (f family) ready() bool { return f.works && f.lacks.code == "" }

// hopeless reports whether waiting cannot help.
func (f family) hopeless() bool { return f.lacks.code == codeNoIPv6 || f.lacks.code == codeLinkLocal }

func (e *Engine) asks(n *node, f model.Family) bool {
	if (f == model.IPv4 && n.cfg.DHCP4) || (f == model.IPv6 && n.cfg.IPv6 != model.IPv6Unasked) {
		return true
	}
	return slices.ContainsFunc(n.cfg.Addresses, func(a model.Address) bool {
		return model.FamilyOf(a.Prefix.Addr()) == f && e.started(n, a.Label)
	})
}

func (e *Engine) family(d *device, f model.Family) family {
	n := d.node
	routes := d.Defaults(f)
	state := family{asked: n.active && e.asks(n, f), routed: len(routes) > 0}
	addressed := d.hasAddress(f) || (f == model.IPv6 && n.cfg.IPv6 == model.IPv6LinkLocal && d.linkLocal().IsValid())
	confirming := d.sessions()[f].out.Confirming
	state.works = addressed && !confirming && (!state.routed || d.proven(routes[0].Via))
	if state.asked {
		state.lacks = e.lackingAddress(d, f)
	}
	switch {
	case state.lacks.code == codeNoLease && n.origin == everyNIC && state.works && state.routed:
		state.lacks = wait{} // nobody asked for a lease on this very NIC, and it works without
	case state.lacks.code != "" || state.works:
	case !addressed:
		state.lacks = noAddress(f)
	case state.routed:
		state.lacks = d.silence("gateway", routes[0].Via)
	}
	return state
}

func lack(code, text string) wait { return wait{code: code, text: text, stage: stageAddress} }

func noAddress(f model.Family) wait { return lack(codeNoAddress, fmt.Sprintf("no %s address", f)) }

func taken(addr netip.Addr) wait {
	return lack(codeDuplicate, fmt.Sprintf("duplicate address detection failed: another host has %s", addr))
}

func (e *Engine) lackingAddress(d *device, f model.Family) wait {
	n := d.node
	if f == model.IPv6 && !d.IPv6 {
		return lack(codeNoIPv6, "IPv6 is disabled in the kernel or on this link")
	}
	if !e.static(d) {
		if e.candidate(d) && len(n.cfg.Gateways) > 0 {
			return d.silence("gateway", n.cfg.Gateways[0].Via)
		}
		return lack(codeNoAddress, "another NIC has the address")
	}
	for _, a := range d.addrs {
		have, present := d.Addr(a.Addr)
		switch {
		case model.FamilyOf(a.Prefix.Addr()) != f:
		case have.DADFailed:
			return taken(a.Prefix.Addr())
		case !present || !usable(have):
			return lack(codeTentative, fmt.Sprintf("%s waits for duplicate address detection", a.Prefix.Addr()))
		}
	}
	if f == model.IPv6 {
		return e.lackingAuto6(d)
	}
	if !n.cfg.DHCP4 {
		return wait{}
	}
	if own := leasedPrefix(d.dhcp4.out.Lease); own.Addr().IsLinkLocalUnicast() {
		return lack(codeLinkLocal, fmt.Sprintf("the lease of %s is link-local, and leads nowhere", own.Addr()))
	}
	return d.lackingLease(&d.dhcp4, "DHCP")
}

func (e *Engine) lackingAuto6(d *device) wait {
	method, router := d.node.cfg.IPv6, d.routers.out.Lease
	if !d.node.autoconfigures() {
		return wait{}
	}
	if method == model.IPv6DHCP || d.dhcp6.out.Confirming {
		return d.lackingLease(&d.dhcp6, "DHCPv6")
	}
	if !d.hasAddress(model.IPv6) {
		d.slaacSince = 0
		for _, a := range d.Addrs {
			if a.DADFailed {
				return taken(a.Prefix.Addr())
			}
		}
		switch {
		case d.stateful:
			return d.lackingLease(&d.dhcp6, "DHCPv6")
		case router == nil:
			return lack(codeNoRouter, count(d.routers.out.Requests, "solicitation")+", no router advertisement").hinting(d.portHint(""))
		case router.Autonomous:
			return lack(codeNoAddress, "no address yet from the router's prefix").hinting(": see accept_ra and autoconf")
		}
		return lack(codeNoAddress, "the router offers neither a prefix nor DHCPv6")
	}
	if e.doubtsPrefixes(d) {
		return lack(codeConfirming, "confirms its IPv6 prefix after a loss of carrier")
	}
	if d.slaacSince == 0 {
		d.slaacSince = e.now
	}
	until := d.slaacSince.Add(detailPatience)
	if e.now < until && (router == nil || (d.dhcp6.machine != nil && d.dhcp6.out.Lease == nil && len(router.DNS) == 0)) {
		d.node.wakeAt(until)
		return lack(codeNoLease, "waits for the router or DHCPv6 to name the DNS servers")
	}
	return wait{}
}

func (d *device) lackingLease(s *session, protocol string) wait {
	w := wait{code: codeNoLease, stage: stageAddress}
	asked := count(s.out.Requests, protocol+" request")
	switch {
	case s.out.Confirming:
		w.code, w.text = codeConfirming, "confirms its lease after a loss of carrier"
	case s.out.Lease != nil:
		return wait{}
	case !d.Ethernet:
		w.text = "netup runs " + protocol + " only on Ethernet links"
	case s.machine == nil:
		w.text = "another NIC has the lease"
	case s.out.Trouble != "":
		w.text = s.out.Trouble
	case s.out.Offered:
		w.text = asked + ", an offer but no acknowledgement"
	default:
		w.text, w.hint = asked+", no offer", d.portHint("is there a server or relay on this network?")
	}
	return w
}

func (d *device) silence(what string, hop netip.Addr) wait {
	w := wait{code: codeNoAnswer, text: fmt.Sprintf("%s %s has not answered", what, hop), stage: stageGateway}
	return w.hinting(d.portHint("are the address and the VLAN right?"))
}

// portHint says where to look when nobody answers. The question is for a port that is known to forward.
func (d *device) portHint(question string) string {
	if d.heard {
		return after(", though other hosts are heard: ", question)
	}
	return ", and no frame received: is the switch port forwarding?"
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
