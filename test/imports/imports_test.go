// Package imports holds the rules on which package may import which.
package imports

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/netup/netup/"

// product returns the direct imports of every package in the binary, without the module's prefix.
func product(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"cmd/netup").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "./")) {
		fields := strings.Fields(line)
		imports[fields[0]] = fields[1:]
	}
	return imports
}

func TestOnlyTheseImport(t *testing.T) {
	rules := map[string][]string{
		"github.com/vishvananda/netlink": {"./internal/linux/rtnl"},
		"github.com/coreos/go-systemd":   {"./systemd"},
		"./bond":                         {"./internal/kinds"},
		"./bridge":                       {"./internal/kinds"},
		"./vlan":                         {"./internal/kinds"},
		"./vxlan":                        {"./internal/kinds"},
		"./engine":                       {"./internal/app/daemon"},
		"./test":                         nil,
	}
	for pkg, imports := range product(t) {
		for prefix, allowed := range rules {
			uses := slices.ContainsFunc(imports, func(i string) bool { return strings.HasPrefix(i, prefix) })
			if uses && strings.HasPrefix(pkg, "./") && !slices.Contains(allowed, pkg) {
				t.Errorf("%s imports %s, which only %v may", pkg, prefix, allowed)
			}
		}
	}
}

func TestPurePackagesDoNoIO(t *testing.T) {
	imports := product(t)
	for _, pkg := range []string{"./engine", "./dhcp", "./bond", "./bridge", "./vlan", "./vxlan", "./internal/core/proto/routers", "./internal/core/observed", "./internal/core/model"} {
		if len(imports[pkg]) == 0 {
			t.Errorf("%s is not in the binary", pkg)
		}
		for _, banned := range []string{"os", "os/exec", "crypto/rand", "./internal/kinds"} {
			if slices.Contains(imports[pkg], banned) {
				t.Errorf("%s imports %s", pkg, banned)
			}
		}
	}
}

// Each of these would add most of a megabyte to every initramfs.
func TestNothingHeavy(t *testing.T) {
	imports := product(t)
	for _, heavy := range []string{"net/http", "crypto/tls", "text/template", "testing"} {
		if _, linked := imports[heavy]; linked {
			t.Errorf("%s is in the binary", heavy)
		}
	}
}
