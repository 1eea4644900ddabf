package guest_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// The command is the one that Proxmox writes for each zone.
const zoneWithAnyTable = `auto red
iface red
    vrf-table auto
    post-up ip route add vrf red unreachable default metric 4278198272
`

func expectZoneRoutes(t *testing.T, m *lab.Machine, want string) {
	t.Helper()
	guest.Until(t, "the zone's routes", func() []string {
		got := strings.Join(strings.Fields(m.Sh("ip vrf | tail -n +3; ip route show table all type unreachable")), " ")
		if got != want {
			return []string{got}
		}
		return nil
	})
}

const zoneAt1001 = "red 1001 unreachable default table 1001 metric 4278198272"

func TestARevertGivesAVRFItsTableBack(t *testing.T) {
	t.Parallel()
	for name, crashes := range map[string]bool{"by the same daemon": false, "by the next": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			m.Configure(zoneWithAnyTable)
			daemon := m.StartNetup()
			expectZoneRoutes(t, m, zoneAt1001)
			m.Configure(replace(t, zoneWithAnyTable, "table auto", "table 50"))
			m.Netup("reload", "--revert-after", "5s") // It fails on a guest that is too slow to finish in that time.
			if crashes {
				daemon.Kill()
				daemon = m.StartNetup()
			}
			daemon.WaitOutput("the revert is over")
			expectZoneRoutes(t, m, zoneAt1001)
		})
	}
}

func TestAVRFLeavesOthersTablesAlone(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Sh("ip link add other up type dummy; ip route add default dev other table 1001")
	m.Configure(zoneWithAnyTable)
	m.StartNetup()
	expectZoneRoutes(t, m, strings.ReplaceAll(zoneAt1001, "1001", "1002"))
	m.Sh("ip route add 198.51.100.0/24 dev other table 1002; netup ifdown red")
	if left := m.Sh("ip route show table 1001; ip route show table 1002"); strings.Count(left, "dev other") != 2 {
		t.Errorf("the tables have:\n%s", left)
	}
}

func TestAChosenTableEndsWithItsVRF(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Configure(zoneWithAnyTable)
	daemon := m.StartNetup()
	expectZoneRoutes(t, m, zoneAt1001)
	m.Sh("ip -6 route add blackhole 2001:db8:9::/48 vrf red; netup ifdown red")
	if left := m.Sh("ip route show table all | grep 1001 || true"); left != "" {
		t.Errorf("the table still has %s", left)
	}
	m.Sh("netup ifup red; ip link delete red")
	daemon.WaitOutput("made it again")
	m.Run("netup", "wait", "--link", "red")
	expectZoneRoutes(t, m, zoneAt1001)
	m.WantNoAlert(daemon)
}
