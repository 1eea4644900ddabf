package scale

import (
	"fmt"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func addRoutes(m *lab.Machine, count int) {
	m.Run("ip", "-batch", batch(m.Host, count, func(i int) string {
		return fmt.Sprintf("route add 10.%d.%d.%d/32 via 192.0.2.1", i>>16, i>>8&255, i&255)
	}))
}

// routesCost returns what netup uses while that many routes are added, and then what a start beside them takes.
func routesCost(t testing.TB, count int) (running time.Duration, start usage) {
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Plug(m, "eth0")
	m.Configure("auto eth0\niface eth0 inet static\n\taddress 192.0.2.10/24\n\tgateway 192.0.2.1\n")
	netup := m.StartNetup()
	netup.WaitOnline()
	before := atRest(t, netup.Process, time.Second)
	addRoutes(m, count)
	running = atRest(t, netup.Process, time.Second).cpu - before.cpu
	netup.Stop()
	netup = m.StartNetup()
	netup.WaitOnline()
	return running, atRest(t, netup.Process, time.Second)
}

func TestOtherProgramsRoutesCostNoMemory(t *testing.T) {
	t.Parallel()
	_, start := routesCost(t, 200_000)
	checkMemory(t, start.peak, 12)
}

// BenchmarkRoutes fails if the cost of routes from "ip route add" is high, or grows faster than their number.
func BenchmarkRoutes(b *testing.B) {
	const few, many = 20_000, 200_000
	fewRunning, fewStart := routesCost(b, few)
	manyRunning, manyStart := routesCost(b, many)
	b.ReportMetric(0, "ns/op")
	for unit, cpu := range map[string]time.Duration{
		"CPU-ms/start-20k": fewStart.cpu, "CPU-ms/start-200k": manyStart.cpu, "CPU-ms/add-20k": fewRunning, "CPU-ms/add-200k": manyRunning,
	} {
		b.ReportMetric(cpu.Seconds()*1000, unit)
	}
	// The cost of additions follows the time that they take, which the machine's load can stretch by a few wake-ups.
	const noise = 20 * time.Millisecond
	if manyStart.cpu > 2*time.Second || manyStart.cpu > 12*fewStart.cpu || manyRunning > 12*fewRunning+noise {
		b.Errorf("a start takes %v and %v, the additions %v and %v", fewStart.cpu, manyStart.cpu, fewRunning, manyRunning)
	}
}
