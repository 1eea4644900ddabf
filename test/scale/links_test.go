package scale

import (
	"flag"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/netup/netup/test/internal/lab"
)

var limit = flag.Duration("limit", 5*time.Minute, "how long a program may take to make the links")

// portKind is what a hypervisor has in its bridges.
type portKind string

const (
	nics portKind = "NICs"
	// vlans are on one trunk. The test's own kernel may lack them.
	vlans  portKind = "VLANs"
	vxlans portKind = "VXLANs"
)

func usualPorts() portKind {
	if *useVLANs {
		return vlans
	}
	return nics
}

// A hypervisor has bridges with an address and one port each.
type hypervisor struct {
	*lab.Machine
	bridges int
	ports   portKind
}

func (h hypervisor) port(i int) string {
	return fmt.Sprint(map[portKind]string{nics: "nic", vlans: "trunk.", vxlans: "vx"}[h.ports], i+1)
}

func address(i int) string { return fmt.Sprintf("198.18.%d.%d/30", i/64, i%64*4+1) }

func newHypervisor(t testing.TB, links int, ports portKind) hypervisor {
	h, far := hypervisor{lab.NewMachine(t), links / 2, ports}, lab.NewHost(t, "switch")
	far.Sysctl("net/ipv6/conf/default/disable_ipv6", "1")
	cables, name := h.bridges, h.port
	if ports != nics {
		cables, name = 1, func(int) string { return "trunk" }
	}
	for i := range cables {
		veth := netlink.NewVeth(netlink.NewLinkAttrs())
		veth.Name, veth.Index, veth.Flags = fmt.Sprint("port", i), 1<<20+i, net.FlagUp
		veth.PeerName, veth.PeerNamespace = name(i), h.Netns()
		if err := far.Netlink.LinkAdd(veth); err != nil {
			t.Fatal(err)
		}
	}
	var text strings.Builder
	if ports == vxlans {
		text.WriteString("auto trunk\niface trunk inet static\n\taddress 192.0.2.10/24\n\n")
	}
	for i := range h.bridges {
		fmt.Fprintf(&text, "auto %s\niface %[1]s inet manual\n", h.port(i))
		if ports == vxlans {
			fmt.Fprintf(&text, "\tvxlan-id %d\n\tvxlan-local-tunnelip 192.0.2.10\n\tvxlan-port 4789\n", i+1)
		}
		fmt.Fprintf(&text, "auto br%d\niface br%[1]d inet static\n\taddress %s\n\tbridge-ports %s\n\tbridge-stp off\n\tbridge-fd 0\n\n", i, address(i), h.port(i))
	}
	h.Configure(text.String())
	h.Probe = func() error { return nil }
	return h
}

func (h hypervisor) startBatch() *lab.Process {
	return h.Start("ip", "-batch", batch(h.Host, h.bridges, func(i int) (lines string) {
		if i == 0 && h.ports != nics {
			lines = "link set trunk up\n"
		}
		if i == 0 && h.ports == vxlans {
			lines += "address add 192.0.2.10/24 dev trunk\n"
		}
		switch h.ports {
		case vlans:
			lines += fmt.Sprintf("link add %s link trunk type vlan id %d\n", h.port(i), i+1)
		case vxlans:
			lines += fmt.Sprintf("link add %s type vxlan id %d local 192.0.2.10 dstport 4789\n", h.port(i), i+1)
		case nics:
		}
		return lines + fmt.Sprintf("link add br%d type bridge forward_delay 0\nlink set %s master br%[1]d up\nlink set br%[1]d up\naddress add %[3]s dev br%[1]d",
			i, h.port(i), address(i))
	}))
}

func (h hypervisor) startNetup(t testing.TB) (*lab.Daemon, time.Duration) {
	netup := h.StartNetup("--no-hooks")
	ready, _ := netup.WaitReady(*limit)
	h.check(t)
	return netup, ready.Sub(netup.Started)
}

func (h hypervisor) check(t testing.TB) {
	t.Helper()
	forwarding := strings.Count(h.Run("bridge", "link"), "state forwarding")
	if addresses := strings.Count(h.Run("ip", "-4", "-oneline", "address"), "/30 "); addresses != h.bridges || forwarding != h.bridges {
		t.Fatalf("%d addresses and %d forwarding ports, want %d of each", addresses, forwarding, h.bridges)
	}
}

func TestManyLinks(t *testing.T) { testManyLinks(t, 400) }

func testManyLinks(t *testing.T, links int) {
	netup, _ := newHypervisor(t, links, usualPorts()).startNetup(t)
	checkMemory(t, usageOf(t, netup.Process).peak, 64)
}

// BenchmarkLinks times the making of many links.
func BenchmarkLinks(b *testing.B) {
	for _, links := range []int{4, 400, 4000} {
		b.Run(fmt.Sprint(links, "/netup"), func(b *testing.B) { benchmarkNetup(b, links) })
		for _, peer := range []struct {
			name  string
			start func(hypervisor) *lab.Process
		}{
			{"batch", hypervisor.startBatch},
			{"ifupdown", func(h hypervisor) *lab.Process { return h.Start("/usr/sbin/ifup", "-a") }},
			{"ifupdown2", func(h hypervisor) *lab.Process { return h.startUnpacked("ifupdown2") }},
			{"ifupdown-ng", func(h hypervisor) *lab.Process { return h.startUnpacked("ifupdown-ng") }},
		} {
			b.Run(fmt.Sprint(links, "/", peer.name), func(b *testing.B) { benchmarkPeer(b, links, peer.start) })
		}
	}
}

// BenchmarkAgainstBatch lets netup and ip -batch take turns. With -vlans it makes VLANs, and otherwise VXLANs.
func BenchmarkAgainstBatch(b *testing.B) {
	ports, counts := vxlans, []int{200, 1000}
	if *useVLANs {
		ports, counts = vlans, []int{200, 400}
	}
	for _, count := range counts {
		b.Run(fmt.Sprint(count, ports), func(b *testing.B) {
			var own, ownCPU, peer []float64
			for b.Loop() {
				h := newHypervisor(b, 2*count, ports)
				p := h.startBatch()
				<-p.Done()
				peer = append(peer, time.Since(p.Started).Seconds())
				h.check(b)

				netup, took := newHypervisor(b, 2*count, ports).startNetup(b)
				own, ownCPU = append(own, took.Seconds()), append(ownCPU, usageOf(b, netup.Process).cpu.Seconds())
				atRest(b, netup.Process, time.Second)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(own), "s")
			b.ReportMetric(median(ownCPU), "CPU-s")
			b.ReportMetric(median(peer), "batch-s")
			b.ReportMetric(median(own)/median(peer), "ratio")
		})
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// startUnpacked installs a package that conflicts with ifupdown, without ifupdown's scripts.
func (h hypervisor) startUnpacked(name string) *lab.Process {
	h.Sh("rm -rf /etc/network/if-*.d/* /usr/sbin/ifup /usr/sbin/ifdown /usr/sbin/ifquery; mkdir -p /run/network; tar -C /opt/" + name + " -c . | tar -C / -x --keep-directory-symlink; chmod +x /usr/sbin/ifup")
	return h.Start("/usr/sbin/ifup", "-a")
}

func benchmarkPeer(b *testing.B, links int, start func(hypervisor) *lab.Process) {
	h := newHypervisor(b, links, usualPorts())
	p := start(h)
	select {
	case <-p.Done():
	case <-time.After(*limit):
	}
	took := time.Since(p.Started)
	for b.Loop() { // Only so that the above runs once.
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric(float64(2*countAddresses(h.Host)), "links")
}

// benchmarkNetup also changes one link after another on the finished machine.
func benchmarkNetup(b *testing.B, links int) {
	h := newHypervisor(b, links, usualPorts())
	netup, took := h.startNetup(b)
	up := usageOf(b, netup.Process)
	rest := atRest(b, netup.Process, time.Second)

	const events = 200
	for i := range events {
		link := h.Link(h.port(i % h.bridges))
		if err := h.Netlink.LinkSetTxQLen(link, 2000+i); err != nil {
			b.Fatal(err)
		}
		time.Sleep(2 * time.Millisecond)
	}
	after := atRest(b, netup.Process, time.Second)
	for b.Loop() { // Only so that the above runs once.
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric(up.cpu.Seconds(), "CPU-s")
	b.ReportMetric(up.user.Seconds(), "user-s")
	b.ReportMetric(float64(after.peak)/megabyte, "MB")
	b.ReportMetric(float64((after.cpu-rest.cpu).Microseconds())/events, "CPU-µs/event")
}
