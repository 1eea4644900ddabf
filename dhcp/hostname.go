package dhcp

import (
	"strings"

	"github.com/netup/netup/internal/core/proto"
)

// hostnameOf returns the source of the name to send: the configured one, or else the machine's. That
// is read for each packet, since a machine may get its name after the client has started.
func hostnameOf(c proto.Config) func() string {
	return func() string {
		if c.Options.NoHostname {
			return ""
		}
		if c.Options.Hostname != "" || c.Hostname == nil {
			return c.Options.Hostname
		}
		name := domain(c.Hostname())
		switch first, _, _ := strings.Cut(strings.ToLower(name), "."); first {
		case "localhost", "localhost4", "localhost6":
			return ""
		}
		return name
	}
}
