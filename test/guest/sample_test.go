package guest_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// A sample is an interfaces file in testdata, whose comments describe the test:
//
//	#nics eth0 -eth1    the NICs; the switch port of one with "-" forwards nothing
//	#cmdline ARGS       kernel arguments
//	#server ARGS        run dnsmasq, with these arguments
//	#radvd OPTIONS      run radvd, with these options if any
//	#sh COMMAND         prepares the machine
//	#problem TEXT       a part of a problem that the status must have
//	#= KEY = VALUE      a fact to expect
//	#heard TEXT         something that dnsmasq must log
//	#differs [ROW] ...  a deliberate difference from ifupdown, and its row in docs/differences.md
//	#amends ...         a fact that changes when netup takes over from ifupdown
//
// The Nth NIC, counting from 0, has the address 02:00:5e:00:53:0N.
type sample string

// eachSample runs a parallel subtest for each file in a folder of testdata.
func eachSample(t *testing.T, folder string, test func(*testing.T, sample)) {
	t.Parallel()
	for name, s := range samples(t, folder) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

func samples(t *testing.T, folder string) map[string]sample {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*"))
	if len(paths) == 0 {
		t.Fatalf("no files in %s", folder)
	}
	all := map[string]sample{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		all[filepath.Base(path)] = sample(text)
	}
	return all
}

// says returns the rest of each line that starts with "#" and the word.
func (s sample) says(word string) (all []string) {
	for line := range strings.Lines(string(s)) {
		if first, rest, _ := strings.Cut(strings.TrimSpace(line), " "); first == "#"+word {
			all = append(all, rest)
		}
	}
	return all
}

func (s sample) words(word string) []string { return strings.Fields(strings.Join(s.says(word), " ")) }

// build makes the sample's machine, on a network of its own. The process is dnsmasq, if the sample has it.
func (s sample) build(t *testing.T) (m *lab.Machine, server *lab.Process) {
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	if s.says("server") != nil {
		server = n.Dnsmasq(s.words("server")...)
	}
	if s.says("radvd") != nil {
		n.Radvd(s.words("radvd")...)
	}
	for i, nic := range s.words("nics") {
		options := []lab.PortOption{lab.WithMAC(net.HardwareAddr{2, 0, 0x5e, 0, 0x53, byte(i)})}
		name, blocked := strings.CutPrefix(nic, "-")
		if blocked {
			options = append(options, lab.Blocked)
		}
		n.Plug(m, name, options...)
	}
	if script := s.says("sh"); script != nil {
		m.Sh(strings.Join(script, "\n"))
	}
	m.Configure(string(s))
	m.SetCmdline(strings.Join(s.says("cmdline"), " "))
	return m, server
}

// reload gives the daemon another file.
func reload(t *testing.T, m *lab.Machine, file string, flags ...string) string {
	t.Helper()
	m.Configure(file)
	return m.Run("netup", append([]string{"reload"}, flags...)...)
}
