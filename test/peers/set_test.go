//go:build long

package peers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
	"github.com/netup/netup/test/internal/sample"
)

// A set is a file in testdata/PEER. Each line "-- PATH --" begins a file of the machine, under the
// peer's folder unless the path is absolute. The lines before the first describe the test, as
// package sample explains. In an "#awaits" line, "*" is any value.
type set struct {
	sample.Sample
	files map[string]string
}

func sets(t *testing.T, p peer) map[string]set {
	t.Helper()
	all := map[string]set{}
	for name, text := range sample.All(t, p.name) {
		parts := strings.Split(string(text), "\n-- ")
		s := set{sample.Sample(parts[0]), map[string]string{}}
		for _, part := range parts[1:] {
			path, body, _ := strings.Cut(part, " --\n")
			if !filepath.IsAbs(path) {
				path = filepath.Join(p.folder, path)
			}
			s.files[path] = body + "\n"
		}
		all[name] = s
	}
	return all
}

// site is a machine with the set's files, on networks of its own.
type site struct {
	*lab.Machine
	networks []*lab.Network
}

// build leaves out the NICs, which must come after the start of udevd for a peer that needs one.
// All machines have one machine id, from which DHCP identities and MACs are derived.
func (s set) build(t *testing.T, p peer) site {
	networks, _ := s.Networks(t)
	m := site{guest.NewMachine(t), networks}
	m.WriteFile("/etc/machine-id", "0123456789abcdef0123456789abcdef\n")
	for path, text := range s.files {
		m.WriteFile(path, text)
		if err := m.Do(func() error { return os.Chmod(path, p.mode) }); err != nil {
			t.Fatal(err)
		}
	}
	return m
}
