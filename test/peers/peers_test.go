//go:build long

package peers

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/dump"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

var (
	debian     = flag.Int("debian", int(lab.Debian13), "the release to boot; the peers of the other are skipped")
	namespaces = flag.Bool("namespaces", false, "boot no guest, for sets whose kinds this machine's kernel has")
)

func TestMain(m *testing.M) {
	flag.Parse()
	lab.Use(lab.Release(*debian))
	if *namespaces {
		os.Exit(m.Run())
	}
	if lab.Debian() == lab.Debian12 {
		guest.Main(m) // ifupdown2 makes its tunnels through links such as gre0.
	}
	// A set that loads a tunnel's module would give every other set's host such a link, which a wide match takes.
	guest.Main(m, guest.KernelArgument("fb_tunnels=initns"))
}

// peer is another network manager.
type peer struct {
	// name is that of its folder in testdata, and page the one in docs that has a row for each difference.
	name, page string
	release    lab.Release
	// folder and mode are those of a set's files, and flags make netup read them.
	folder string
	mode   fs.FileMode
	flags  []string
	// switches, unless empty, is a file that makes netup read the standard folders.
	switches string
	// needsUdev starts udevd on the peer's machine, before the NICs come.
	needsUdev bool
	start     func(*lab.Machine)
	// level removes, from the facts of either machine, the differences that most sets have. The page lists them.
	level func(dump.Facts)
}

// compare runs each of the peer's sets. Only a set's "#differs" lines may tell the two machines apart.
func compare(t *testing.T, p peer) {
	if p.release != lab.Debian() {
		t.Skip("needs -debian", p.release)
	}
	for name, s := range sets(t, p) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := s.Differences(t, p.page)
			theirs, ours := s.build(t, p), s.build(t, p)
			if p.needsUdev {
				theirs.Udevd("")
			}
			s.Plug(theirs.Machine, theirs.networks)
			p.start(theirs.Machine)
			guest.Until(t, "what "+p.name+" builds", func() []string { return s.lacks(t, theirs.facts(t, p)) })
			s.Plug(ours.Machine, ours.networks)
			if p.switches != "" {
				ours.WriteFile(p.switches, "")
			}
			ours.StartNetup(p.flags...)
			compared := func() []string { return dump.Mismatch(theirs.facts(t, p).ChangesTo(ours.facts(t, p)), want) }
			guest.Until(t, "the differences from "+p.name, compared)
			// Equal states may both be on their way to others, and nothing tells when a peer has finished.
			time.Sleep(time.Second)
			guest.Until(t, "the differences from "+p.name+", a second later", compared)
		})
	}
}

// lacks keeps a set from passing because neither program has done anything.
func (s set) lacks(t *testing.T, f dump.Facts) (wrong []string) {
	if s.Says("awaits") == nil {
		t.Fatal("the set has no #awaits line")
	}
	for _, line := range s.Says("awaits") {
		key, want, _ := strings.Cut(line, " = ")
		if got := f.Get(key); got != want && (want != "*" || got == "absent") {
			wrong = append(wrong, fmt.Sprintf("%s is %q, want %q", key, got, want))
		}
	}
	return wrong
}

// facts adds to the kernel's state the name servers, and the servers' leases with the identities that got them.
// It leaves out the ports' numbers and counters, which depend on the order of their arrival.
func (m site) facts(t *testing.T, p peer) dump.Facts {
	f := dump.Read(t, m.Host).Without(" port.designated_", " port.no ", " port.id ", " port.link_failure_count ")
	maps.DeleteFunc(f, func(key, _ string) bool { return strings.HasPrefix(key, "route ") })
	maps.Copy(f, dump.Routing(t, m.Host))
	f = f.AcrossMachines()
	f["nameservers"] = dump.Words(m.Nameservers())
	for _, n := range m.networks {
		for line := range strings.Lines(n.ReadFile("/run/dnsmasq.leases")) {
			// The fields are the expiry, the MAC or IAID, the address, the host name and the client id.
			if fields := strings.Fields(line); len(fields) == 5 {
				f["lease "+fields[2]] = strings.Join([]string{fields[1], fields[3], fields[4]}, " ")
			}
		}
	}
	p.level(f)
	return f
}
