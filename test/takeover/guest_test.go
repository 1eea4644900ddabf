//go:build long

package takeover_test

import (
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// debian is a whole Debian 13 machine with systemd, whose NIC is ens16.
type debian struct {
	*guest.Server
	t       *testing.T
	network *lab.Network
	port    *lab.Port
}

// newDebian makes a disk of a machine on which only ifupdown and an SSH server are enabled, after prepare has changed it.
func newDebian(t *testing.T, network *lab.Network, prepare func(*lab.Machine), options ...lab.PortOption) *debian {
	t.Helper()
	server := guest.NewServer(t, network, func(m *lab.Machine) {
		m.Sh(noResolved + "; systemctl enable networking; touch /etc/resolv.conf")
		prepare(m)
	})
	return &debian{server, t, network, server.Connect(network.Tap(options...))}
}
