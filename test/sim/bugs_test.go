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
		{"a gateway's answer outlives carrier", "engine/carry.go", "d.probes.CarrierLost()", "", Truthful},
		{"a bond's carrier is trusted during LACP", "engine/internal/carrier/carrier.go", "case f.Spec != nil:", "case false:", Truthful},
		{"the signal comes before DNS", "engine/internal/online/machine.go", " || !m.Published", "", Truthful},
		{"required links are not awaited", "engine/internal/online/machine.go", "(r.any(inGrace) || ", "(", Truthful},
		{"routes are believed to survive a link's down", "internal/core/observed/observed.go", "l.routes, l.LostSubnets = nil, nil", "l.LostSubnets = nil", Converges},
		{"a failed change is not retried", "engine/apply.go", "e.wakeAt(n, outcome.RetryAt)", "", Converges},
		{"a metric depends on the order of arrival", "engine/internal/ip/rank.go", "s.metric, f.Rank.lease)", "s.metric, f.Rank.lease+uint32(f.Link.Index))", OrderFree},
		{"a restart ranks the routes afresh", "engine/internal/ip/rank.go", "if adopted && high && !hop.Dead {", "if adopted && false {", Rests},
		{"a NIC is taken before udev has finished", "engine/assign.go", "info.Ready || l.Up || l.Loopback", "true", Owns},
		{"the rate limit is gone", "engine/internal/pace/pace.go", "burst = 5", "burst = 500", Polite},
		{"a gateway is asked only once", "engine/internal/health/interval.go", "ways < 2", "ways < 200", FailsOver},
		{"a single gateway is asked for ever", "engine/internal/health/interval.go", "ways < 2", "ways < 1", Silent},
		{"one live next hop is taken for all", "engine/internal/online/paths.go", "!slices.ContainsFunc(paths.Hops, func(hop kernel.Route) bool { return !passes(hop) })", "slices.ContainsFunc(paths.Hops, passes)", Truthful},
		{"a wait trusts an old answer", "engine/await.go", "e.rule.StartWait(now)", "", Truthful},
		{"a dry run leaves out the last step", "engine/dryrun.go", "	return found\n}\n\n// twin", "	return found[:max(len(found)-1, 0)]\n}\n\n// twin", Foretold},
		{"a new MAC is not marked as an interruption", "engine/internal/mac/mac.go", "r.DoInterrupting(f.Link.Carrier,", "r.DoInterrupting(false,", Foretold},
	} {
		t.Run(bug.name, func(t *testing.T) {
			overlay := layOver(t, bug.file, bug.right, bug.wrong)
			scenarios := "^TestSeeds$"
			switch bug.file {
			case "engine/internal/health/interval.go", "engine/await.go":
				scenarios = "^TestUplinkSeeds$" // only these have gateways that die
			case "engine/internal/online/paths.go":
				scenarios = "MultipathRoute$" // no seed draws a multipath route
			}
			out, _ := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-run", scenarios, ".", "-failures=3").CombinedOutput()
			caught := regexp.MustCompile(`(seed \d+ )?violated "` + string(bug.breaks) + `".*`).Find(out)
			if caught == nil {
				t.Fatalf("no scenario violates %q:\n%s", bug.breaks, out[max(len(out)-4000, 0):])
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
