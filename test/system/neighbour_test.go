package system

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/test/internal/lab"
)

func TestNeighbours(t *testing.T) {
	m, index := cabled(t)
	m.sh("ip neighbour add 192.0.2.2 lladdr 02:00:00:00:00:02 dev eth0; ip neighbour add fe80::1 lladdr 02:00:00:00:00:02 dev eth0 router nud stale")
	for addr, want := range map[string]string{
		"192.0.2.1": "02:00:5e:00:53:01 REACHABLE", "192.0.2.2": "02:00:00:00:00:02 PERMANENT", "fe80::1": "02:00:5e:00:53:01 router REACHABLE",
	} {
		m.apply(kernel.AddNeighbour{Index: index, Addr: ip(addr), MAC: someMAC})
		if got := m.Run("ip", "neighbour", "show", addr); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func (m *mirror) neighbour(index int, addr string) kernel.Neighbour {
	m.t.Helper()
	n, err := m.conn.Neighbour(index, ip(addr))
	must(m.t, err)
	return n
}

func TestOnlyAnAnswerConfirmsANeighbour(t *testing.T) {
	t.Parallel()
	network, h := lab.NewNetwork(t, lab.SubnetA), lab.NewHost(t, "host")
	network.Plug(h, "eth0")
	h.Sh("ip link set eth0 up; ip address add 192.0.2.10/24 dev eth0; ip route add default via 192.0.2.1")
	m := newMirror(t, h)
	index := m.link("eth0").Index
	if got := m.neighbour(index, "192.0.2.1"); got != (kernel.Neighbour{}) {
		t.Errorf("with no entry: %+v", got)
	}
	// The gateway asks for this host, which does not answer the datagram that follows.
	must(t, h.Do(func() error {
		listener, err := net.ListenPacket("udp4", ":9")
		if err == nil {
			t.Cleanup(func() { listener.Close() })
		}
		return err
	}))
	network.Run("bash", "-c", "echo >/dev/udp/192.0.2.10/9")
	m.await("the entry", func() bool { return len(m.neighbours) > 0 })
	if got := m.neighbour(index, "192.0.2.1"); got.MAC.IsZero() || got.Confirmed || got.Permanent || got.Failed {
		t.Errorf("overheard: %+v", got)
	}
	m.sh("ip neighbour flush dev eth0")
	must(t, h.Connect(lab.Server4))
	if got := m.neighbour(index, "192.0.2.1"); !got.Confirmed || got.Age > lab.Patience/2 {
		t.Errorf("after a connection: %+v", got)
	}
	lab.Eventually(t, "the answer to age", func() bool { return m.neighbour(index, "192.0.2.1").Age > 100*time.Millisecond })

	m.sh("ip ntable change name arp_cache dev eth0 delay_probe 600000; ip neighbour change 192.0.2.1 dev eth0 nud stale")
	if got := m.neighbour(index, "192.0.2.1"); got.Confirmed {
		t.Errorf("stale: %+v", got)
	}
	lab.Eventually(t, "traffic to confirm it", func() bool {
		conn, err := h.Dial(lab.Server4)
		must(t, err)
		defer conn.Close()
		return lab.Echo(conn) == nil && m.neighbour(index, "192.0.2.1").Confirmed
	})
}

func TestOnlyWatchedNeighboursHaveEvents(t *testing.T) {
	m, index := cabled(t)
	m.sh("ip address add 192.0.2.10/24 dev eth0")
	m.neighbour(index, "192.0.2.1")
	m.neighbour(index, "fe80::1")
	m.neighbour(index, "fe80::2")
	m.conn.ForgetNeighbour(index, ip("fe80::2"))
	// So many would overflow the socket, if the kernel did not drop them.
	m.sh(stormCommands("neighbour add 10.0.$a.%g lladdr 02:00:00:00:00:02 dev eth0"))
	m.sh(`for a in fe80::1 fe80::2 2001:db8::1; do ip neighbour add $a lladdr 02:00:00:00:00:02 dev eth0; done
		ip neighbour add 192.0.2.1 lladdr 02:00:00:00:00:02 dev peer`)
	if !slices.Equal(m.neighbours, []netip.Addr{ip("fe80::1")}) || m.dumps != 1 || !m.neighbour(index, "fe80::1").Permanent {
		t.Errorf("events for %v, and %d dumps", m.neighbours, m.dumps)
	}

	// Too many for the filter must work as well.
	for addr := ip("198.51.100.1"); addr != ip("198.51.100.200"); addr = addr.Next() {
		m.neighbour(index, addr.String())
	}
	m.sh("ip ntable change name arp_cache dev eth0 retrans 20; bash -c 'echo >/dev/udp/192.0.2.1/9'")
	m.await("the failure", func() bool { return slices.Contains(m.neighbours, ip("192.0.2.1")) })
	if got := m.neighbour(index, "192.0.2.1"); !got.Failed || got.Confirmed {
		t.Errorf("unanswered: %+v", got)
	}
}
