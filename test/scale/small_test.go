package scale

import (
	"os"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func TestBinarySize(t *testing.T) {
	binary, err := lab.Binary()
	if err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(binary)
	if err != nil {
		t.Fatal(err)
	}
	checkMemory(t, int(info.Size()), 8)
}

func leasedMachine(t testing.TB) (*lab.Network, *lab.Machine, *lab.Daemon) {
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Dnsmasq()
	network.Plug(m, "eth0")
	m.Configure("auto eth0\niface eth0 inet dhcp\n")
	netup := m.StartNetup()
	netup.WaitOnline()
	return network, m, netup
}

func TestOneNICIsSmallAndSleepsThroughTraffic(t *testing.T) {
	t.Parallel()
	network, m, netup := leasedMachine(t)
	checkMemory(t, atRest(t, netup.Process, 3*time.Second).peak, 12)

	// A ping a moment, ARP requests for an absent host, and other clients' DHCP.
	network.Start("ping", "-qi", "0.05", m.Addresses("eth0")[0].Addr().String())
	network.Start("ping", "-qi", "0.05", "192.0.2.99")
	other := lab.NewHost(t, "other")
	network.Plug(other, "eth0")
	other.Start("sh", "-c", "ip link set eth0 up; while sleep 0.5; do busybox udhcpc -Bfq -s /bin/true; done")
	atRest(t, netup.Process, 10*time.Second)
}

// BenchmarkIdle watches a machine with a lease for five minutes.
func BenchmarkIdle(b *testing.B) {
	const minutes = 5
	_, _, netup := leasedMachine(b)
	before := atRest(b, netup.Process, 10*time.Second)
	time.Sleep(minutes * time.Minute)
	after := usageOf(b, netup.Process)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(after.wakeUps-before.wakeUps)/minutes, "wake-ups/min")
	b.ReportMetric((after.cpu-before.cpu).Seconds()*1000/minutes, "CPU-ms/min")
	b.ReportMetric(float64(after.peak)/megabyte, "MB")
}
