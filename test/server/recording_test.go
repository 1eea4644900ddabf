package server_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// A recording is a folder of testdata: a release's files under their own paths,
// and machine.json with the fields below, taken when its daemon stopped.
type recording struct {
	BootClock time.Duration
	// Kernel holds the ip commands that make the links, addresses and routes again.
	Kernel []string
	Links  map[string]recordedLink
	// Granted are the leases as the DHCP server saw them.
	Granted []string
	Status  client.Status

	dir string
	// shift is how much later than in the recording each moment lies.
	shift time.Duration
}

type recordedLink struct {
	CarrierChanges int64
	Addresses      []netip.Prefix
}

func eachRecording(t *testing.T, test func(*testing.T, *recording)) {
	dirs, err := filepath.Glob("testdata/version*")
	if err != nil || len(dirs) == 0 {
		t.Fatal("no recording in testdata:", err)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			data, err := os.ReadFile(dir + "/machine.json")
			must(t, err)
			r := &recording{dir: dir}
			must(t, json.Unmarshal(data, r))
			test(t, r)
		})
	}
}

func nicMAC(n int) net.HardwareAddr { return net.HardwareAddr{2, 0, 0x5e, 0, 0x53, byte(n)} }

// newServerWithNICs has eth0 to eth4, with the same MACs in every run. Only eth0's port forwards.
func newServerWithNICs(t *testing.T) *server {
	t.Helper()
	s := &server{Machine: lab.NewMachine(t), t: t, network: lab.NewNetwork(t, lab.SubnetA)}
	s.network.Plug(s, "eth0", lab.WithMAC(nicMAC(0)))
	for n := 1; n <= 4; n++ {
		s.network.Plug(s, fmt.Sprint("eth", n), lab.WithMAC(nicMAC(n)), lab.Blocked)
	}
	return s
}

// nextBoot returns a machine that has only the files on disk, byte for byte.
func (r *recording) nextBoot(t *testing.T) *server {
	t.Helper()
	s := newServerWithNICs(t)
	for _, dir := range []string{"etc", "var"} {
		r.layOut(s, dir, func(text string) string { return text })
	}
	return s
}

// sameBoot returns a machine on which the recorded daemon has just stopped.
func (r *recording) sameBoot(t *testing.T) *server {
	t.Helper()
	s := r.nextBoot(t)
	s.Sh(strings.Join(r.Kernel, "\n"))
	s.eventually("the bridge to forward", func() bool { return s.Connect(lab.Server4) == nil })
	r.shift = bootClock(t) - r.BootClock
	for _, dir := range []string{"run", "var"} {
		r.layOut(s, dir, func(text string) string { return r.rebind(s, text) })
	}
	return s
}

func (r *recording) layOut(s *server, dir string, edit func(string) string) {
	s.t.Helper()
	files := os.DirFS(r.dir)
	must(s.t, fs.WalkDir(files, dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, path)
		// A Go module may hold no file with a colon in its name.
		s.WriteFile("/"+strings.ReplaceAll(path, "%3A", ":"), edit(string(data)))
		return err
	}))
}

// rebind changes what only the running kernel can decide: its clock, and a link's index and count of carrier changes.
// It edits the text, so that no field passes through today's types.
func (r *recording) rebind(s *server, text string) string {
	text = editNumbers(text, `\w+_ns`, func(moment int64) int64 {
		if moment == math.MaxInt64 {
			return moment
		}
		return moment + int64(r.shift)
	})
	if record := regexp.MustCompile(`"data":\{"name":"(\w+)`).FindStringSubmatch(text); record != nil {
		link := record[1]
		text = editNumbers(text, "index", func(int64) int64 { return int64(s.Link(link).Attrs().Index) })
		text = editNumbers(text, "confirmed", func(n int64) int64 { return n - r.Links[link].CarrierChanges + s.carrierChanges(link) })
	}
	return text
}

// editNumbers changes each JSON integer whose key matches the pattern.
func editNumbers(text, key string, edit func(int64) int64) string {
	return regexp.MustCompile(`"`+key+`":\d+`).ReplaceAllStringFunc(text, func(member string) string {
		name, digits, _ := strings.Cut(member, ":")
		n, _ := strconv.ParseInt(digits, 10, 64) // netup wrote it from an int64
		return fmt.Sprintf("%s:%d", name, edit(n))
	})
}

func bootClock(t *testing.T) time.Duration {
	t.Helper()
	var now unix.Timespec
	must(t, unix.ClockGettime(unix.CLOCK_BOOTTIME, &now))
	return time.Duration(now.Nano())
}

func (s *server) carrierChanges(link string) int64 {
	s.t.Helper()
	n, err := strconv.ParseInt(strings.TrimSpace(s.ReadFile("/sys/class/net/"+link+"/carrier_changes")), 10, 64)
	must(s.t, err)
	return n
}

// grantedLeases returns each of dnsmasq's leases as its MAC or IAID, its address, and its client id or DUID.
func (s *server) grantedLeases() (leases []string) {
	for line := range strings.Lines(s.network.ReadFile("/run/dnsmasq.leases")) {
		if f := strings.Fields(line); len(f) == 5 {
			leases = append(leases, strings.Join([]string{f[1], f[2], f[4]}, " "))
		}
	}
	return leases
}
