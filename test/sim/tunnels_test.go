package sim

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/world"
)

var farEnds = []netip.Addr{netip.MustParseAddr("203.0.113.7"), netip.MustParseAddr("203.0.113.8")}

// tunnelTrial is a machine whose default route leads through a tunnel. It has checks of its own, since
// the far end's state is no gateway's: the truth is a packet that gets through the tunnel at once.
type tunnelTrial struct {
	trial
	wireGuard, named bool
	waiting          bool
}

func newTunnelTrial(t *testing.T, wireGuard, named bool, keepalive int, ip IP, p port) *tunnelTrial {
	dir, c := t.TempDir(), FileOf(on(0, "eth0", ip))
	endpoint := map[bool]string{false: farEnds[0].String(), true: "vpn.example.test"}[named]
	key := "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAE="
	files := map[string]string{
		"interfaces": c.File + "\tmetric 50\n\troute 203.0.113.7/32 via 198.18.0.1\nauto tun0\niface tun0\n\tmode gre\n\tendpoint 203.0.113.7\n\taddress 192.0.2.2/30\n\tgateway 192.0.2.1\n",
		"tun0.conf":  fmt.Sprintf("[Interface]\nPrivateKey=%s\nAddress=192.0.2.2\n[Peer]\nPublicKey=%[1]s\nEndpoint=%s:1\nAllowedIPs=0.0.0.0/0\nPersistentKeepalive=%d\n", key, endpoint, keepalive),
	}
	if wireGuard {
		files["interfaces"] = c.File + "auto tun0\niface tun0\n\twireguard-config-path " + filepath.Join(dir, "tun0.conf") + "\n"
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c.File = files["interfaces"]
	c.loaded, _ = config.Load(config.Options{File: filepath.Join(dir, "interfaces"), Cmdline: new("")})
	p.Segment = served
	tr := &tunnelTrial{trial: newTrial(t, c, p), wireGuard: wireGuard, named: named}
	tr.kernel.far.addr = farEnds[0]
	return tr
}

// pass lets time go by, up to the first moment at which stop holds.
func (t *tunnelTrial) pass(d time.Duration, stop func() bool) bool {
	for end, steps := t.now.Add(d), 0; t.violation == nil; steps++ {
		switch due := t.daemon.due(); {
		case steps > 200_000:
			t.fail(Converges, "the engine spins")
		case min(t.next(), due) > end:
			t.now = end
			return false
		case t.next() <= due:
			t.doNext()
		default:
			t.now = due
			if t.step(); stop != nil && stop() {
				return true
			}
		}
	}
	return false
}

func (t *tunnelTrial) step() {
	d := t.daemon
	if d.wake = d.engine.Step(d.now); d.wake <= d.now || t.kernel.pending() {
		return
	}
	was := d.online
	if d.online, _ = d.engine.Online(); d.online && !was {
		t.checkClaim("online")
	}
	if met, _ := d.engine.Met(world.Condition{}); met && t.waiting {
		t.checkClaim("a wait ends")
		t.waiting = false
		d.engine.Await(d.now, nil)
	}
}

// checkClaim allows for a far end that has gone during a session, which nothing but traffic can show.
func (t *tunnelTrial) checkClaim(claim string) {
	k, l := t.kernel, t.kernel.byName("tun0")
	hops := k.paths(farHosts[0]).Hops
	switch {
	case k.getsThrough(farHosts[0]):
	case len(hops) == 1 && hops[0].Index == l.Index && t.wireGuard && k.hasSession(l) && l.session.shookAt <= k.far.since:
	default:
		t.fail(Truthful, "%s, but no packet gets through: %s", claim, t.describePaths())
	}
}

func (t *tunnelTrial) send() {
	if l := t.kernel.byName("tun0"); l != nil && t.wireGuard {
		t.kernel.sendInside(l, 128)
	}
}

func (t *tunnelTrial) works() bool {
	hops := t.kernel.paths(farHosts[0]).Hops
	return t.daemon.online && t.kernel.getsThrough(farHosts[0]) && t.nameOf(hops[0].Index) == "tun0"
}

func (t *tunnelTrial) disturb(r dice) {
	far := &t.kernel.far
	switch r.IntN(8) {
	case 0:
		t.act(Action{Verb: CableOut})
		t.pass(time.Duration(r.IntN(200))*second, nil)
		t.act(Action{Verb: CableIn})
	case 1:
		t.act(Action{Verb: Unplug})
		t.pass(time.Duration(r.IntN(20))*second, nil)
		t.act(Action{Verb: Plug})
	case 2:
		t.act(Action{Verb: pick(r, Restart, Reload, Overflow), For: second})
		t.waiting = false
		t.daemon.engine.Await(t.now, nil)
	case 3:
		t.waiting, t.daemon.wake = true, t.now
		t.daemon.engine.Await(t.now, []world.Condition{{}})
	case 4:
		if t.wireGuard {
			t.log("the far end dies")
			far.dead, far.since = true, t.now
			t.send()
			t.pass(time.Duration(r.IntN(400))*second, nil)
			t.log("the far end is back")
			far.dead, far.since = false, t.now
		}
	case 5:
		if t.named {
			far.addr, far.since = pick(r, farEnds...), t.now
			t.log("the far end moves to %s", far.addr)
		}
	case 6:
		if l := t.kernel.byName("tun0"); l != nil {
			t.log("something deletes tun0")
			t.kernel.remove(l)
			t.kernel.settle()
		}
	default:
		t.send()
	}
}

func TestTunnelSeeds(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := dice{rand.New(rand.NewPCG(seed, 2))}
			wireGuard, late := r.percent(75), pick(r, 0, 2*second, 3*minute)
			tr := newTunnelTrial(t, wireGuard, wireGuard && r.percent(60), pick(r, 0, 25), pick(r, static, leased), port{arrives: late, blocked: pick(r, 0, 30*second)})
			var ready clock.Instant
			tr.pass(5*minute, func() bool {
				if ready == 0 && tr.daemon.engine.Status(tr.now).Links["eth0"].State == "usable" {
					ready = tr.now
				}
				return tr.works()
			})
			// A lookup that was sent into a blocked port has to time out first.
			if limit := map[bool]time.Duration{false: 1100 * ms, true: 4200 * ms}[tr.named]; !tr.works() || tr.now.Sub(ready) > limit {
				t.Fatalf("at %v, %v after eth0, the machine works: %t", tr.elapsed(), tr.now.Sub(ready), tr.works())
			}
			for range 6 {
				tr.disturb(r)
				tr.pass(pick(r, 10*ms, 3*second, 200*second), nil)
			}
			for range 25 {
				tr.send()
				tr.pass(4*second, nil)
			}
			if tr.send(); !tr.pass(second, tr.works) && !tr.works() || tr.waiting {
				t.Fatalf("the machine has not recovered: %+v", tr.status().Reasons)
			}
			if !tr.kernel.hasSessionFor(tr.kernel.byName("tun0"), 10*second) {
				return // A session that ends meanwhile is a reason for netup to act.
			}
			tr.converged = true
			for _, verb := range []Verb{Overflow, Reload, Restart} {
				tr.act(Action{Verb: verb})
				tr.pass(2*second, nil)
			}
		})
	}
}

// hasSessionFor reports whether the tunnel needs no handshake for that long.
func (k *linux) hasSessionFor(l *link, d time.Duration) bool {
	return l.Kind == "gre" || k.now.Add(d) < l.session.shookAt.Add(rejectAfter)
}

func TestASilentPeerTakesTheMachineOffline(t *testing.T) {
	tr := newTunnelTrial(t, true, false, 0, static, port{})
	tr.pass(second, tr.works)
	sent := tr.kernel.byName("tun0").session.sent
	if tr.pass(time.Hour, func() bool { return !tr.daemon.online }) || tr.kernel.byName("tun0").session.sent > sent+32 {
		t.Fatal("an idle machine has gone offline, or has sent something")
	}
	tr.kernel.far.dead = true
	tr.send()
	if !tr.pass(35*second, func() bool { return !tr.daemon.online }) {
		t.Fatal("the machine stays online")
	}
	tr.wantCause("tun0: no-handshake")
	if tr.kernel.far.dead = false; !tr.pass(7*second, tr.works) {
		t.Error("the machine stays offline")
	}
}

func TestTheLinkUnderADeadTunnelIsNoIsolatedNetwork(t *testing.T) {
	tr := newTunnelTrial(t, true, false, 0, leased, port{})
	tr.kernel.far.dead = true
	if tr.pass(never, func() bool { return tr.daemon.online }) {
		t.Errorf("online at %v", tr.elapsed())
	}
}

func TestTheLinkUnderTheRootsTunnelStaysUp(t *testing.T) {
	tr := newTunnelTrial(t, true, false, 0, static, port{})
	tr.pass(second, tr.works)
	boot := &tr.Configs[0].loaded.Boot
	boot.NetRoot, boot.Targets = true, []string{farHosts[0].String()}
	tr.act(Action{Verb: Restart})
	tr.pass(2*second, nil)
	empty, _ := config.Load(config.Options{File: os.DevNull, Cmdline: new("ip=eth9:dhcp")})
	tr.daemon.engine.Configure(tr.now, empty)
	tr.daemon.wake = tr.now
	if tr.pass(10*second, nil); !tr.kernel.getsThrough(farHosts[0]) {
		t.Error("a reload has cut the root off:", tr.describePaths())
	}
}
