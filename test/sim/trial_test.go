package sim

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
)

const (
	second, minute = time.Second, time.Minute
	// never is longer than any grace.
	never = 20 * minute
	// atOnce covers a few round trips, and the publishing of the name servers.
	atOnce = 50 * ms
)

// port is a NIC with a switch of its own. The first is eth0, on 198.18.0.0/24 and 2001:db8::/64;
// the second is eth1, on 198.18.10.0/24 and 2001:db8:a::/64.
type port struct {
	NIC
	Segment
	arrives, blocked time.Duration
	lacp             bool
}

var (
	served     = Segment{DHCP: WithRouter}
	routerless = Segment{DHCP: WithoutRouter}

	static = IP{V4: Static, Host: 10, Gateway: true}
	leased = IP{V4: DHCP}
)

// on returns a link on the network of a port.
func on(number byte, name string, ip IP) Want {
	return Want{Name: name, Segment: Segment{ID: 10 * number}, IP: ip}
}

// trial is a run with a scenario written by hand. The invariants hold in it too.
type trial struct {
	*testing.T
	*run
}

// newTrial takes an empty configuration for the rule that tries every NIC.
func newTrial(t *testing.T, config Config, ports ...port) trial {
	sc := &Scenario{}
	for i, p := range ports {
		p.ID, p.Lease = byte(10*i), time.Hour
		p.Name, p.MAC, p.Switch = cmp.Or(p.Name, fmt.Sprint("eth", i)), model.MAC{2, 0, 0, 0, 0, byte(i + 1)}, i
		sc.Switches = append(sc.Switches, Switch{LACP: p.lacp, Blocked: p.blocked, Segments: [3]Segment{p.Segment}})
		if sc.NICs = append(sc.NICs, p.NIC); !p.Missing {
			sc.Actions = append(sc.Actions, Action{At: p.arrives, Verb: Plug, Which: i})
		}
	}
	if len(config.Links) == 0 {
		all := everyNIC(sc)
		config.Links, config.EveryNIC = all.Links, true
	}
	sc.Configs = []Config{config}
	tr := trial{t, newRun(sc, NewTrace(sc))}
	t.Cleanup(func() {
		if tr.violation != nil {
			t.Error(tr.violation)
		}
		if t.Failed() && tr.trace != nil {
			t.Log(tr.trace)
		}
	})
	return tr
}

func (t trial) status() *client.Status { return t.daemon.engine.Status(t.now) }

// until runs until the condition holds, which must first be between from and to, counted from the start.
func (t trial) until(what string, from, to time.Duration, holds func() bool) {
	t.Helper()
	t.advance(to-t.elapsed(), holds)
	if held := holds(); held != (from != never) || held && t.elapsed() < from {
		t.Fatalf("at %v %s is %t, want it from between %v and %v: %+v", t.elapsed(), what, held, from, to, t.status().Reasons)
	}
}

func (t trial) onlineBetween(from, to time.Duration) {
	t.Helper()
	t.until("online", from, to, func() bool { return t.daemon.online })
}

// wantCause checks the last of the machine's reasons, given as "link: code".
func (t trial) wantCause(want string) {
	t.Helper()
	var got string
	for _, r := range t.status().Reasons {
		got = r.Link + ": " + r.Code
	}
	if got != want {
		t.Errorf("the cause is %q, want %q", got, want)
	}
}

// wantDegraded takes "" for a machine that lacks nothing.
func (t trial) wantDegraded(cause string) {
	t.Helper()
	if t.wantCause(cause); t.status().Degraded != (cause != "") {
		t.Errorf("degraded is %t", t.status().Degraded)
	}
	if link, _, _ := strings.Cut(cause, ":"); cause != "" && !strings.Contains(t.trace.String(), "log: online but degraded: "+link) {
		t.Errorf("the log does not name %s", link)
	}
}

// wantPreferred checks the link of the IPv4 default route that the kernel takes.
func (t trial) wantPreferred(want string) {
	t.Helper()
	if best := t.kernel.defaults(model.IPv4, nil); len(best) != 1 || t.nameOf(best[0].Index) != want {
		t.Errorf("the kernel prefers %+v, want a route by %s", best, want)
	}
}
