package chaos

import (
	"bytes"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// A span is a time in which a fault may make netup's word false through no error of its own.
type span struct{ from, to time.Duration }

// A run plays one schedule on the real kernel.
type run struct {
	t       *testing.T
	began   time.Time
	machine *lab.Machine
	sites   []*site
	ports   []*lab.Port
	daemons []*lab.Daemon
	waiter  *waiter
	// lastFault names the cause in a report, and quietUntil is when netup must know of it.
	lastFault  verb
	quietUntil time.Duration

	mu       sync.Mutex // guards the rest, which the servers and the connections also use
	truth    *truth
	refusals map[int]action // by link
	faults   []span
	claims   []claim
	// wasOnline is set once the graces are over for the configuration in force.
	wasOnline bool
	diary     []string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func nicMAC(link int) net.HardwareAddr { return net.HardwareAddr{2, 0xcc, 0, 0, 0, byte(link)} }

func (r *run) linkOf(mac net.HardwareAddr) (link int, known bool) {
	for i := range r.truth.links {
		if bytes.Equal(mac, nicMAC(i)) {
			return i, true
		}
	}
	return 0, false
}

func newRun(t *testing.T, top topology) *run {
	r := &run{t: t, began: time.Now(), machine: lab.NewMachine(t), truth: newTruth(top), refusals: map[int]action{}, lastFault: "no fault"}
	// By default a NIC answers ARP for its neighbours' addresses too. On a shared subnet the router
	// would then send its replies to a NIC that has since died, which no choice of route can mend.
	r.machine.Sysctl("net/ipv4/conf/all/arp_ignore", "1")
	r.machine.Sysctl("net/ipv4/conf/all/arp_announce", "2")
	r.machine.Sysctl("net/ipv4/conf/all/rp_filter", "0")
	r.machine.Sysctl("net/ipv4/conf/default/rp_filter", "0")
	r.machine.Probe = func() error {
		r.verify("READY")
		return nil
	}
	for i := range top.networks {
		r.sites = append(r.sites, r.newSite(i))
	}
	for i, l := range top.links {
		r.ports = append(r.ports, r.sites[l.home].Plug(r.machine, nicName(i), lab.WithMAC(nicMAC(i))))
	}
	if !top.unconfigured {
		r.machine.Configure(top.interfaces())
	}
	return r
}

func (r *run) now() time.Duration { return time.Since(r.began) }

// note adds a line to the report. The caller holds r.mu.
func (r *run) note(text string) {
	r.diary = append(r.diary, fmt.Sprintf("%7.3f  %s", r.now().Seconds(), text))
}

func (r *run) daemon() *lab.Daemon { return r.daemons[len(r.daemons)-1] }

// play returns the first thing that netup got wrong, or nil.
func (r *run) play(steps []step) *failure {
	// After a minute without a default route netup may call a network isolated, which the judge
	// cannot tell from a false signal.
	const lastStep = 40 * time.Second
	for _, s := range steps {
		if r.now() > lastStep {
			break
		}
		for _, a := range s.actions {
			time.Sleep(a.pause)
			r.perform(a)
		}
		if f := r.judge(s.linger); f != nil {
			return f
		}
	}
	return nil
}

func (r *run) perform(a action) {
	r.mu.Lock()
	from := r.now()
	r.note(a.String())
	if a.verb == expire && r.truth.advertising(a.net, a.router) {
		r.send(r.sites[a.net], r.sites[a.net].advert(a.router, a.lifetime).frame())
	}
	if a.verb == refuse {
		r.refusals[a.link] = a
	}
	// A router's death and its last advertisement to one host must not come in the wrong order.
	if a.verb != revive {
		r.truth.apply(a)
	}
	r.mu.Unlock()

	r.act(a)

	r.mu.Lock()
	defer r.mu.Unlock()
	if a.verb == revive {
		r.truth.apply(a)
	}
	booted := r.truth.started
	r.truth.took(a, r.now())
	switch {
	case a.breaks() && booted:
		r.quietUntil = r.truth.changed + r.truth.blind()
		r.faults = append(r.faults, span{from, r.quietUntil})
	case a.verb == refuse: // The judge stays for the renewal.
		r.quietUntil = max(r.quietUntil, r.now()+renewSeconds*time.Second/2)
	}
	if a.breaks() || a.verb == refuse {
		r.lastFault = a.verb
	}
	if a.edits() {
		r.wasOnline = false
	}
}

// hookRoute returns when a hook that starts at a time puts its route in, if that may break a path.
func (r *run) hookRoute(at time.Duration) []span {
	h := r.truth.hook
	if _, whole := r.truth.open[way{h.link, h.family, r.truth.links[h.link].home, 0}]; whole || !r.wasOnline {
		return nil
	}
	return []span{{at + h.delay, at + h.delay + inFlight}}
}

func (r *run) act(a action) {
	port := r.ports[a.link]
	switch a.verb {
	case pull, plug:
		port.SetCarrier(a.verb == plug)
	case block:
		port.Block()
	case unblock:
		port.Open()
	case move:
		port.MoveTo(r.sites[a.net].Network)
	case killRouter:
		r.sites[a.net].routers[a.router].Port.Block()
	case revive:
		r.sites[a.net].routers[a.router].Port.Open()
	case start:
		r.daemons = append(r.daemons, r.machine.StartNetup())
	case terminate:
		r.daemon().Stop()
	case kill:
		r.daemon().Kill()
	case reload, reorder, renumber, convert:
		if a.edits() {
			r.machine.Configure(r.truth.interfaces())
		}
		r.machine.Run("netup", "reload")
	default: // The servers read the rest from the truth.
	}
}

// report tells what happened. With logs it adds what netup printed.
func (r *run) report(logs bool) string {
	r.mu.Lock()
	diary := slices.Clone(r.diary)
	r.mu.Unlock()
	state := r.machine.Try("sh", "-c", "netup status; ip -br address; ip route show table all type unicast; ip neighbour")
	text := strings.Join(diary, "\n") + "\nAt the end:\n" + state.Stdout
	for _, d := range r.daemons {
		if logs {
			text += fmt.Sprintf("The log of the netup that started at %.3f:\n%s", d.Started.Sub(r.began).Seconds(), d.Output())
		}
	}
	return text
}
