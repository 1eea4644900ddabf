package server_test

import "testing"

func TestRevertKeepsTheOrderOfRules(t *testing.T) {
	eachDaemon(t, func(t *testing.T, meanwhile func(*server)) {
		s := online(t, static)
		s.Sh("for n in 1 2 3 4; do ip rule add priority 70 to 10.$n.0.0/16 lookup $n; done; ip rule add priority 80 lookup 8")
		before := s.Sh("ip rule")
		s.try(static + " up ip rule del priority 70 lookup 2\n")
		meanwhile(s)
		s.expire()
		s.wantOutput("ip rule", before)
	})
}

func TestDryRunNamesNextHopObjects(t *testing.T) {
	t.Parallel()
	s := online(t, staticBridge)
	s.Sh("ip nexthop add id 17 via 192.0.2.7 dev br0; ip route add 10.1.0.0/16 nhid 17")
	wantText(t, s.reload(static, "--dry-run"), "br0: if the link goes down", "[17]")
}
