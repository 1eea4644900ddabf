package ip_test

import (
	"testing"

	"github.com/netup/netup/engine/internal/ip"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/model"
)

func TestLeasesCountUpFromTheirFormatsFirstMetric(t *testing.T) {
	options := &model.DHCPOptions{FirstMetric: 1024}
	ranks := ip.NewRanks([]*model.Link{{Name: "eth1", DHCP4: true, DHCPOptions: options}, {Name: "eth0", DHCP4: true, DHCPOptions: options}})
	for name, want := range map[string]uint32{"eth1": 1024, "eth0": 1025} {
		l := leased()
		l.Rank = ranks.Of(name, part.Declared, false, false)
		l.run(ip.Sync)
		parttest.Equal(t, name, l.Routes()[0].Metric, want)
	}
}
