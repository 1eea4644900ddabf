package takeover

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/atomicfile"
)

const (
	dhcpcdRunDir = "/run/dhcpcd/"
	dhcpcdLibDir = "/var/lib/dhcpcd/"
)

// dhcpcd is one that ifupdown has started for a link. It runs DHCPv4, SLAAC and DHCPv6 there.
type dhcpcd struct {
	process *os.Process
	link    string
}

// dhcpcdIn returns the dhcpcd that a pid file names, or nil.
func dhcpcdIn(pidFile string) *os.Process {
	if process, args := processIn(dhcpcdRunDir + pidFile); len(args) > 0 && strings.HasPrefix(filepath.Base(args[0]), "dhcpcd") {
		return process
	}
	return nil
}

func runningDhcpcds() (found []dhcpcd) {
	paths, _ := filepath.Glob(dhcpcdRunDir + "*.pid") // the pattern is well formed
	for _, path := range paths {
		if process := dhcpcdIn(filepath.Base(path)); process != nil {
			found = append(found, dhcpcd{process, strings.TrimSuffix(filepath.Base(path), ".pid")})
		}
	}
	return found
}

// end leaves dhcpcd no chance to release a lease, or to run its hooks, which would withdraw the name servers.
// Its helpers may not notice that, and would keep the DHCP ports.
func (c dhcpcd) end() (err error) {
	for _, process := range append([]*os.Process{c.process}, descendants(c.process.Pid)...) {
		if err := process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return fmt.Errorf("cannot end dhcpcd on %s: %w", c.link, err)
		}
	}
	for _, suffix := range []string{".pid", ".sock", ".unpriv.sock"} {
		err = errors.Join(err, atomicfile.Remove(dhcpcdRunDir+c.link+suffix))
	}
	return err
}

func descendants(pid int) (found []*os.Process) {
	children := map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/status") // the pattern is well formed
	for _, path := range paths {
		child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		_, rest, _ := strings.Cut(readOptional(path), "\nPPid:")
		parent := leadingNumber(rest)
		children[parent] = append(children[parent], child)
	}
	for queue := slices.Clone(children[pid]); len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		process, _ := os.FindProcess(queue[0]) // it cannot fail on Linux
		found = append(found, process)
	}
	return found
}

// leadingNumber is zero unless the first word is a number.
func leadingNumber(text string) (n int) {
	if words := strings.Fields(text); len(words) > 0 {
		n, _ = strconv.Atoi(words[0])
	}
	return n
}
