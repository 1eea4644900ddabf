package chaos

import (
	"fmt"
	"slices"
	"time"
)

// A verb is a kind of action. Its text is what a report shows.
type verb string

const (
	pull       verb = "cable out"
	plug       verb = "cable in"
	move       verb = "cable moves"
	block      verb = "port blocks"
	unblock    verb = "port forwards"
	killRouter verb = "gateway dies"
	revive     verb = "gateway returns"
	expire     verb = "router stops advertising"
	advertise  verb = "router advertises"
	stopServer verb = "DHCP server dies"
	runServer  verb = "DHCP server returns"
	refuse     verb = "next renewal gets a NAK"
	start      verb = "netup starts"
	terminate  verb = "SIGTERM"
	kill       verb = "SIGKILL"
	reload     verb = "reload, unchanged"
	reorder    verb = "reload, stanzas reversed"
	renumber   verb = "reload, other static addresses"
	convert    verb = "reload, other method"
)

// An action is a fault, a repair, or something done to netup. Its verb says which fields count.
type action struct {
	pause       time.Duration // before it
	verb        verb
	link        int
	net, router int // a DHCP server has the number of its router
	family      family
	lifetime    time.Duration // in a router's last advertisement
	newAddress  bool          // after a NAK
}

func (a action) String() string {
	router := fmt.Sprintf("%s: %s%d", a.verb, networkName(a.net), a.router+1)
	switch a.verb {
	case pull, plug, block, unblock, renumber:
		return fmt.Sprintf("%s: %s", a.verb, nicName(a.link))
	case move:
		return fmt.Sprintf("%s: %s to %s", a.verb, nicName(a.link), networkName(a.net))
	case refuse:
		return fmt.Sprintf("%s: %s, new address %v", a.verb, nicName(a.link), a.newAddress)
	case convert:
		return fmt.Sprintf("%s: %s, %v", a.verb, nicName(a.link), a.family)
	case killRouter, revive, advertise, stopServer, runServer:
		return router
	case expire:
		return fmt.Sprintf("%s, last lifetime %v", router, a.lifetime)
	default:
		return string(a.verb)
	}
}

func (a action) edits() bool { return a.verb == reorder || a.verb == renumber || a.verb == convert }

// breaks reports whether the action may cut a path that worked.
func (a action) breaks() bool {
	return a.edits() || slices.Contains([]verb{pull, move, block, killRouter, expire}, a.verb)
}

type cable struct {
	net          int
	out, blocked bool
}

type routerState struct{ dead, quiet, serverDead bool }

// A world is a topology, and what the test has broken in it.
type world struct {
	topology
	cables  []cable
	routers [][2]routerState
}

func newWorld(t topology) *world {
	t.links = slices.Clone(t.links)
	w := &world{topology: t, routers: make([][2]routerState, len(t.networks))}
	for _, l := range t.links {
		w.cables = append(w.cables, cable{net: l.home})
	}
	return w
}

func (w *world) apply(a action) {
	c, l, r := &w.cables[a.link], &w.links[a.link], &w.routers[a.net][a.router]
	switch a.verb {
	case pull, plug:
		c.out = a.verb == pull
	case block, unblock:
		c.blocked = a.verb == block
	case move:
		*c = cable{net: a.net}
	case killRouter, revive:
		r.dead = a.verb == killRouter
	case expire, advertise:
		r.quiet = a.verb == expire
	case stopServer, runServer:
		r.serverDead = a.verb == stopServer
	case reorder:
		w.reversed = !w.reversed
	case renumber:
		l.renumbered = !l.renumbered
	case convert:
		l.methods[a.family] = map[method]method{static: dynamic, dynamic: static}[l.methods[a.family]]
	default:
	}
}

// advertising reports whether a router sends advertisements now.
func (w *world) advertising(net, router int) bool {
	n, r := w.networks[net], w.routers[net][router]
	return n.advertises && !r.quiet && (!r.dead || n.zombie)
}
