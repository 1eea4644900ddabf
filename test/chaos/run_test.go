package chaos

import (
	"bytes"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// A span is a stretch of a schedule's time.
type span struct{ from, to time.Duration }

func (s span) overlaps(other span) bool { return s.from <= other.to && other.from <= s.to }

// A run plays one schedule on the real kernel.
type run struct {
	t       *testing.T
	began   time.Time
	lag     *lagMeter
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
	// faults are the times in which netup's word may be false through no error of its own.
	faults    []span
	claims    []claim
	verifying int // claims whose connections have not ended
	// firstOnline is when netup first said online with the configuration in force, or 0.
	firstOnline time.Duration
	events      []string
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

func newRun(t *testing.T, top topology, lag *lagMeter) *run {
	r := &run{t: t, began: time.Now(), lag: lag, machine: lab.NewMachine(t), truth: newTruth(top), refusals: map[int]action{}, lastFault: "no fault"}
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
	if top.hook != nil {
		r.watchHook()
	}
	return r
}

func (r *run) now() time.Duration { return time.Since(r.began) }

func (r *run) slack() time.Duration { return r.lag.slack(time.Now()) }

// note adds a line to the report. The caller holds r.mu.
func (r *run) note(text string) {
	r.events = append(r.events, fmt.Sprintf("%7.3f  %s", r.now().Seconds(), text))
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
		r.quietUntil = r.truth.changed + r.truth.timeToNotice()
		r.faults = append(r.faults, span{from, r.quietUntil})
	case a.verb == start: // A new daemon has no old answer to excuse it.
		for i := range r.faults {
			r.faults[i].to = min(r.faults[i].to, max(from, r.truth.lastExpiry+inFlight))
		}
	case a.verb == refuse: // The judge stays for the renewal.
		r.quietUntil = max(r.quietUntil, r.now()+renewSeconds*time.Second/2)
	}
	if a.breaks() || a.verb == refuse {
		r.lastFault = a.verb
	}
	if a.edits() {
		r.firstOnline = 0
	}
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

// report tells what was played, how the machine ended up, and what netup printed. No verdict rests on it.
func (r *run) report() string {
	r.mu.Lock()
	text := strings.Join(r.events, "\n")
	r.mu.Unlock()
	state := r.machine.Try("sh", "-c", "netup status; ip -br address; ip route show table all type unicast; ip neighbour")
	text += "\nAt the end:\n" + state.Stdout
	for _, d := range r.daemons {
		text += fmt.Sprintf("The log of the netup that started at %.3f:\n%s", d.Started.Sub(r.began).Seconds(), d.Output())
	}
	return text
}
