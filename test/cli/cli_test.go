// Package cli tests the commands as people and scripts use them, against a real daemon.
package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

const (
	staticEth0 = "auto eth0\niface eth0 inet static\n address 192.0.2.5/24\n gateway 192.0.2.1\n"
	dhcpEth0   = "auto eth0\niface eth0 inet dhcp\n"
)

// asNobody is the start of a command line that runs the rest with no privilege.
var asNobody = []string{"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"}

func nobody(m *lab.Machine, args ...string) lab.Result {
	return m.Try(asNobody[0], slices.Concat(asNobody[1:], args)...)
}

// online returns a machine that is online by eth0, with more in its interfaces file.
func online(t *testing.T, more string, nics ...string) (*lab.Network, *lab.Machine, *lab.Daemon) {
	t.Helper()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	for _, nic := range append(nics, "eth0") {
		network.Plug(m, nic)
	}
	m.Configure(staticEth0 + more)
	daemon := m.StartNetup()
	daemon.WaitOnline()
	return network, m, daemon
}

// expect checks an exit code, and that the output has each text, wherever its lines were wrapped.
func expect(t *testing.T, r lab.Result, code int, texts ...string) {
	t.Helper()
	if r.Code != code {
		t.Errorf("want exit code %d, got %v", code, r)
	}
	output := strings.Join(strings.Fields(r.Stdout+" "+r.Stderr), " ")
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("want %q, got %v", text, r)
		}
	}
}

func expectConsoleText(t *testing.T, text string) {
	t.Helper()
	for line := range strings.SplitSeq(text, "\n") {
		if len(line) > 80 || strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("not fit for a console: %q", line)
		}
	}
}

func TestExitCodesWithoutDaemon(t *testing.T) {
	t.Parallel()
	m := lab.NewMachine(t)
	for line, code := range map[string]int{
		"status": 3, "status --json": 3, "status --watch": 3, "blame": 3, "wait --timeout 50ms": 3,
		"wait --timeout 50ms --connect server.example.test:7": 3,
		"up eth0": 3, "down eth0": 3, "reload": 3, "confirm": 3, "leave --keep": 3,
		"": 2, "stat": 2, "status a b": 2, "status --jsn": 2, "wait eth0": 2, "wait --timeout soon": 2, "wait --timeout=-1s": 2,
		"wait --connect 192.0.2.1": 2, "wait --connect=": 2, "wait --route-to 192.0.2.300": 2, "wait --link=": 2,
		"run --frobnicate": 2, "up": 2, "leave": 2, "leave --keep --undo": 2, "reload --revert-after 0": 2, "reload --dry-run --revert-after 5s": 2,
		"help": 0, "--help": 0, "help wait": 0, "status -h": 0, "version": 0, "--version": 0,
	} {
		if r := m.Netup(strings.Fields(line)...); r.Code != code || r.Stdout+r.Stderr == "" {
			t.Errorf("netup %s: want exit code %d and a message, got %v", line, code, r)
		}
	}
}

func TestExitCodesFollowTheMachinesState(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	m.Configure(staticEth0)
	m.WriteFile("/etc/bad", "iface eth0 inet static\n address 192.0.2.300/24\n")
	expect(t, m.Netup("check"), 0)
	expect(t, m.Netup("check", "--config", "/etc/bad"), 1)

	daemon := m.StartNetup()
	waitForText(t, m, "offline")
	expect(t, m.Netup("status"), 1)
	expect(t, m.Netup("status", "--json"), 1)
	network.Plug(m, "eth0")
	daemon.WaitOnline()
	expect(t, m.Netup("status"), 0)
	expect(t, m.Netup("status", "eth0"), 0)
	daemon.Kill()
	expect(t, m.Netup("status"), 3)
}

func TestChangeCommands(t *testing.T) {
	t.Parallel()
	const eth1 = "auto eth1\niface eth1 inet static\n address 198.51.100.5/24\n"
	_, m, daemon := online(t, "", "eth1")
	expect(t, m.Netup("reload"), 0, "Nothing to change")
	expect(t, m.Netup("confirm"), 1)
	expect(t, m.Netup("up", "eth9"), 1, "eth9")

	m.Configure(strings.Replace(staticEth0, ".5/", ".6/", 1) + eth1)
	expect(t, m.Netup("reload", "--dry-run"), 0, "eth1: ", "! eth0: ", "interrupts traffic", "nothing has changed")
	if m.HasAddress("eth1", "198.51.100.5/24") {
		t.Error("a dry run changed the network")
	}
	m.Configure(staticEth0 + eth1)
	expect(t, m.Netup("reload", "--revert-after", "10m"), 0, "eth1: ", "netup confirm")
	expect(t, m.Netup("status"), 0, "is taken back in")
	expect(t, m.Netup("confirm"), 0, "Confirmed")

	m.Configure(staticEth0 + "auto eth1\niface eth1 inet static\n address 198.51.100.500/24\n")
	expect(t, m.Netup("reload"), 1, "/etc/network/interfaces:7", "198.51.100.500")
	m.Configure(staticEth0 + eth1)

	expect(t, m.Netup("down", "eth1"), 0)
	expect(t, m.Netup("status", "eth1"), 1, "down")
	expect(t, m.Netup("up", "eth1"), 0)
	if !m.HasAddress("eth1", "198.51.100.5/24") {
		t.Error("up returned before the address was there")
	}

	expect(t, m.Netup("leave", "--undo"), 0)
	expect(t, m.Netup("status"), 3)
	expect(t, daemon.Wait(), 0)
	if m.HasAddress("eth0", "192.0.2.5/24") {
		t.Error("leave --undo left the address")
	}
}
