package online_test

import (
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/reason"
)

func TestALinksOwnGraceForItsDevice(t *testing.T) {
	m := booting(routed(2), routed(3))
	l := m.links[1]
	l.Config.DeviceGrace, l.Device, l.Hops, l.Blocked = 5*time.Second, nil, part.Hops{}, part.Wait{Code: reason.NotPresent}
	parttest.Equal(t, "online after", m.wait(), 5*time.Second)
	parttest.Equal(t, "why it is degraded", m.why(), "eth1 not-present")
}
