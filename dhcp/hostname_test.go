package dhcp

import (
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

func TestHostnameThatIsSent(t *testing.T) {
	for _, c := range []struct{ configured, machine, want string }{
		{"", "db1", "db1"}, {"", "db1.example.com", "db1.example.com"}, {"web1", "db1", "web1"},
		{"", "", ""}, {"", "localhost.localdomain", ""}, {"", "(none)", ""}, {"", "a\nb", ""},
	} {
		config := proto.Config{Options: model.DHCPOptions{Hostname: c.configured}, Hostname: func() string { return c.machine }}
		l4, l6 := newLink(t, 1, config, NewV4, server4()), newLink(t, 1, config, stateful, server6())
		l4.leaseWithin(time.Second)
		l6.leaseWithin(time.Second)
		for i := range 2 {
			name4, name6 := l4.decode4(l4.sent[i].Packet).HostName(), ""
			if fqdn := l6.decode6(l6.sent[i].Packet).Options.FQDN(); fqdn != nil {
				name6 = strings.Join(fqdn.DomainName.Labels, " ")
			}
			if name4 != c.want || name6 != c.want {
				t.Errorf("%+v: sent %q and %q", c, name4, name6)
			}
		}
	}
}
