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

// A bug replaces one text in one file of the product. The tests that match the pattern must then see an invariant broken.
type bug struct {
	name, file, right, wrong string
	breaks                   Invariant
	tests                    string
}

// Only uplinkSeeds have gateways that die, and only softwareSeeds have VRFs and macvlans. No seed draws a multipath route.
const plainSeeds, uplinkSeeds, softwareSeeds, multipathTrial = "^TestSeeds$", "^TestUplinkSeeds$", "^TestSoftwareSeeds$", "MultipathRoute$"

var bugs = []bug{
	{"a gateway's answer outlives carrier", "engine/carry.go", "d.probes.CarrierLost()", "", Truthful, plainSeeds},
	{"a bond's carrier is trusted during LACP", "engine/internal/carrier/carrier.go", "case f.Spec != nil:", "case false:", Truthful, plainSeeds},
	{"the signal comes before DNS", "engine/internal/online/machine.go", " || !m.Published", "", Truthful, plainSeeds},
	{"required links are not awaited", "engine/internal/online/machine.go", "(r.any(inGrace) || ", "(", Truthful, plainSeeds},
	{"routes are believed to survive a link's down", "internal/core/observed/observed.go", "l.routes, l.LostSubnets = nil, nil", "l.LostSubnets = nil", Converges, plainSeeds},
	{"a failed change is not retried", "engine/apply.go", "e.wakeAt(n, outcome.RetryAt)", "", Converges, plainSeeds},
	{"a metric depends on the order of arrival", "engine/internal/ip/rank.go", "s.metric, f.Rank.lease)", "s.metric, f.Rank.lease+uint32(f.Link.Index))", OrderFree, plainSeeds},
	{"a restart ranks the routes afresh", "engine/internal/ip/rank.go", "if adopted && high && !hop.Dead {", "if adopted && false {", Rests, plainSeeds},
	{"a NIC is taken before udev has finished", "engine/assign.go", "info.Ready || l.Up || l.Loopback", "true", Owns, plainSeeds},
	{"the rate limit is gone", "engine/internal/pace/pace.go", "burst = 5", "burst = 500", Polite, plainSeeds},
	{"a gateway is asked only once", "engine/internal/health/interval.go", "ways < 2", "ways < 200", FailsOver, uplinkSeeds},
	{"a single gateway is asked for ever", "engine/internal/health/interval.go", "ways < 2", "ways < 1", Silent, uplinkSeeds},
	{"one live next hop is taken for all", "engine/internal/online/paths.go", "!slices.ContainsFunc(paths.Hops, func(hop kernel.Route) bool { return !passes(hop) })", "slices.ContainsFunc(paths.Hops, passes)", Truthful, multipathTrial},
	{"a wait trusts an old answer", "engine/await.go", "e.rule.StartWait(now)", "", Truthful, uplinkSeeds},
	{"a dry run leaves out the last step", "engine/dryrun.go", "	return found\n}\n\n// copyOn", "	return found[:max(len(found)-1, 0)]\n}\n\n// copyOn", Foretold, plainSeeds},
	{"a new MAC is not marked as an interruption", "engine/internal/mac/mac.go", "r.DoInterrupting(f.Link.Carrier,", "r.DoInterrupting(false,", Foretold, plainSeeds},
	{"a dry run lists a rule under another link", "engine/dryrun.go", "c, ok := change.(kernel.SetMaster)", "if _, rule := change.(kernel.AddRule); rule { link = `lo` }; c, ok := change.(kernel.SetMaster)", Foretold, softwareSeeds},
	{"a dry run lists a bridge's own MAC under another link", "engine/dryrun.go", "c, ok := change.(kernel.SetMaster)", "if _, mac := change.(kernel.SetLocalMAC); mac { link = `lo` }; c, ok := change.(kernel.SetMaster)", Foretold, softwareSeeds},
	{"a bridge is given a MAC that is no macvlan's", "engine/macfacts.go", "MAC: n.dev.MAC}", "MAC: lower.dev.MAC}", Owns, softwareSeeds},
}

// TestBugsApply finds, without a build, the bugs that an edit of the product has left behind.
func TestBugsApply(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) { layOver(t, b.file, b.right, b.wrong) })
	}
}

// TestBugsAreCaught builds the simulation with one bug after another laid over the product's source.
func TestBugsAreCaught(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			overlay := layOver(t, b.file, b.right, b.wrong)
			out, _ := exec.Command("go", "test", "-vet=off", "-overlay", overlay, "-run", b.tests, ".", "-failures=3").CombinedOutput()
			caught := regexp.MustCompile(`(seed \d+ )?violated "` + string(b.breaks) + `".*`).Find(out)
			if caught == nil {
				t.Fatalf("no scenario violates %q:\n%s", b.breaks, out[max(len(out)-4000, 0):])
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
