package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/client"
)

func TestStatusNotesAShadowedRoute(t *testing.T) {
	t.Parallel()
	s := online(t, static)
	s.Sh("ip route add 172.19.0.0/16 via 192.0.2.5")
	s.reload(static + " route 172.19.0.0/16 via 192.0.2.6\n route 192.0.2.0/24 via 192.0.2.6\n")
	noted := func(status client.Status, to string) bool {
		return strings.Contains(fmt.Sprint(status.Links["eth0"].Notes), "route "+to+" via 192.0.2.6 is not used")
	}
	s.WaitStatus("both notes", func(status client.Status) bool {
		return noted(status, "172.19.0.0/16") && noted(status, "192.0.2.0/24")
	})
	s.Sh("ip route del 172.19.0.0/16 via 192.0.2.5")
	s.WaitStatus("the end of a note", func(status client.Status) bool { return !noted(status, "172.19.0.0/16") })
}
