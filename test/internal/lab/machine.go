package lab

import (
	"encoding/json"
	"testing"

	"github.com/netup/netup/client"
)

// A Machine is a host with netup installed as /usr/sbin/netup. It starts with
// no host name, kernel arguments, interfaces file or resolv.conf.
type Machine struct {
	*Host
	// Probe runs the moment that a daemon started from now on sends READY=1,
	// on a goroutine of its own. By default it connects to Server4.
	Probe func() error
}

// NewMachine makes a machine without NICs.
func NewMachine(t testing.TB) *Machine {
	t.Helper()
	m := &Machine{Host: NewHost(t, "machine")}
	m.Probe = func() error { return m.Connect(Server4) }
	binary, err := Binary()
	must(t, err)
	m.Install(binary, "/usr/sbin/netup")
	return m
}

// Configure writes /etc/network/interfaces.
func (m *Machine) Configure(interfaces string) {
	m.t.Helper()
	m.WriteFile("/etc/network/interfaces", interfaces)
}

// SetCmdline sets what /proc/cmdline says.
func (m *Machine) SetCmdline(args string) {
	m.t.Helper()
	m.WriteFile(cmdlineFile, args+"\n")
}

// Netup runs a netup command to its end.
func (m *Machine) Netup(args ...string) Result {
	m.t.Helper()
	return m.Try("netup", args...)
}

// Status returns what netup status --json prints, once a daemon answers.
func (m *Machine) Status() (status client.Status) {
	m.t.Helper()
	const noDaemon = 3
	var result Result
	Eventually(m.t, "an answer from the daemon", func() bool {
		result = m.Netup("status", "--json")
		return result.Code != noDaemon
	})
	if err := json.Unmarshal([]byte(result.Stdout), &status); err != nil {
		m.t.Fatalf("netup status --json: %v: %v", err, result)
	}
	return status
}

// WaitStatus returns the first status for which holds is true.
func (m *Machine) WaitStatus(what string, holds func(client.Status) bool) (status client.Status) {
	m.t.Helper()
	Eventually(m.t, what, func() bool {
		status = m.Status()
		return holds(status)
	})
	return status
}
