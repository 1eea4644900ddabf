package takeover

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// dhclient is a running ISC DHCP client.
type dhclient struct {
	process *os.Process
	pidFile string
	args    []string
	link    string
	family  model.Family
}

func clientName(family model.Family) string { return [...]string{"dhclient", "dhclient6"}[family] }

func pidFile(family model.Family, link string) string {
	return "/run/" + clientName(family) + "." + link + ".pid"
}

func leaseFile(family model.Family, link string) string {
	return "/var/lib/dhcp/" + clientName(family) + "." + link + ".leases"
}

// runningDhclients finds those that ifupdown started, by their pid files.
func runningDhclients() (clients []dhclient) {
	for _, family := range []model.Family{model.IPv4, model.IPv6} {
		paths, _ := filepath.Glob(pidFile(family, "*")) // the pattern is well formed
		for _, path := range paths {
			_, link, _ := strings.Cut(strings.TrimSuffix(filepath.Base(path), ".pid"), ".")
			// A stale file may name some other process by now.
			if process, args := processIn(path); len(args) > 0 && filepath.Base(args[0]) == "dhclient" && slices.Contains(args, link) {
				clients = append(clients, dhclient{process, path, args, link, family})
			}
		}
	}
	return clients
}

// otherClient names a DHCP client on a link whose lease netup cannot import.
func otherClient(l *model.Link) string {
	_, args := processIn("/run/udhcpc." + l.Name + ".pid")
	switch {
	case strings.Contains(strings.Join(args, " "), "udhcpc"):
		return "udhcpc"
	case dhcpcdIn(l.Name+"-4.pid") != nil, l.DHCP4 && dhcpcdIn("pid") != nil:
		return "a dhcpcd that ifupdown has not started"
	}
	return ""
}

// processIn returns the process that a pid file names, and its arguments. They are nil if there is none.
func processIn(pidFile string) (*os.Process, []string) {
	text, _ := os.ReadFile(pidFile)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid <= 1 {
		return nil, nil
	}
	process, _ := os.FindProcess(pid) // it cannot fail on Linux, and pins the pid before the check
	cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return process, strings.FieldsFunc(string(cmdline), func(c rune) bool { return c == 0 })
}

func (c dhclient) option(flag, absent string) string {
	if i := slices.Index(c.args, flag); i >= 0 && i+1 < len(c.args) {
		return c.args[i+1]
	}
	return absent
}

// end leaves dhclient no chance to release its lease or to run its script, which would flush the link.
func (c dhclient) end() error {
	if err := c.process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("cannot end dhclient on %s: %w", c.link, err)
	}
	return os.Remove(c.pidFile)
}
