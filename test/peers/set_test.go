//go:build long

package peers

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/test/internal/lab"
)

// A set is a file in testdata/PEER. Each line "-- PATH --" begins a file of the machine, under the
// peer's folder unless the path is absolute. The lines before the first describe the test:
//
//	#nics eth0 -eth1 eth2=B   the NICs, on network A unless "=B"; the port of one with "-" forwards nothing
//	#switch COMMAND           prepares network A, whose bridge is br0
//	#server ARGS              run dnsmasq on network A, and #serverB on B
//	#radvd OPTIONS            run radvd on network A, with these options if any
//	#sh COMMAND               prepares the machine
//	#awaits KEY = VALUE       a fact that the peer must have brought about; "*" is any value
//	#differs [ROW] ...        a deliberate difference, and its row in the peer's page
//
// The Nth NIC, counting from 0, has the address 02:00:5e:00:53:0N. Both machines have one machine id.
type set struct {
	head  string
	files map[string]string
}

func sets(t *testing.T, p peer) map[string]set {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join("testdata", p.name, "*"))
	if len(paths) == 0 {
		t.Fatalf("no sets for %s", p.name)
	}
	all := map[string]set{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		parts := strings.Split(string(text), "\n-- ")
		s := set{head: parts[0], files: map[string]string{}}
		for _, part := range parts[1:] {
			name, body, _ := strings.Cut(part, " --\n")
			if !filepath.IsAbs(name) {
				name = filepath.Join(p.folder, name)
			}
			s.files[name] = body + "\n"
		}
		all[filepath.Base(path)] = s
	}
	return all
}

// says returns the rest of each line of the head that starts with "#" and the word.
func (s set) says(word string) (all []string) {
	for line := range strings.Lines(s.head) {
		if first, rest, _ := strings.Cut(strings.TrimSpace(line), " "); first == "#"+word {
			all = append(all, rest)
		}
	}
	return all
}

func (s set) words(word string) []string { return strings.Fields(strings.Join(s.says(word), " ")) }

// site is a machine with the set's files, on networks of its own.
type site struct {
	*lab.Machine
	networks []*lab.Network
}

func (s set) build(t *testing.T, p peer) site {
	m := site{Machine: lab.NewMachine(t), networks: []*lab.Network{lab.NewNetwork(t, lab.SubnetA)}}
	if strings.Contains(s.head, "=B") {
		m.networks = append(m.networks, lab.NewNetwork(t, lab.SubnetB))
	}
	m.shareBinary(t)
	if script := s.says("switch"); script != nil {
		m.networks[0].Sh(strings.Join(script, "\n"))
	}
	for i, word := range []string{"server", "serverB"} {
		if s.says(word) != nil {
			m.networks[i].Dnsmasq(s.words(word)...)
		}
	}
	if s.says("radvd") != nil {
		m.networks[0].Radvd(s.words("radvd")...)
	}
	m.WriteFile("/etc/machine-id", "0123456789abcdef0123456789abcdef\n")
	for path, text := range s.files {
		m.WriteFile(path, text)
		must(t, m.Do(func() error { return os.Chmod(path, p.mode) }))
	}
	return m
}

// plug comes after the start of udevd, for a peer that needs one.
func (s set) plug(m site) {
	for i, nic := range s.words("nics") {
		options := []lab.PortOption{lab.WithMAC(net.HardwareAddr{2, 0, 0x5e, 0, 0x53, byte(i)})}
		name, blocked := strings.CutPrefix(nic, "-")
		if blocked {
			options = append(options, lab.Blocked)
		}
		if name, onB := strings.CutSuffix(name, "=B"); onB {
			m.networks[1].Plug(m, name, options...)
		} else {
			m.networks[0].Plug(m, name, options...)
		}
	}
	if script := s.says("sh"); script != nil {
		m.Sh(strings.Join(script, "\n"))
	}
}

// shareBinary saves time under emulation: QEMU translates a program again for each copy of it.
func (m site) shareBinary(t *testing.T) {
	binary, err := lab.Binary()
	must(t, err)
	shared, err := unix.OpenTree(unix.AT_FDCWD, binary, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	must(t, err)
	defer unix.Close(shared)
	must(t, m.Do(func() error {
		return unix.MoveMount(shared, "", unix.AT_FDCWD, "/usr/sbin/netup", unix.MOVE_MOUNT_F_EMPTY_PATH)
	}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
