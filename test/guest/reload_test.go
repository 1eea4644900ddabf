package guest_test

import (
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

const reloadFile = `
auto bond0 uplink br0
iface bond0 inet manual
    bond-slaves eth0 eth1
    bond-mode active-backup
    bond-miimon 100
iface uplink inet manual
    vlan-raw-device bond0
    vlan-id 10
iface br0 inet static
    bridge-ports uplink
    address 192.0.2.10/24
    address 2001:db8:a::10/64
    gateway 192.0.2.1
    gateway 2001:db8:a::1
`

// reload gives the daemon another file.
func reload(t *testing.T, m *lab.Machine, file string, flags ...string) string {
	t.Helper()
	m.Configure(file)
	return m.Run("netup", append([]string{"reload"}, flags...)...)
}

func replace(t *testing.T, text, old, with string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("the file has no %q", old)
	}
	return strings.Replace(text, old, with, 1)
}

func TestReload(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		old, with string
		facts     []string
		untouched []string
		// interrupts is an edit of which the dry run must warn, and cuts one after which the gateway is out of reach.
		interrupts, cuts bool
	}{
		"new VLAN": {old: "auto ", with: "iface bond0.20\n address 198.51.100.10/24\nauto bond0.20 ",
			facts: []string{"bond0.20 id = 20", "state bond0.20 = usable"}, untouched: []string{"eth0", "eth1", "bond0", "uplink", "br0"}},
		"MTU of the parent": {old: "miimon 100", with: "miimon 100\n mtu 9000",
			facts: []string{"bond0 mtu = 9000", "uplink mtu = 9000", "br0 mtu = 9000"}, interrupts: true},
		"live bond option": {old: "miimon 100", with: "miimon 50\n bond-updelay 100",
			facts: []string{"bond0 miimon = 50", "bond0 updelay = 100"}, untouched: []string{"eth0", "eth1", "uplink", "br0"}},
		"option that needs the bond down": {old: "miimon 100", with: "miimon 100\n bond-ad-select count",
			facts: []string{"bond0 ad_select = count"}, interrupts: true},
		"bond mode": {old: "active-backup", with: "balance-tlb",
			facts: []string{"bond0 mode = balance-tlb", "eth0 master = bond0", "eth1 master = bond0"}, interrupts: true},
		"VLAN id": {old: "vlan-id 10", with: "vlan-id 11",
			facts: []string{"uplink id = 11", "uplink master = br0"}, untouched: []string{"eth0", "eth1", "bond0"}, interrupts: true, cuts: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
			port := n.Plug(m, "eth0", lab.Blocked)
			n.Plug(m, "eth1", lab.NoCarrier, lab.Blocked)
			n.Sh("ip link add link " + port.Name + " name tagged up master br0 type vlan id 10")
			m.Configure(reloadFile)
			m.StartNetup().WaitOnline()
			expect(t, m, "route default via 2001:db8:a::1 dev br0 = metric 1024 protocol static onlink")
			before, changed := readFacts(t, m.Host).Without(history...), replace(t, reloadFile, c.old, c.with)
			restored := func(what string) {
				t.Helper()
				guest.Until(t, what, func() []string { return before.ChangesTo(readFacts(t, m.Host).Without(history...)) })
				expect(t, m, "state br0 = usable")
				must(t, m.Connect(lab.Server4))
			}

			tap := startTap(t, m.Host)
			if plan := reload(t, m, changed, "--dry-run"); strings.Contains(plan, "interrupts") != c.interrupts {
				t.Errorf("a warning of an interruption is due: %v; the dry run says:\n%s", c.interrupts, plan)
			}
			if changes := tap.changes(); len(changes) > 0 {
				t.Errorf("the dry run made changes: %v", changes)
			}
			reload(t, m, changed)
			expect(t, m, c.facts...)
			tap.wantUntouched(c.untouched...)
			if !c.cuts {
				expect(t, m, "state br0 = usable")
				must(t, m.Connect(lab.Server4))
			}
			reload(t, m, reloadFile)
			restored("the state after reloading the first file")

			tap.changes()
			reload(t, m, changed, "--revert-after", trialTime)
			lab.Eventually(t, "the revert", func() bool { return status(t, m).RevertAt == 0 })
			tap.wantUntouched(c.untouched...)
			restored("the state after the revert")
		})
	}
}
