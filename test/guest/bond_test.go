package guest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/test/internal/lab"
)

const staticAddress = " address 192.0.2.10/24\n gateway 192.0.2.1\n"

func backupBond(options string) string {
	return "auto bond0\niface bond0\n bond-slaves eth0 eth1\n bond-mode active-backup\n" + options + staticAddress
}

// Loading the driver makes a bond0 of its own, in the first namespace only. So this test runs in the guest's,
// and before the parallel ones, which load the driver.
func TestStrayBond(t *testing.T) {
	run := func(script string) string {
		t.Helper()
		out, err := exec.Command("sh", "-ec", script).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", script, err, out)
		}
		return string(out)
	}
	// systemd's file, which this hides, has max_bonds=0.
	run(`mkdir -p /etc/modprobe.d; : >/etc/modprobe.d/systemd.conf; [ ! -d /sys/module/bonding ] || rmmod bonding
		modprobe bonding; [ -d /sys/class/net/bond0 ]; rmmod bonding
		ip link add eth0 type veth peer name wire; ip link set wire up`)
	defer run("ip link del eth0; ip link del bond0; rm -rf /run/netup /var/lib/netup")
	file := filepath.Join(t.TempDir(), "interfaces")
	must(t, os.WriteFile(file, []byte("auto bond0\niface bond0\n bond-slaves eth0\n bond-mode 1\n address 192.0.2.10/24\n"), 0o644))
	binary, err := lab.Binary()
	must(t, err)
	var log strings.Builder
	daemon := exec.Command(binary, "run", "--config", file, "--cmdline", "")
	daemon.Stderr = &log
	must(t, daemon.Start())
	waitErr := exec.Command(binary, "wait", "--timeout", lab.Patience.String()).Run()
	must(t, daemon.Process.Kill())
	_ = daemon.Wait() // it was killed

	got := run("cd /sys/class/net/bond0/bonding; cat mode slaves")
	if want := "active-backup 1\neth0\n"; waitErr != nil || got != want || strings.Contains(log.String(), "exists") {
		t.Errorf("wait: %v; got %q, want %q; the log:\n%s", waitErr, got, want, &log)
	}
}

func TestBondInTheWrongModeIsPutRight(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	n.Plug(m, "eth0")
	m.Sh("ip link add bond0 up type bond; ip link set eth0 master bond0")
	index := m.Link("bond0").Attrs().Index
	m.Configure(backupBond(""))
	m.StartNetup().WaitOnline()
	expect(t, m, "bond0 mode = active-backup", "eth0 master = bond0")
	if m.Link("bond0").Attrs().Index != index {
		t.Error("the bond was made again")
	}
}

func TestUnmonitoredBondSurvivesRemovals(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure(backupBond(""))
	first := n.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	second := n.Plug(m, "eth1")
	expect(t, m, "bond0 miimon = 0", "eth1 master = bond0", "bond0 active_slave = eth0")
	same := []string{"bond0 mac = " + first.MAC.String(), "state bond0 = usable"}

	first.Unplug()
	expect(t, m, append(same, "bond0 active_slave = eth1")...)
	must(t, m.Connect(lab.Server4))

	// The kernel gives a bond that has lost its last member a random address.
	second.Unplug()
	awaitReason(t, m, "bond0", "no-active-member")
	n.Plug(m, "eth1")
	expect(t, m, same...)
	must(t, m.Connect(lab.Server4))
}

func TestLatePrimary(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure(backupBond(" bond-miimon 100\n bond-primary eth1\n"))
	n.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	flaps := m.ReadFile("/sys/class/net/bond0/carrier_changes")
	n.Plug(m, "eth1")
	expect(t, m, "bond0 primary = eth1", "bond0 active_slave = eth1", "file /sys/class/net/bond0/carrier_changes = "+flaps)
	must(t, m.Connect(lab.Server4))
}

func TestActiveSlaveYieldsToAFailover(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure(backupBond(" bond-miimon 100\n bond-active-slave eth1\n"))
	n.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	chosen := n.Plug(m, "eth1")
	expect(t, m, "bond0 active_slave = eth1")

	tap := startTap(t, m.Host)
	chosen.SetCarrier(false)
	expect(t, m, "bond0 active_slave = eth0")
	chosen.SetCarrier(true)
	expect(t, m, "eth1 port.mii_status = UP")
	tap.wantNoChange("after a failover")
	must(t, m.Connect(lab.Server4))
}

// The bond keeps its carrier throughout, so only the gateway's silence shows that nothing leaves.
func TestFailoverToAPortThatDoesNotForward(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure(backupBond(" bond-miimon 100\n"))
	first := n.Plug(m, "eth0")
	m.StartNetup().WaitOnline()
	second := n.Plug(m, "eth1", lab.Blocked)
	expect(t, m, "eth1 port.mii_status = UP")

	first.SetCarrier(false)
	awaitReason(t, m, "bond0", "gateway-silent")
	if m.Status().Online {
		t.Error("the machine is still online")
	}
	second.Open()
	expect(t, m, "state bond0 = usable")
	must(t, m.Connect(lab.Server4))
}

// The monitor's probes need the bond's address, so that must not wait for an active member.
func TestARPMonitor(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure(backupBond(" bond-arp-interval 500\n bond-arp-ip-target 192.0.2.1\n bond-arp-validate active\n"))
	n.Plug(m, "eth0", lab.Blocked)
	n.Plug(m, "eth1")
	m.StartNetup().WaitOnline()
	expect(t, m, "bond0 active_slave = eth1")
}

func TestUpdelayHoldsTheSignal(t *testing.T) {
	t.Parallel()
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	m.Configure(backupBond(" bond-miimon 100\n bond-updelay 1500\n"))
	port := n.Plug(m, "eth0", lab.NoCarrier)
	d := m.StartNetup()
	expect(t, m, "eth0 master = bond0")
	awaitReason(t, m, "bond0", "no-active-member")
	port.SetCarrier(true)
	d.WaitOnline()
}

// A kernel ignores the attribute of an option that it lacks, and stable kernels gain options over time.
// So each must either be in the kernel, or be named in the status.
func TestRecentOptions(t *testing.T) {
	t.Parallel()
	cases := []struct {
		line string
		port bool
		attr uint16
		want uint64
	}{
		{"bond-coupled-control no", false, unix.IFLA_BOND_COUPLED_CONTROL, 0},
		{"bond-broadcast-neighbor yes", false, unix.IFLA_BOND_COUPLED_CONTROL + 1, 1},
		{"bond-actor-port-prio 9", true, unix.IFLA_BOND_SLAVE_PRIO + 1, 9},
	}
	n, m := lab.NewNetwork(t, lab.SubnetA), newMachine(t)
	file := ""
	for i, c := range cases {
		n.Plug(m, fmt.Sprint("eth", i), lab.Blocked)
		file += fmt.Sprintf("auto bond%d\niface bond%[1]d\n bond-slaves eth%[1]d\n bond-mode 4\n %s\n", i, c.line)
	}
	m.Configure(file)
	m.StartNetup()
	for i, c := range cases {
		bond, nic := fmt.Sprint("bond", i), fmt.Sprint("eth", i)
		expect(t, m, "state "+bond+" = up")
		data := rawData(t, m, bond, unix.IFLA_INFO_DATA)
		if c.port {
			data = rawData(t, m, nic, unix.IFLA_INFO_SLAVE_DATA)
		}
		_, known := data.Get(c.attr)
		notes := strings.Join(status(t, m).Links[bond].Notes, "; ")
		t.Logf("%s: the kernel has it: %v", c.line, known)
		if noted := strings.Contains(notes, "this kernel has no "+strings.Fields(c.line)[0]); noted == known || known && data.Uint(c.attr) != c.want {
			t.Errorf("%s: the value is %d, and the notes are %q", c.line, data.Uint(c.attr), notes)
		}
	}
	startTap(t, m.Host).wantNoChange("for an option that the kernel lacks")
}

// rawData reads attributes that iproute2 may not know.
func rawData(t *testing.T, m *lab.Machine, link string, part uint16) kernel.Attrs {
	var answers [][]byte
	must(t, m.Do(func() (err error) {
		req := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_ACK)
		req.AddData(nl.NewIfInfomsg(unix.AF_UNSPEC))
		req.AddData(nl.NewRtAttr(unix.IFLA_IFNAME, nl.ZeroTerminated(link)))
		answers, err = req.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
		return err
	}))
	info, _ := kernel.Attrs(answers[0][unix.SizeofIfInfomsg:]).Get(unix.IFLA_LINKINFO)
	data, _ := kernel.Attrs(info).Get(part)
	return kernel.Attrs(data)
}
