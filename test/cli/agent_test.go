package cli

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// The agent's only fetch goes through package net, whose resolver must not have seen the machine before its lease.
func TestExampleAgentFetchesOnItsFirstTry(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	binary := filepath.Join(t.TempDir(), "agent")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "../../client/example")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	m.Install(binary, "/usr/bin/agent")
	listener := network.Listen(lab.Server4.Addr().String() + ":80")
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the configuration") }))
	}()
	network.Dnsmasq()
	network.Plug(m, "eth0")

	agent := m.Start("agent", "http://"+lab.ServerName+"/")
	agent.WaitOutput("no name server")
	m.StartNetup()
	expect(t, agent.Wait(), 0, "the configuration")
}
