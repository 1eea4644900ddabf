package server_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

func TestAReloadFollowsTheRenameLine(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	for _, c := range []struct {
		name    string
		restart bool
	}{{"wan", false}, {"up0", false}, {"eth0", true}, {"wan", false}, {"eth0", false}} {
		file := strings.ReplaceAll(static, "eth0", c.name)
		if c.name != "eth0" {
			file = "rename eth0=" + c.name + "\n" + file
		}
		if c.restart {
			s.crash()
		}
		if plan := s.reload(file, "--dry-run"); !strings.Contains(plan, "rename to "+c.name) || strings.Contains(plan, "not present") {
			t.Errorf("the dry run for %s:\n%s", c.name, plan)
		}
		s.reload(file)
		if !s.HasLink(c.name) || !s.HasAddress(c.name, "192.0.2.10/24") {
			t.Fatalf("%s lacks the address:\n%s", c.name, s.Sh("ip -br address"))
		}
		must(t, s.Connect(lab.Server4))
	}
}

func TestARestartGivesANameBack(t *testing.T) {
	t.Parallel()
	s := online(t, "rename eth0=wan\n"+strings.ReplaceAll(static, "eth0", "wan"))
	s.daemon.Stop()
	s.Configure(static)
	s.start()
	s.eventually("the address on eth0", func() bool { return s.HasLink("eth0") && s.HasAddress("eth0", "192.0.2.10/24") })
}
