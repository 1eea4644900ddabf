// Package scale checks netup's size, its cost with many links, and that it stays right and flat
// under storms. Times are in the benchmarks; docs/performance.md has the figures.
package scale

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

const megabyte = 1e6

var useVLANs = flag.Bool("vlans", false, "run on Debian's kernel under QEMU, and put the bridges on VLANs")

func TestMain(m *testing.M) {
	if flag.Parse(); *useVLANs {
		guest.Main(m)
	}
	os.Exit(m.Run())
}

// usage is what /proc says of a process.
type usage struct {
	// resident and peak are in bytes, and include the program's own pages.
	resident, peak       int
	descriptors, wakeUps int
	// user is the part of cpu that was not spent in the kernel, to 10 ms.
	cpu, user time.Duration
}

func usageOf(t testing.TB, p *lab.Process) (u usage) {
	t.Helper()
	dir := fmt.Sprint("/proc/", p.Pid())
	number := func(file, label string) int {
		text, err := os.ReadFile(file)
		match := regexp.MustCompile(`(?m)^` + label + `\s*(\d+)`).FindSubmatch(text)
		if match == nil {
			t.Fatalf("no %q in %s: %v", label, file, err)
		}
		n, _ := strconv.Atoi(string(match[1]))
		return n
	}
	u.resident, u.peak = 1024*number(dir+"/status", "VmRSS:"), 1024*number(dir+"/status", "VmHWM:")
	u.user = 10 * time.Millisecond * time.Duration(number(dir+"/stat", `(?:\S+ ){13}`))
	descriptors, _ := filepath.Glob(dir + "/fd/*")
	threads, _ := filepath.Glob(dir + "/task/*")
	u.descriptors = len(descriptors)
	for _, thread := range threads {
		u.wakeUps += number(thread+"/status", "voluntary_ctxt_switches:")
		u.cpu += time.Duration(number(thread+"/schedstat", ""))
	}
	return u
}

// atRest waits until a process has not woken for a while.
func atRest(t testing.TB, p *lab.Process, while time.Duration) (u usage) {
	t.Helper()
	since := time.Now()
	lab.Within(t, lab.Patience+while, fmt.Sprint(while, " without a wake-up"), func() bool {
		if now := usageOf(t, p); now.wakeUps != u.wakeUps || now.cpu != u.cpu {
			u, since = now, time.Now()
		}
		return time.Since(since) >= while
	})
	return u
}

// batch writes a file for ip -batch, with count runs of lines.
func batch(h *lab.Host, count int, lines func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(lines(i) + "\n")
	}
	h.WriteFile("/run/batch", text.String())
	return "/run/batch"
}

func checkMemory(t testing.TB, bytes int, limit float64) {
	t.Helper()
	if t.Logf("%.1f MB", float64(bytes)/megabyte); float64(bytes) > limit*megabyte && !lab.Race() {
		t.Errorf("the limit is %v MB", limit)
	}
}
