//go:build long

package peers

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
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
	patience   = flag.Duration("patience", 3*lab.Patience, "how long a set may take to settle")
)

func TestMain(m *testing.M) {
	flag.Parse()
	lab.Use(lab.Release(*debian))
	if *namespaces {
		os.Exit(m.Run())
	}
	guest.Main(m)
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
			want := s.differences(t, p)
			theirs, ours := s.build(t, p), s.build(t, p)
			if p.needsUdev {
				theirs.Udevd("")
			}
			s.plug(theirs)
			p.start(theirs.Machine)
			until(t, "what "+p.name+" builds", func() []string { return s.lacks(t, theirs.facts(t, p)) })
			s.plug(ours)
			if p.switches != "" {
				ours.WriteFile(p.switches, "")
			}
			ours.StartNetup(p.flags...)
			// Twice, since equal states may both be on their way to others.
			for range 2 {
				until(t, "the differences from "+p.name, func() []string {
					return mismatch(theirs.facts(t, p).ChangesTo(ours.facts(t, p)), want)
				})
			}
		})
	}
}

func (s set) differences(t *testing.T, p peer) (changes []string) {
	page, err := os.ReadFile("../../docs/" + p.page)
	must(t, err)
	for _, line := range s.says("differs") {
		row, change, _ := strings.Cut(strings.TrimPrefix(line, "["), "] ")
		if changes = append(changes, change); !strings.Contains(string(page), "\n| "+row+" |") {
			t.Errorf("docs/%s has no row for %q", p.page, line)
		}
	}
	return changes
}

// lacks keeps a set from passing because neither program has done anything.
func (s set) lacks(t *testing.T, f dump.Facts) (wrong []string) {
	if s.says("awaits") == nil {
		t.Fatal("the set has no #awaits line")
	}
	for _, line := range s.says("awaits") {
		key, want, _ := strings.Cut(line, " = ")
		if got := f.Get(key); got != want && (want != "*" || got == "absent") {
			wrong = append(wrong, fmt.Sprintf("%s is %q, want %q", key, got, want))
		}
	}
	return wrong
}

var labRouter = regexp.MustCompile(`via fe80::ff:fe00:\w+`)

// facts adds to the kernel's state the name servers, and the servers' leases with the identities that got them.
// It leaves out what depends on timing or on the lab's MACs.
func (m site) facts(t *testing.T, p peer) dump.Facts {
	all := dump.Read(t, m.Host).Without(" port.state ", " port.ad_", " ad_info ", " port.designated_", " port.no ", " port.id ", " port.link_failure_count ")
	maps.DeleteFunc(all, func(key, _ string) bool { return strings.HasPrefix(key, "route ") })
	maps.Copy(all, dump.Routing(t, m.Host))
	f := dump.Facts{"nameservers": dump.Words(m.Nameservers())}
	for key, value := range all {
		f[labRouter.ReplaceAllString(key, "via ROUTER")] = value
		// Spanning tree shortens the ageing time for a while after each change of topology.
		if bridge, ok := strings.CutSuffix(key, " ageing_time"); ok && all[bridge+" stp_state"] != "0" {
			delete(f, key)
		}
	}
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

func mismatch(got, want []string) (wrong []string) {
	for _, line := range got {
		if !slices.Contains(want, line) {
			wrong = append(wrong, "unexpected: "+line)
		}
	}
	for _, line := range want {
		if !slices.Contains(got, line) {
			wrong = append(wrong, "missing: "+line)
		}
	}
	return wrong
}

// until waits for a check to have no complaint. It paces itself, since a look costs several programs under emulation.
func until(t *testing.T, what string, complaints func() []string) {
	t.Helper()
	deadline := time.Now().Add(*patience)
	for pause := time.Second; ; pause = min(2*pause, 5*time.Second) {
		time.Sleep(pause)
		late, list := time.Now().After(deadline), complaints()
		if len(list) == 0 {
			return
		}
		if late {
			t.Fatalf("%s:\n%s", what, strings.Join(list, "\n"))
		}
	}
}
