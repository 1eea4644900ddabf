package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func TestDownHolds(t *testing.T) {
	t.Parallel()
	s := newServer(t, static+"auto eth1\niface eth1 inet static\n address 192.0.2.11/32\n"+counted)
	port := s.network.Plug(s, "eth1")
	s.start()
	s.Run("netup", "down", "eth1")
	isUp := func() bool {
		return strings.Contains(s.Run("ip", "link", "show", "up"), "eth1") || len(s.Addresses("eth1")) > 0
	}
	for what, event := range map[string]func(){
		"a flap":    func() { port.SetCarrier(false); port.SetCarrier(true) },
		"a replug":  func() { port.Unplug(); port = s.network.Plug(s, "eth1") },
		"a reload":  func() { s.Run("netup", "reload") },
		"a restart": s.crash,
	} {
		event()
		lab.Never(t, 200*time.Millisecond, "eth1 up after "+what, isUp)
	}
	s.Run("netup", "up", "eth1")
	if !s.HasAddress("eth1", "192.0.2.11/32") {
		t.Error("netup up did not bring the address back")
	}
	s.wantFile("/run/ran", "pre-up\nup\ndown\npre-up\nup\n")
}

func TestAKillDuringDown(t *testing.T) {
	t.Parallel()
	const hang = " pre-down test -e /run/hung || { touch /run/hung; " + hangs + "; }\n"
	for name, c := range map[string]struct{ file, down, addresses, routing string }{
		"link": {static + " rule to 10.0.0.0/8 table 200\n" + hang, "eth0", "[]", ""},
		"alias": {static + "auto eth0:1\niface eth0:1 inet static\n address 198.51.100.9/24\n rule to 10.0.0.0/8 table 200\n" + hang,
			"eth0:1", "[192.0.2.10/24]", staticRouting},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := online(t, c.file)
			s.Start("netup", "down", c.down)
			s.eventually("the hook, and the stored hold", func() bool {
				return s.Exists("/run/hung") && s.Try("grep", "-rq", `"hold":"down"`, "/run/netup").Code == 0
			})
			s.daemon.Kill()
			s.WriteFile("/run/go", "")
			s.daemon = s.StartNetup()
			s.eventually("the addresses "+c.addresses, func() bool { return fmt.Sprint(s.Addresses("eth0")) == c.addresses })
			s.waitRouting(c.routing)
			s.eventually("a record that says it is done", func() bool { return s.Try("grep", "-rq", "clearing", "/run/netup").Code == 1 })
		})
	}
}
