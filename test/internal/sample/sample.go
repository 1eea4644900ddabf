// Package sample reads the files under testdata that test/guest and test/peers bring up.
// Comment lines in each file describe its test. These are the ones that both packages know:
//
//	#nics eth0 -eth1 eth2=B   the NICs, on network A unless "=B"; the port of one with "-" forwards nothing
//	#switch COMMAND           prepares network A, whose bridge is br0
//	#server ARGS              runs dnsmasq on network A, and #serverB on B
//	#radvd OPTIONS            runs radvd on network A, with these options if any
//	#sh COMMAND               prepares the machine, once it has its NICs
//	#awaits KEY = VALUE       a fact that the other network manager must have brought about
//	#differs [ROW] CHANGE     a deliberate difference from that manager, and its row in a page of docs
//
// The Nth NIC, counting from 0, has the address 02:00:5e:00:53:0N.
package sample

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// A Sample is the text of one file.
type Sample string

// All returns the samples in a folder of testdata, by their names.
func All(t *testing.T, folder string) map[string]Sample {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*"))
	if len(paths) == 0 {
		t.Fatalf("no files in testdata/%s", folder)
	}
	all := map[string]Sample{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Base(path)] = Sample(text)
	}
	return all
}

// Says returns the rest of each line that starts with "#" and the word.
func (s Sample) Says(word string) (all []string) {
	for line := range strings.Lines(string(s)) {
		if first, rest, _ := strings.Cut(strings.TrimSpace(line), " "); first == "#"+word {
			all = append(all, rest)
		}
	}
	return all
}

func (s Sample) words(word string) []string { return strings.Fields(strings.Join(s.Says(word), " ")) }

func (s Sample) run(h *lab.Host, word string) {
	if script := s.Says(word); script != nil {
		h.Sh(strings.Join(script, "\n"))
	}
}

// Networks makes network A, and B if a NIC is on it, with their servers. The process is A's dnsmasq, or nil.
func (s Sample) Networks(t *testing.T) (networks []*lab.Network, dnsmasq *lab.Process) {
	t.Helper()
	a := lab.NewNetwork(t, lab.SubnetA)
	s.run(a.Host, "switch")
	if s.Says("server") != nil {
		dnsmasq = a.Dnsmasq(s.words("server")...)
	}
	if s.Says("radvd") != nil {
		a.Radvd(s.words("radvd")...)
	}
	if !slices.ContainsFunc(s.words("nics"), func(nic string) bool { return strings.HasSuffix(nic, "=B") }) {
		return []*lab.Network{a}, dnsmasq
	}
	b := lab.NewNetwork(t, lab.SubnetB)
	if s.Says("serverB") != nil {
		b.Dnsmasq(s.words("serverB")...)
	}
	return []*lab.Network{a, b}, dnsmasq
}

// Plug gives a machine the sample's NICs, and then runs the "#sh" lines on it.
func (s Sample) Plug(m *lab.Machine, networks []*lab.Network) {
	for i, nic := range s.words("nics") {
		options := []lab.PortOption{lab.WithMAC(net.HardwareAddr{2, 0, 0x5e, 0, 0x53, byte(i)})}
		name, blocked := strings.CutPrefix(nic, "-")
		if blocked {
			options = append(options, lab.Blocked)
		}
		if name, onB := strings.CutSuffix(name, "=B"); onB {
			networks[1].Plug(m, name, options...)
		} else {
			networks[0].Plug(m, name, options...)
		}
	}
	s.run(m.Host, "sh")
}

// Differences returns the changes of the "#differs" lines. The page must have a row for each.
func (s Sample) Differences(t *testing.T, page string) (changes []string) {
	t.Helper()
	text, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range s.Says("differs") {
		row, change, _ := strings.Cut(strings.TrimPrefix(line, "["), "] ")
		if changes = append(changes, change); !strings.Contains(string(text), "\n| "+row+" |") {
			t.Errorf("docs/%s has no row for %q", page, line)
		}
	}
	return changes
}
