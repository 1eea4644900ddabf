package cli

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

const rudeVariable = "NETUP_TEST_RUDE"

func TestMain(m *testing.M) {
	if os.Getenv(rudeVariable) != "" {
		beRude()
	}
	os.Exit(m.Run())
}

// beRude is a broken client of the test's own daemon: it stalls, floods and sends endless lines.
func beRude() {
	done := make(chan bool)
	forever := func(use func(net.Conn)) {
		for i := 0; ; i++ {
			if conn, err := net.Dial("unix", client.DefaultSocket); err == nil {
				use(conn)
				conn.Close()
			}
			if i == 1000 {
				done <- true
			}
		}
	}
	for range 100 {
		if conn, err := net.Dial("unix", client.DefaultSocket); err == nil {
			defer conn.Close()
		}
	}
	go forever(func(conn net.Conn) { fmt.Fprintln(conn, `{"version":1,"op":"status"}`) })
	go forever(func(conn net.Conn) {
		for chunk, err := bytes.Repeat([]byte("x"), 4096), error(nil); err == nil; {
			_, err = conn.Write(chunk)
		}
	})
	for range done {
		fmt.Println("flooding")
	}
}

func TestAnyUserMayReadButNotChange(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Plug(m, "eth0")
	m.Configure(staticEth0)
	m.StartDaemon("sh", "-c", "umask 077; exec netup run").WaitOnline()
	for _, line := range []string{"status", "status --json", "blame", "wait", "wait --connect 203.0.113.1:7", "check", "ifquery --state eth0"} {
		expect(t, nobody(m, strings.Fields("netup "+line)...), 0)
	}
	for _, line := range []string{"up eth0", "down eth0", "reload", "reload --dry-run", "confirm", "leave --undo", "ifdown eth0", "ifreload -a"} {
		expect(t, nobody(m, strings.Fields("netup "+line)...), 1, "only root")
	}
	if err := m.Connect(lab.Server4); err != nil {
		t.Errorf("a user has changed the network: %v", err)
	}
}

func TestRudeUserLocksNobodyOut(t *testing.T) {
	t.Parallel()
	network, m, daemon := online(t, "allow-hotplug eth1\niface eth1 inet static\n address 198.51.100.5/24\n")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	m.Install(self, "/usr/bin/rude")
	rude := m.Start("env", append(append([]string{rudeVariable + "=1", "nice"}, asNobody...), "rude")...)
	rude.WaitOutput("flooding")

	network.Plug(m, "eth1")
	for _, line := range []string{"wait --link eth1", "status", "down eth1", "up eth1", "reload"} {
		expect(t, m.Netup(strings.Fields(line)...), 0)
	}
	expect(t, m.Try("setpriv", "--reuid=1000", "netup", "status"), 0, "online")
	if files := len(strings.Fields(m.Run("ls", fmt.Sprintf("/proc/%d/fd", daemon.Pid())))); files > 128 {
		t.Errorf("the daemon holds %d files", files)
	}
	if rude.Exited() {
		t.Errorf("the flood ended early: %v", rude.Wait())
	}
}

func TestStatusWithReadOnlyRun(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	network.Plug(m, "eth0")
	m.Configure(staticEth0)
	m.Sh("mkdir /run/netup; mount -t tmpfs -o ro tmpfs /run/netup")
	wait := m.Start("netup", "wait")
	wait.WaitOutput("daemon is not running")
	m.StartNetup().WaitOnline()
	expect(t, wait.Wait(), 0)
	expect(t, nobody(m, "netup", "status"), 0, "read-only")
	expect(t, nobody(m, "netup", "down", "eth0"), 1, "only root")
	expect(t, m.Netup("down", "eth0"), 0)
}
