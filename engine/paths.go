package engine

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
)

// lookUp asks the kernel for its paths to an address, once until something changes. A failure counts as no route.
func (e *Engine) lookUp(addr netip.Addr) kernel.Paths {
	if _, asked := e.paths[addr]; !asked {
		e.paths[addr], _ = e.world.Paths(addr)
	}
	return e.paths[addr]
}

// pathsOf is lookUp for the packets of a tunnel or a VRF.
func (e *Engine) pathsOf(flow kernel.Flow) kernel.Paths {
	if _, asked := e.flows[flow]; !asked {
		e.flows[flow], _ = e.world.PathsOf(flow)
	}
	return e.flows[flow]
}

// doubtPaths follows whatever may have changed the kernel's choice. A sysctl does so without an event.
func (e *Engine) doubtPaths() {
	e.forgetPaths()
	e.ways.stale = true
}

func (e *Engine) forgetPaths() {
	clear(e.paths)
	clear(e.flows)
}

// mayReroute spares the lookups where it can, since the kernel searches every link for an IPv6 source.
func (e *Engine) mayReroute(event kernel.Event) bool {
	seen, ok := event.(kernel.LinkSeen)
	if !ok {
		return true
	}
	was, now := e.seen.Link(seen.Link.Index), seen.Link
	return was == nil || was.Up != now.Up || was.Carrier != now.Carrier || was.CarrierChanges != now.CarrierChanges ||
		was.Master != now.Master || was.Name != now.Name || was.IPv6 != now.IPv6 || was.MTU != now.MTU
}
