package guest_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/kinds"
	"github.com/netup/netup/internal/kinds/tunnel"
	"github.com/netup/netup/internal/kinds/wireguard"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/sample"
)

// Each option's effect is read back from the kernel. Then netup must find nothing more to do, and nor must a new daemon.
func TestOptions(t *testing.T) {
	eachSample(t, "options", func(t *testing.T, s sample.Sample) {
		m, server := build(t, s)
		d := m.StartNetup()
		expect(t, m, s.Says("=")...)
		for _, text := range s.Says("heard") {
			server.WaitOutput(text)
		}
		problems := status(t, m).Problems
		if !slices.EqualFunc(problems, s.Says("problem"), strings.Contains) {
			t.Errorf("got the problems %q, want %q", problems, s.Says("problem"))
		}
		tap := startTap(t, m.Host)
		guest.Until(t, "an end of netup's changes", func() []string { return tap.changesDuring(quietPeriod) })
		d.Kill()
		m.StartNetup()
		status(t, m)
		tap.wantNoChange("after a restart")
		expect(t, m, s.Says("=")...)
	})
}

var (
	tuning = regexp.MustCompile(`^\s+(bond|bridge|vlan)[-_]`)
	// A path cost has no default to go back to.
	structure = regexp.MustCompile(`^\s+(bond.(slaves|ports|members|master|mode)|bridge.(ports|hw|pathcosts?)|vlan.(id|raw.device)) `)
)

// A reload sets each option on a running link, and one that removes it brings back what the kernel began with.
func TestOptionsComeAndGo(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"bonds", "bridges", "vlans"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sample.All(t, "options")[name]
			bare := strings.Join(slices.DeleteFunc(strings.Split(string(s), "\n"), func(line string) bool {
				return tuning.MatchString(line) && !structure.MatchString(line)
			}), "\n")
			m, _ := build(t, s)
			m.Configure(bare)
			tap := startTap(t, m.Host)
			m.StartNetup()
			status(t, m)
			guest.Until(t, "an end of netup's changes", func() []string { return tap.changesDuring(quietPeriod) })
			// In balance-tlb, the members swap addresses when another becomes active.
			steady := func() facts { return readFacts(t, m.Host).Without(history...).Without("e0 mac ", "e1 mac ") }
			before := steady()

			reload(t, m, string(s))
			expect(t, m, s.Says("=")...)
			reload(t, m, bare)
			guest.Until(t, "the defaults", func() []string { return before.ChangesTo(steady()) })
		})
	}
}

// history are the facts that depend on what has happened, not on the configuration.
var history = []string{
	" port.state ", " port.link_failure_count ", " port.ad_", " ad_info ", " active_slave ", " port.no ", " port.id ",
	" port.designated_port ", " link-local ", "route fe80::/64",
}

func TestEveryOptionHasASample(t *testing.T) {
	t.Parallel()
	used := map[string]bool{}
	for _, s := range sample.All(t, "options") {
		for line := range strings.Lines(string(s)) {
			name, _, _ := strings.Cut(strings.TrimSpace(line), " ")
			used[strings.ReplaceAll(name, "_", "-")] = true
		}
	}
	names := generalOptions(t)
	for _, k := range kinds.All() {
		// test/tunnels holds these to the same. Their drivers would add links to every host of this guest.
		elsewhere := k == wireguard.Kind || slices.Contains(tunnel.Kinds(), k)
		if spelled, ok := k.(kind.Ifupdown); ok && !elsewhere {
			names = append(names, spelled.Dialect().Options()...)
		}
	}
	for _, name := range names {
		if !used[name] {
			t.Errorf("no file in testdata/options has %s", name)
		}
	}
}

// generalOptions reads the names from the reader's table, which it does not export.
func generalOptions(t *testing.T) (names []string) {
	source, err := os.ReadFile("../../config/interfaces/options.go")
	must(t, err)
	for _, row := range regexp.MustCompile(`(?m)^\tadd\(.*?((, "[a-z0-9-]+")+)\)$`).FindAllStringSubmatch(string(source), -1) {
		names = append(names, strings.Fields(strings.NewReplacer(",", "", `"`, "").Replace(row[1]))...)
	}
	if !slices.Contains(names, "address") || !slices.Contains(names, "dns-domain") {
		t.Fatalf("the table has changed its form; found only %q", names)
	}
	return names
}
