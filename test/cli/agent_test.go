package cli

import (
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestExampleAgentFetchesOnItsFirstTry(t *testing.T) {
	t.Parallel()
	network, m := lab.NewNetwork(t, lab.SubnetA), lab.NewMachine(t)
	m.Install(buildAgent(t, "../../client/example"), "/usr/bin/agent")
	serveConfiguration(network, lab.Server4.Addr())
	network.Dnsmasq()
	network.Plug(m, "eth0")

	agent := m.Start("agent", "http://"+lab.ServerName+"/")
	agent.WaitOutput("no name server")
	m.StartNetup()
	expect(t, agent.Wait(), 0, "the configuration")
}
