// Package tunnels_test checks the IP tunnels and WireGuard on Debian's kernel, against far ends made with ip and wg.
package tunnels_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

func TestMain(m *testing.M) { guest.Main(m) }

// underlay gives eth0 no gateway, so the echo server can be reached only through a tunnel.
const underlay = "auto eth0\niface eth0\n address 192.0.2.10/24\n address 2001:db8:a::10/64\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start makes a machine with none of Debian's scripts.
func start(t *testing.T) (*lab.Network, *lab.Machine) {
	t.Helper()
	t.Parallel()
	m := guest.NewMachine(t, "if-pre-up.d", "if-up.d", "if-down.d", "if-post-down.d")
	return lab.NewNetwork(t, lab.SubnetA), m
}

// netup runs a command that must succeed.
func netup(t *testing.T, m *lab.Machine, args ...string) string {
	t.Helper()
	r := m.Netup(args...)
	if r.Code != 0 {
		t.Fatalf("netup %v: %+v", args, r)
	}
	return r.Stdout + r.Stderr
}

func wantText(t *testing.T, got string, want ...string) {
	t.Helper()
	got = strings.Join(strings.Fields(got), " ") + " "
	for _, w := range want {
		if !strings.Contains(got, w) {
			t.Errorf("%q is not in: %s", w, got)
		}
	}
}

func waitReason(m *lab.Machine, link, code string) client.Status {
	return m.WaitStatus(link+" to say "+code, func(s client.Status) bool {
		return slices.ContainsFunc(s.Links[link].Reasons, func(r client.Reason) bool { return r.Code == code })
	})
}
