package rehearse

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// need is a driver, with the first link that needs it.
type need struct {
	kind.Driver
	link *model.Link
}

// needsOf lists each feature of the kernel that the started links need, once.
func needsOf(plan *kind.Plan) (needs []need) {
	listed := map[string]bool{}
	for _, l := range startedLinks(plan) {
		driver := kind.Driver{Feature: "a " + l.Kind, Module: l.Kind}
		if spec, ok := plan.Specs[l.Name].(kind.Rehearsed); ok {
			driver = spec.Driver()
		}
		if l.Kind != "" && !listed[driver.Feature] {
			needs, listed[driver.Feature] = append(needs, need{driver, l}), true
		}
	}
	return needs
}

// checkKernel tries each feature that the plan needs, since the daemon would wait for a missing one for ever.
func (n *network) checkKernel() {
	base := n.probe(kernel.Create{Kind: "veth"}, kind.Driver{Feature: "veth pairs", Module: "veth"})
	for _, need := range needsOf(n.plan) {
		parent := 0
		if need.link.Parent != "" {
			parent = base
		}
		link := n.plan.Specs[need.link.Name].Create(parent)
		link.Data += need.Probe
		// A link that stayed could hold an id that the far end needs.
		n.apply(kernel.Delete{Index: n.probe(link, need.Driver)})
	}
}

func (n *network) probe(link kernel.Create, d kind.Driver) int {
	index := n.create(link)
	if errors.Is(n.err, unix.EOPNOTSUPP) {
		n.err = fmt.Errorf("this kernel cannot make %s, which the rehearsal needs.\n"+
			"Try 'sudo modprobe %s'.\nIf that fails, rehearse on the server itself, or use 'netup check'", d.Feature, strings.TrimSpace(d.Module+" "+d.Quiet))
	}
	return index
}

// checkStrays refuses to make the kernel load a driver that would create a link on the real machine.
func checkStrays(plan *kind.Plan) error {
	for _, need := range needsOf(plan) {
		if need.Stray != "" && !isLoaded(need.Module) && !loadsQuietly(need.Driver) {
			return fmt.Errorf(`the configuration has %s, and the kernel's %s driver is not loaded.
Loading it as it is would leave a stray %s on this machine, so that is left to you. First run:
  sudo modprobe %[4]s
If this kernel has no such driver, rehearse on the server itself, or use 'netup check'`, need.Feature, need.Module, need.Stray, strings.TrimSpace(need.Module+" "+need.Quiet))
		}
	}
	return nil
}

// isLoaded also looks in /proc/net, since a container may have no /sys.
func isLoaded(module string) bool {
	_, notInSys := os.Stat("/sys/module/" + module)
	_, notInProc := os.Stat("/proc/net/" + module)
	return notInSys == nil || notInProc == nil
}

func loadsQuietly(d kind.Driver) bool {
	for _, dir := range []string{"/etc", "/lib"} {
		files, _ := filepath.Glob(dir + "/modprobe.d/*.conf")
		for _, file := range files {
			text, _ := os.ReadFile(file)
			for line := range strings.Lines(string(text)) {
				if w := strings.Fields(line); len(w) > 2 && w[0] == "options" && w[1] == d.Module && slices.Contains(w[2:], d.Quiet) {
					return true
				}
			}
		}
	}
	return false
}
