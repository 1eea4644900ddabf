package netns_test

import (
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func TestEveryStartSurvivesPacketLoss(t *testing.T) {
	t.Parallel()
	network := lab.NewNetwork(t, lab.SubnetA)
	network.Dnsmasq()
	network.Run("nft", `table bridge lossy {
		chain in { type filter hook prerouting priority 0; numgen random mod 100 < 30 counter drop; }
		chain out { type filter hook postrouting priority 0; numgen random mod 100 < 30 counter drop; }
	}`)
	var daemons []*lab.Daemon
	for range 50 {
		m := lab.NewMachine(t)
		// The first SYN may be lost like any other packet, so a route must do.
		m.Probe = func() error {
			_, err := m.Netlink.RouteGet(lab.Server4.Addr().AsSlice())
			return err
		}
		network.Plug(m, "eth0")
		daemons = append(daemons, m.StartNetup())
	}
	var took []time.Duration
	for _, netup := range daemons {
		took = append(took, netup.WaitOnline().Sub(netup.Started))
	}
	slices.Sort(took)
	t.Logf("median %v, slowest %v", took[len(took)/2], took[len(took)-1])
	wantNoText(t, "the counters", network.Run("nft", "list", "ruleset"), "packets 0 ")
}
