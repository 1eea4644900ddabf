package guest_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
	"github.com/netup/netup/test/internal/sample"
)

// eachSample runs a parallel subtest for each interfaces file in a folder of testdata.
// Beside the lines of package sample, these describe the test:
//
//	#cmdline ARGS       kernel arguments
//	#= KEY = VALUE      a fact to expect
//	#problem TEXT       a part of a problem that the status must have
//	#heard TEXT         something that dnsmasq must log
//	#amends CHANGE      a fact that changes when netup takes over from ifupdown
func eachSample(t *testing.T, folder string, test func(*testing.T, sample.Sample)) {
	t.Parallel()
	for name, s := range sample.All(t, folder) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// build makes a sample's machine, on a network of its own. The process is dnsmasq, if the sample has it.
func build(t *testing.T, s sample.Sample) (*lab.Machine, *lab.Process) {
	networks, dnsmasq := s.Networks(t)
	m := newMachine(t)
	s.Plug(m, networks)
	m.Configure(string(s))
	m.SetCmdline(strings.Join(s.Says("cmdline"), " "))
	return m, dnsmasq
}
