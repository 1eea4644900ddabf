package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func TestWhatIsDeletedComesBack(t *testing.T) {
	t.Parallel()
	for _, damage := range []string{
		"ip address flush br0",
		"ip route del default",
		"ip link del br0",
		"ip link set eth0 nomaster",
		"ip link set eth0 down",
		"ip link set br0 down",
	} {
		for name, file := range map[string]string{"static": staticBridge, "lease": bridged} {
			t.Run(name+" "+damage, func(t *testing.T) {
				t.Parallel()
				s := online(t, file)
				state := func() string { return s.Sh("ip route; ip -4 -br address | grep -v ^lo | sort") }
				before, logged := state(), len(s.daemon.Output())
				s.Sh(damage)
				s.eventually("the repair", func() bool { return s.HasLink("br0") && state() == before && s.Connect(lab.Server4) == nil })
				s.eventually("a log line that says so", func() bool {
					return strings.Contains(s.daemon.Output()[logged:], "something else")
				})
			})
		}
	}
}

func TestTwoManagersDoNotSpin(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	rival := s.Start("sh", "-c", "while :; do ip address del 192.0.2.10/24 dev eth0 2>/dev/null && echo won; sleep 0.01; done")
	s.eventually("a reason that names the fight", func() bool { return strings.Contains(s.Netup("status").Stdout, "another") })
	lab.Never(t, 2*time.Second, "more rounds than the back-off allows", func() bool { return strings.Count(rival.Output(), "won") > 15 })
	rival.Kill()
	s.eventually("the address", func() bool { return s.HasAddress("eth0", "192.0.2.10/24") && s.Connect(lab.Server4) == nil })
}

func TestWhatOthersAddIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := online(t, bridged+spare)
	s.Sh(`ip address add 192.0.2.77/24 dev br0; ip address add 2001:db8:a::77/64 dev br0 nodad
		ip route add 10.1.0.0/16 via 192.0.2.1; ip route add default via 192.0.2.1 metric 9999
		ip route add default via 192.0.2.1 table 7
		ip link add docker0 type bridge; ip address add 10.2.0.1/16 dev docker0
		ip link add veth1 master br0 type veth peer name veth2`)
	state := func() string {
		return s.Sh(`ip -br address show scope global | grep -v '^br9' | sort; ip route | grep -v br9; ip route show table 7; ls /sys/class/net/br0/brif`)
	}
	before := state()
	s.reload(bridged)
	s.port.SetCarrier(false)
	s.port.SetCarrier(true)
	s.Run("netup", "wait")
	s.crash()
	s.eventually("the same state as before:\n"+before, func() bool { return state() == before })
}
