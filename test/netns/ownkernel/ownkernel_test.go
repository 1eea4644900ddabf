// Package ownkernel_test holds the namespace tests that need a kernel to
// themselves: one without IPv6, whose clock they may set.
package ownkernel_test

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

func TestMain(m *testing.M) { guest.Main(m, guest.KernelArgument("ipv6.disable=1")) }

func TestKernelWithoutIPv6(t *testing.T) {
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	if m.Exists("/proc/sys/net/ipv6") {
		t.Fatal("this kernel has IPv6")
	}
	network.Dnsmasq()
	network.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	if s := m.Status(); s.Degraded || len(s.Problems)+len(s.Links["eth0"].Notes)+len(s.Links["lo"].Notes) > 0 {
		t.Errorf("status: %+v", s)
	}
}

func TestWallClockStepLeavesTheLease(t *testing.T) {
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	server := network.Dnsmasq()
	network.Plug(m, "eth0")
	netup := m.StartNetup()
	netup.WaitOnline()
	server.Stop()
	before := *m.Status().Links["eth0"].Lease

	for _, step := range []string{"10 years", "20 years ago"} {
		m.Run("date", "--set", step)
		lab.Never(t, 2*time.Second, "the loss of the address", func() bool { return len(m.Addresses("eth0")) == 0 })
		netup.Stop()
		netup = m.StartNetup()
		netup.WaitOnline()
		after := m.WaitStatus("the lease", func(s client.Status) bool { return s.Links["eth0"].Lease != nil }).Links["eth0"].Lease
		if after.Address != before.Address || after.Expires != before.Expires {
			t.Errorf("after a step of %s the lease is %+v, was %+v", step, after, before)
		}
	}
	if addresses := m.Sh("ip address show eth0"); !strings.Contains(addresses, "valid_lft 3") {
		t.Errorf("want nearly an hour left:\n%s", addresses)
	}
}
