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
		"./bond":                         {"./internal/kinds"},
		"./bridge":                       {"./internal/kinds"},
		"./vlan":                         {"./internal/kinds"},
		"./engine":                       {"./internal/app/daemon"},
		"github.com/insomniacslk/dhcp":   nil,
		"./test":                         nil,
	}
	for pkg, imports := range product(t) {
		for prefix, allowed := range rules {
			uses := slices.ContainsFunc(imports, func(i string) bool { return strings.HasPrefix(i, prefix) && !strings.HasPrefix(pkg, prefix) })
			if uses && strings.HasPrefix(pkg, "./") && !slices.Contains(allowed, pkg) {
				t.Errorf("%s imports %s, which only %v may", pkg, prefix, allowed)
			}
		}
	}
}

// floor says how far up a package lies. None may import one that lies above it.
func floor(pkg string) int {
	for i, prefixes := range [][]string{
		{"./cmd/"},
		{"./internal/app/"},
		{"./engine", "./internal/linux/", "./systemd", "./client", "./config"},
		{"./internal/kinds"},
		{"./"},
	} {
		if slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(pkg, p) }) && !strings.HasPrefix(pkg, "./internal/core/") {
			return 5 - i
		}
	}
	return 0
}

func TestNoPackageImportsUpward(t *testing.T) {
	for pkg, imports := range product(t) {
		for _, imported := range imports {
			if floor(imported) > floor(pkg) {
				t.Errorf("%s imports %s, which lies above it", pkg, imported)
			}
		}
	}
}

const parts = "./engine/internal/"

// A part can reach another's state only through its types, so the imports are enough to hold that none does.
func TestPartsKnowOnlyTheVocabulary(t *testing.T) {
	found := 0
	for pkg, imports := range product(t) {
		if pkg != "./engine" && !strings.HasPrefix(pkg, parts) {
			continue
		}
		found++
		for _, imported := range imports {
			shared := !strings.HasPrefix(imported, "./") || strings.HasPrefix(imported, "./internal/core/") || imported == parts+"part"
			own := (pkg == "./engine" && strings.HasPrefix(imported, parts)) || (pkg == parts+"acquire" && imported == "./dhcp")
			if !shared && !own {
				t.Errorf("%s imports %s", pkg, imported)
			}
		}
	}
	if found < 2 {
		t.Errorf("found no part under %s", parts)
	}
}

func TestPurePackagesDoNoIO(t *testing.T) {
	imports := product(t)
	pure := []string{"./engine", "./dhcp", "./bond", "./bridge", "./vlan", "./internal/core/proto/routers", "./internal/core/observed", "./internal/core/model"}
	for pkg := range imports {
		if strings.HasPrefix(pkg, parts) || strings.HasPrefix(pkg, "./internal/kinds/") {
			pure = append(pure, pkg)
		}
	}
	for _, pkg := range pure {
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

// Each of these would add from 200 kB to a megabyte to every initramfs.
func TestNothingHeavy(t *testing.T) {
	imports := product(t)
	for _, heavy := range []string{"net/http", "crypto/tls", "text/template", "testing", "regexp"} {
		if _, linked := imports[heavy]; linked {
			t.Errorf("%s is in the binary", heavy)
		}
	}
}
