package bench

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// leastIdle outlasts the 45 s for which the kernel may trust a neighbour after its last traffic.
const leastIdle, mostIdle = 50 * time.Second, 55 * time.Second

// BenchmarkFailover is the race "the gateway dies, and a second uplink works".
func BenchmarkFailover(b *testing.B) {
	lab.Require(b)
	defer syscall.Umask(syscall.Umask(0)) // networkd drops root before it writes to NOTIFY_SOCKET.
	wanted := regexp.MustCompile(*onlyRunners)
	outages := map[*manager][]outage{} // by round
	for _, m := range managers {
		if wanted.MatchString(m.name) {
			outages[m] = make([]outage, *rounds)
		}
	}
	var runs sync.WaitGroup
	for round := range *rounds {
		fmt.Printf("round %d of %d, load %s\n", round+1, *rounds, load())
		for _, m := range managers {
			if !wanted.MatchString(m.name) {
				continue
			}
			// The deaths are spread evenly, so that they meet each phase of a periodic check.
			idle := leastIdle + (mostIdle-leastIdle)*time.Duration(2*round+1)/time.Duration(2**rounds)
			// Which gateway an idle machine would use next cannot be seen without changing it. So
			// each dies in a run of its own, and the longer outage counts.
			for _, victim := range uplinks {
				floor.Lock()
				runs.Go(func() {
					t := &trial{TB: b, holding: true}
					defer t.end()
					o := t.failOver(m, victim, idle)
					t.take()
					worse := &outages[m][round]
					*worse = outage{max(worse.first, o.first), max(worse.steady, o.steady)}
				})
			}
		}
	}
	runs.Wait()
	if b.Failed() {
		return // A run that could not be set up would show as no outage.
	}

	fmt.Printf("\n%s\n", failoverTable(outages))
	for b.Loop() { // Only so that the above runs once.
	}
	b.ReportMetric(0, "ns/op")
}

// failOver kills one gateway of an idle machine.
func (t *trial) failOver(program *manager, victim uplink, idle time.Duration) outage {
	m := lab.NewMachine(t)
	// A read-only /sys tells networkd and NetworkManager not to wait for udev.
	m.Sh("mount -o remount,bind,ro /sys; ip link set lo up")
	// Strict filtering would drop the answers to NetworkManager's check on the second uplink.
	m.Sysctl("net/ipv4/conf/all/rp_filter", "0")
	m.Sysctl("net/ipv4/conf/default/rp_filter", "0")
	routers := map[uplink]*lab.PluggedRouter{}
	for _, u := range uplinks {
		network := lab.NewBareSwitch(t, "switch of "+u.nic)
		router := network.PlugRouter(u.gateway)
		serveCheckPage(router)
		network.Plug(m, u.nic)
		routers[u] = router
	}
	program.start(m)
	lab.Eventually(t, program.name+" to configure both uplinks", func() bool {
		routes := m.Routes()
		return !slices.ContainsFunc(uplinks, func(u uplink) bool {
			return !strings.Contains(routes, fmt.Sprintf("via %v ", u.gateway.Addr()))
		})
	})
	lab.Eventually(t, "a connection while both gateways live", func() bool { return m.FirstSYN(lab.Server4) == nil })
	t.yield()

	time.Sleep(idle)
	routers[victim].Port.Block()
	o := measureOutage(m)
	if *showOutput {
		t.Logf("== failover, %s: the gateway of %s dies after %v: %+v", program.name, victim.nic, idle, o)
	}
	return o
}

// serveCheckPage answers NetworkManager's connectivity check until the run ends.
func serveCheckPage(router *lab.PluggedRouter) {
	listener := router.Listen(checkServer.String())
	go func() {
		// Serve ends with an error when the lab closes the listener.
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-NetworkManager-Status", "online")
		}))
	}()
}
