//go:build long

package sim

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestBugsAreCaught builds the simulation with one bug after another laid over the product's source.
func TestBugsAreCaught(t *testing.T) {
	for _, bug := range []struct {
		name, file, right, wrong string
		breaks                   Invariant
	}{
		{"a gateway's answer outlives carrier", "engine/carry.go", "d.Losses, nil, false", "d.Losses, d.probes, false", Truthful},
		{"a bond's carrier is trusted during LACP", "engine/carry.go", "n.spec != nil && !e.kindCarries(n)", "false", Truthful},
		{"the signal comes before DNS", "engine/online.go", "len(e.holding) == 0 && e.published()", "len(e.holding) == 0", Truthful},
		{"required links are not awaited", "engine/online.go", "len(e.holding) == 0 && e.published()", "e.published()", Truthful},
		{"routes are believed to survive a link's down", "internal/core/observed/observed.go", "l.Routes, l.LostSubnets = nil, nil", "l.LostSubnets = nil", Converges},
		{"a failed change is not retried", "engine/attempt.go", "n.wakeAt(a.retryAt)", "", Converges},
		{"a metric depends on the order of arrival", "engine/metric.go", "uint32(number%1000)", "uint32(number%1000) + uint32(d.Index)", OrderFree},
		{"a restart ranks the routes afresh", "engine/metric.go", "e.now < d.trustUntil || (", "false && (", Rests},
		{"a NIC is taken before udev has finished", "engine/claim.go", "info.Ready || l.Up || l.Loopback", "true", Owns},
		{"the rate limit is gone", "engine/transmit.go", "burst = 5", "burst = 500", Polite},
	} {
		t.Run(bug.name, func(t *testing.T) {
			overlay := layOver(t, bug.file, bug.right, bug.wrong)
			out, _ := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-run", "^TestSeeds$", ".", "-failures=20").CombinedOutput()
			caught := regexp.MustCompile(`seed \d+ violated "` + string(bug.breaks) + `".*`).Find(out)
			if caught == nil {
				t.Fatalf("no seed violates %q:\n%s", bug.breaks, out[max(len(out)-4000, 0):])
			}
			t.Logf("%s", caught)
		})
	}
}

// layOver returns a file for "go build -overlay" that replaces one text in one source file.
func layOver(t *testing.T, file, right, wrong string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(path)
	if err != nil || strings.Count(string(source), right) != 1 {
		t.Fatalf("%s must have %q once (%v)", file, right, err)
	}
	dir := t.TempDir()
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {path: dir + "/bug.go"}})
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"bug.go": strings.Replace(string(source), right, wrong, 1), "overlay.json": string(overlay)} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir + "/overlay.json"
}
