package netns_test

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"

	"github.com/netup/netup/client"
	"github.com/netup/netup/test/internal/lab"
)

// A folderFormat writes the same few configurations as keyfiles or as networkd's files.
type folderFormat struct {
	name, dir, suffix string
	// byMAC takes a MAC and an address.
	byMAC string
	// bridged has a bridge br0 with 192.0.2.10, and a port cost of 7 for each NIC with the driver veth whose name fits en*.
	bridged map[string]string
	// byPath takes the NIC whose ID_PATH ends in 04.0, for DHCP.
	byPath string
	// secret is a file that holds the word "hunter2".
	secret [2]string
}

var folderFormats = []folderFormat{{
	name: "keyfiles", dir: "/etc/NetworkManager/system-connections/", suffix: ".nmconnection",
	byMAC: "[connection]\ntype=ethernet\n[ethernet]\nmac-address=%v\n[ipv4]\nmethod=manual\naddress1=%s\ngateway=192.0.2.1\n[ipv6]\nmethod=ignore\n",
	bridged: map[string]string{
		"br0.nmconnection":  "[connection]\ntype=bridge\ninterface-name=br0\n[bridge]\nstp=false\n[ipv4]\nmethod=manual\naddress1=192.0.2.10/24,192.0.2.1\n[ipv6]\nmethod=ignore\n",
		"port.nmconnection": "[connection]\ntype=ethernet\nmaster=br0\nslave-type=bridge\nmulti-connect=3\n[match]\ninterface-name=en*\ndriver=veth\n[bridge-port]\npath-cost=7\n",
	},
	byPath: "[connection]\ntype=ethernet\n[match]\npath=*04.0\n[ipv6]\nmethod=ignore\n",
	secret: [2]string{"wifi.nmconnection", "[connection]\ntype=wifi\nautoconnect=false\n# psk=hunter2\n[wifi-security]\nkey-mgmt=wpa-psk\npsk=hunter2\n"},
}, {
	name: "networkd", dir: "/etc/systemd/network/", suffix: ".network",
	byMAC: "[Match]\nMACAddress=%v\n[Network]\nAddress=%s\nGateway=192.0.2.1\n",
	bridged: map[string]string{
		"10-br0.netdev":   "[NetDev]\nName=br0\nKind=bridge\n",
		"10-br0.network":  "[Match]\nName=br0\n[Network]\nAddress=192.0.2.10/24\nGateway=192.0.2.1\n",
		"20-port.network": "[Match]\nName=en*\nDriver=veth\n[Network]\nBridge=br0\n[Bridge]\nCost=7\n",
	},
	byPath: "[Match]\nPath=*04.0\n[Network]\nDHCP=ipv4\n",
	secret: [2]string{"05-odd.network", "[Match]\nName=none\n[Link]\nActivationPolicy=manual\n; Password=hunter2\n[Network]\nPassword=hunter2\n"},
}}

// folderMachine has one format turned on.
type folderMachine struct {
	*lab.Machine
	folderFormat
	network *lab.Network
}

func eachFolderFormat(t *testing.T, test func(*testing.T, folderMachine)) {
	t.Parallel()
	for _, f := range folderFormats {
		t.Run(f.name, func(t *testing.T) {
			network, m := start(t)
			m.WriteFile("/etc/netup/use-"+f.name, "")
			test(t, folderMachine{m, f, network})
		})
	}
}

func (m folderMachine) put(name, text string) {
	m.WriteFile("/run/next", text)
	m.Run("install", "-D", "-m", "600", "/run/next", m.dir+name)
}

func (m folderMachine) setAddress(port *lab.Port, address string) {
	m.put("10-uplink"+m.suffix, fmt.Sprintf(m.byMAC, port.MAC, address))
}

func TestFilesThatOnlyLieThereChangeNothing(t *testing.T) {
	eachFolderFormat(t, func(t *testing.T, m folderMachine) {
		m.network.Dnsmasq()
		m.setAddress(m.network.Plug(m.Machine, "eth0"), "192.0.2.10/24")
		m.Run("rm", "/etc/netup/use-"+m.name)
		netup := m.StartNetup()
		if netup.WaitOnline(); m.Status().Links["eth0"].Lease == nil {
			t.Error("eth0 has no lease")
		}

		m.WriteFile("/etc/netup/use-"+m.name, "")
		m.WaitAlert(netup, lab.Alert{Code: "config-not-applied"})
		m.Run("netup", "reload")
		waitAddresses(t, m.Machine, "192.0.2.10/24")
		wantText(t, "the plan", m.Run("netup", "check"), "sources    "+m.name, "("+m.name+")")
	})
}

func TestEditsOfAFolder(t *testing.T) {
	eachFolderFormat(t, func(t *testing.T, m folderMachine) {
		port, alert := m.network.Plug(m.Machine, "eth0"), lab.Alert{Code: "config-not-applied"}
		m.setAddress(port, "192.0.2.10/24")
		netup := m.StartNetup()
		netup.WaitOnline()
		m.Sh("echo '# a remark' >>" + m.dir + "10-uplink" + m.suffix)
		m.WantNoAlert(netup)

		m.setAddress(port, "192.0.2.11/24")
		m.WaitAlert(netup, alert)
		wantText(t, "the dry run", m.Run("netup", "reload", "--dry-run"), "eth0", "192.0.2.11/24")
		waitAddresses(t, m.Machine, "192.0.2.10/24")
		m.Run("netup", "reload")
		waitAddresses(t, m.Machine, "192.0.2.11/24")
		m.WaitAlertOver(netup, alert)

		m.setAddress(port, "192.0.2.12/24")
		m.Run("netup", "down", "eth0")
		waitAddresses(t, m.Machine)
		m.Run("netup", "up", "eth0")
		waitAddresses(t, m.Machine, "192.0.2.12/24")

		m.setAddress(port, "192.0.2.300/24")
		wantCode(t, m.Netup("reload"), 1)
		m.setAddress(port, "192.0.2.13/24")
		m.Run("netup", "reload", "--revert-after", "3s")
		waitAddresses(t, m.Machine, "192.0.2.13/24")
		waitAddresses(t, m.Machine, "192.0.2.12/24")
		netup.Stop()
		m.StartNetup().WaitOnline()
		waitAddresses(t, m.Machine, "192.0.2.12/24")
	})
}

func TestAFolderWithAnErrorBootsAsItLastWorked(t *testing.T) {
	eachFolderFormat(t, func(t *testing.T, m folderMachine) {
		port := m.network.Plug(m.Machine, "eth0")
		for _, fault := range [][2]any{{port.MAC, "192.0.2.300/24"}, {"no-mac", "192.0.2.10/24"}} {
			m.setAddress(port, "192.0.2.10/24")
			netup := m.StartNetup()
			netup.WaitOnline()
			lab.Eventually(t, "the stored configuration", func() bool { return m.Exists("/var/lib/netup/working.json") })
			netup.Stop()

			m.Sh("rm -r /run/netup; ip address flush eth0; ip link set eth0 down")
			m.put("10-uplink"+m.suffix, fmt.Sprintf(m.byMAC, fault[:]...))
			netup = m.StartNetup()
			netup.WaitOnline()
			waitAddresses(t, m.Machine, "192.0.2.10/24")
			netup.Stop()
		}
	})
}

func TestMatchedMembersJoinAsTheyArrive(t *testing.T) {
	eachFolderFormat(t, func(t *testing.T, m folderMachine) {
		for name, text := range m.bridged {
			m.put(name, text)
		}
		m.network.Plug(m.Machine, "eth0")
		netup := m.StartNetup()
		m.WaitStatus("br0 to be awaited", func(s client.Status) bool { return s.Links["br0"].Required && s.Links["br0"].Index != 0 })
		m.network.Plug(m.Machine, "ens1")
		netup.WaitOnline()
		lab.NewNetwork(t, lab.SubnetB).Plug(m.Machine, "ens2")
		joined := func() bool { return strings.Count(m.Sh("ip -d -o link show master br0"), " cost 7 ") == 2 }
		lab.Eventually(t, "two ports with their cost", joined)
		if m.Link("eth0").Attrs().Flags&net.FlagUp != 0 {
			t.Error("eth0 is up, though nothing matches it")
		}

		events := monitor(t, m.Machine, "link")
		netup.Kill()
		m.StartNetup().WaitOnline()
		changes, log := m.Run("netup", "reload", "--dry-run"), events()
		if portLeft := regexp.MustCompile(`Deleted \d+: \S+: <`); !joined() || strings.Contains(changes, "ens") || portLeft.MatchString(log) {
			t.Errorf("a restart has disturbed the ports:\n%s\n%s", changes, log)
		}
	})
}

func TestAPathIsMatchedOnceUdevHasFinished(t *testing.T) {
	eachFolderFormat(t, func(t *testing.T, m folderMachine) {
		m.network.Dnsmasq()
		m.put("10-slot"+m.suffix, m.byPath)
		m.Udevd(`SUBSYSTEM=="net", KERNEL=="eth0", ENV{ID_PATH}="pci-0000:00:03.0"` + "\n" + `SUBSYSTEM=="net", KERNEL=="eth1", ENV{ID_PATH}="pci-0000:00:04.0"`)
		netup := m.StartNetup()
		waitOnline(m.Machine, false)
		m.network.Plug(m.Machine, "eth0")
		m.network.Plug(m.Machine, "eth1")
		netup.WaitOnline()
		if links := m.Status().Links; links["eth1"].Lease == nil || links["eth1"].Key != "*" || m.Link("eth0").Attrs().Flags&net.FlagUp != 0 {
			t.Errorf("the links are %+v", links)
		}
	})
}

func TestSecretsStayInTheirFiles(t *testing.T) {
	eachFolderFormat(t, func(t *testing.T, m folderMachine) {
		m.setAddress(m.network.Plug(m.Machine, "eth0"), "192.0.2.10/24")
		m.put(m.secret[0], m.secret[1])
		netup := m.StartNetup()
		netup.WaitOnline()
		lab.Eventually(t, "the stored configuration", func() bool { return m.Exists("/var/lib/netup/working.json") })
		stored := m.Sh(`cat /run/netup/running.json /var/lib/netup/working.json | grep -o '"text": *"[^"]*' | cut -d'"' -f4 | while read -r text; do echo "$text" | base64 -d; done`)
		wantText(t, "the stored texts", stored, "192.0.2.10/24", "<hidden>")
		image := m.Sh("netup initramfs install /run/image " + m.name + "; find /run/image -type f | xargs cat")
		wantText(t, "an image", image, "192.0.2.10/24")
		wantNoText(t, "what netup keeps and shows", stored+image+netup.Output()+m.Sh("netup check 2>&1; netup check --json; netup status --json"), "hunter2")

		wantText(t, "root's status", fmt.Sprint(m.Status().Problems), m.secret[0])
		wantText(t, "a user's status", m.Sh("setpriv --reuid 65534 --regid 65534 --clear-groups netup status --json"), "the file is private")
	})
}

func TestRehearsingAFolder(t *testing.T) {
	eachFolderFormat(t, func(t *testing.T, m folderMachine) {
		for name, text := range m.bridged {
			m.put(name, text)
		}
		m.put("30-slot"+m.suffix, m.byPath)
		m.put("40-spare"+m.suffix, strings.ReplaceAll(fmt.Sprintf(m.byMAC, "02:00:5e:00:53:07", "192.0.2.7/24"), "192.0.2.", "198.51.100."))
		m.Configure("auto other\niface other inet dhcp\n")
		out := strings.Join(strings.Fields(m.Run("netup", "rehearse", "--"+m.name, m.dir)), " ")
		wantText(t, "the rehearsal", out, "br0 bridge usable", "198.51.100.7/24", "first connection through the gateway succeeded")
		if wantNoText(t, "the rehearsal", out, "No stand-in", "other"); strings.Count(out, " device usable") != 2 {
			t.Errorf("want two usable NICs in:\n%s", out)
		}
	})
}

func TestAProfileForAnyNICTakesTheOneThatWorks(t *testing.T) {
	network, machine := start(t)
	m := folderMachine{machine, folderFormats[0], network}
	m.put("any", "[connection]\ntype=ethernet\n[ipv4]\nmethod=manual\naddress1=192.0.2.10/24,192.0.2.1\n[ipv6]\nmethod=ignore\n")
	network.Plug(machine, "eth1", lab.NoCarrier)
	working := network.Plug(machine, "eth0")
	netup := m.StartNetup("--keyfiles", m.dir)
	netup.WaitOnline()
	waitAddresses(t, machine, "192.0.2.10/24")

	verify := watchRemovals(t, machine)
	netup.Kill()
	m.StartNetup("--keyfiles", m.dir).WaitOnline()
	verify()

	network.Plug(machine, "eth2")
	working.Unplug()
	lab.Eventually(t, "the address on eth2", func() bool { return m.HasAddress("eth2", "192.0.2.10/24") })
}

func TestAFileWinsOverAnArgumentForTheSameNIC(t *testing.T) {
	eachFolderFormat(t, func(t *testing.T, m folderMachine) {
		m.setAddress(m.network.Plug(m.Machine, "eth0"), "192.0.2.10/24")
		m.SetCmdline("ip=192.0.2.99::192.0.2.1:24::eth0:off")
		m.StartNetup().WaitOnline()
		waitAddresses(t, m.Machine, "192.0.2.10/24")
	})
}

func TestOneNICOfARequiredPatternIsEnough(t *testing.T) {
	network, m := start(t)
	m.WriteFile("/srv/n/10-uplink.network", "[Match]\nName=eth0\n[Network]\nAddress=192.0.2.10/24\nGateway=192.0.2.1\n")
	m.WriteFile("/srv/n/20-storage.network", "[Match]\nName=en*\n[Link]\nRequiredForOnline=yes\n[Network]\nDHCP=ipv4\n[DHCPv4]\nUseGateway=no\n")
	storage := lab.NewNetwork(t, lab.SubnetB)
	network.Plug(m, "eth0")
	storage.Plug(m, "ens1", lab.NoCarrier)
	storage.Plug(m, "ens2")
	netup := m.StartNetup("--networkd", "/srv/n")
	if m.WaitStatus("eth0", func(s client.Status) bool { return s.Links["eth0"].State == client.StateUsable }).Online {
		t.Error("the machine is online with no NIC of the pattern")
	}
	storage.Dnsmasq()
	netup.WaitOnline()
	if s := m.Status(); s.Links["ens1"].Required || !s.Links["ens2"].Required || s.Degraded {
		t.Errorf("the status is %+v", s)
	}
}

func TestAnotherWayToPickTheSameNICChangesNothing(t *testing.T) {
	const profile, leased = "[connection]\ntype=ethernet\n%s\n[ipv4]\nroute-metric=100\n[ipv6]\nmethod=ignore\n", "[connection]\ntype=bridge\ninterface-name=br0\n[bridge]\nstp=false\n[ipv6]\nmethod=ignore\n"
	for link, role := range map[string]string{"eth0": "", "br0": "master=br0\nslave-type=bridge\n"} {
		t.Run(link, func(t *testing.T) {
			network, machine := start(t)
			m := folderMachine{machine, folderFormats[0], network}
			dnsmasq, port := network.Dnsmasq(), network.Plug(machine, "eth0")
			if m.put("uplink", fmt.Sprintf(profile, role+"interface-name=eth0")); link == "br0" {
				m.put("br0", leased)
			}
			netup := m.StartNetup("--keyfiles", m.dir)
			netup.WaitOnline()
			routes, requests := m.Sh("ip -4 route"), strings.Count(dnsmasq.Output(), "DHCPREQUEST")
			for _, match := range []string{fmt.Sprint("[ethernet]\nmac-address=", port.MAC), "", "multi-connect=3", "interface-name=eth0"} {
				m.put("uplink", fmt.Sprintf(profile, role+match))
				wantText(t, "the reload", m.Run("netup", "reload", "--dry-run")+m.Run("netup", "reload"), "Nothing to change")
				if s := m.Status(); s.Links[link].State != client.StateUsable || m.Sh("ip -4 route") != routes {
					t.Errorf("with %q the link is %+v, with\n%s", match, s.Links[link], m.Routes())
				}
			}
			if wantNoText(t, "the log", netup.Output(), ": down", "offline", "degraded"); strings.Count(dnsmasq.Output(), "DHCPREQUEST") != requests {
				t.Error("the lease was asked for again")
			}
		})
	}
}

func TestANICPickedByAnAlternativeNameKeepsItsOwn(t *testing.T) {
	network, m := start(t)
	const file = "[Match]\nName=enp9s0\n[Network]\nAddress=192.0.2.10/24\nGateway=192.0.2.1\n"
	network.Plug(m, "eth0")
	m.Sh("ip link property add dev eth0 altname enp9s0")
	m.WriteFile("/srv/n/a.network", file)
	m.StartNetup("--networkd", "/srv/n").WaitOnline()
	if key := m.Status().Links["eth0"].Key; key != "enp9s0" {
		t.Errorf("the key of eth0 is %q", key)
	}
	m.Run("netup", "down", "eth0")
	waitAddresses(t, m)
	m.Run("netup", "up", "eth0")
	waitAddresses(t, m, "192.0.2.10/24")

	m.WriteFile("/srv/n/a.network", file+"Novelty=1\n")
	wantText(t, "the dry run", m.Sh("netup reload --dry-run 2>&1"), "a.network:6", "Novelty")
	wantText(t, "the reload", m.Sh("netup reload 2>&1"), "a.network:6", "Novelty")
	wantNoText(t, "the next reload", m.Sh("netup reload 2>&1"), "Novelty")
}
