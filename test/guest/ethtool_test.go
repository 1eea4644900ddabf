package guest_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// tuned is an option that goes to ethtool, the flag that reads it back, and a line of what that must print.
type tuned struct{ option, flag, line string }

// cardTunings are for the guest's cards, on their real drivers: two e1000e and a vmxnet3.
var cardTunings = map[string][]tuned{
	"eth0": {
		{"link-speed 100", "", "Speed: 100Mb/s"},
		{"link-duplex half", "", "Duplex: Half"},
		{"link-autoneg off", "", "Auto-negotiation: off"},
		{"ring-rx max", "-g", "RX: 4096 RX Mini: n/a RX Jumbo: n/a TX: 512"},
		{"ring-tx 512", "-g", "TX: 512"},
		{"gro-offload off", "-k", "generic-receive-offload: off"},
		{"gso-offload no", "-k", "generic-segmentation-offload: off"},
		{"rx-offload off", "-k", "rx-checksumming: off"},
		{"tso-offload off", "-k", "tcp-segmentation-offload: off"},
	},
	"eth1": {
		{"ethtool-ethernet-autoneg 0x00c", "", "Advertised link modes: 100baseT/Half 100baseT/Full Advertised"},
		{"ethtool-msglvl hw on", "", "drv probe link hw"},
		{"ethtool-pause-autoneg off", "-a", "Autonegotiate: off"},
		{"ethtool-pause-rx no", "-a", "RX: off"},
		{"ethtool-coalesce-rx-usecs 50", "-c", "rx-usecs: 50"},
		{"ethtool-dma-ring-rx 1024", "-g", "RX: 1024"},
		{"ethtool-offload-sg off", "-k", "scatter-gather: off"},
		{"tx-offload off", "-k", "tx-checksumming: off"},
	},
	"eth2": {
		{"lro-offload off", "-k", "large-receive-offload: off"},
		{"ethtool-ethernet-wol g", "", "Wake-on: g"},
		{"ethtool-dma-ring-rx-jumbo max", "-g", "RX: 1024 RX Mini: n/a RX Jumbo: 4096"},
	},
	// A tap takes any speed.
	"tap0": {
		{"ethtool-link-speed 2500", "", "Speed: 2500Mb/s"},
		{"ethtool-link-duplex half", "", "Duplex: Half"},
	},
}

func TestEthtoolOptions(t *testing.T) {
	t.Parallel()
	m := machineWithCards(t)
	m.Sh("ip tuntap add tap0 mode tap")
	file := ""
	for link, tunings := range cardTunings {
		file += fmt.Sprintf("auto %s\niface %[1]s\n", link)
		for _, c := range tunings {
			file += " " + c.option + "\n"
			if shows(m, link, c) {
				t.Errorf("%s is as %q asks already", link, c.option)
			}
		}
	}
	m.Configure(file)
	m.StartNetup()
	expectTunings(t, m, cardTunings)
	if alerts := status(t, m).Alerts; len(alerts) > 0 {
		t.Errorf("the alerts are %+v", alerts)
	}

	// With negotiation on, a speed narrows what is offered.
	file = replace(t, file, "link-autoneg off", "link-autoneg on")
	file = replace(t, file, "ethtool-ethernet-autoneg 0x00c", "link-speed 10\n link-duplex full")
	reload(t, m, file)
	expectTunings(t, m, map[string][]tuned{
		"eth0": {{"link-autoneg on", "", "Auto-negotiation: on"}},
		"eth1": {{"link-speed 10", "", "Advertised link modes: 10baseT/Full Advertised"}},
	})
}

// No driver here has these. Each must get as far as the kernel, whose refusal the status must show.
func TestEthtoolOptionsThatADriverLacks(t *testing.T) {
	t.Parallel()
	for option, refusal := range map[string]string{
		"link-fec rs":         "Operation not supported",
		"ethtool-link-fec rs": "Operation not supported",
		"link-lanes 4":        "lanes configuration not supported by device",
		"ufo-offload on":      "Could not change any device features",
		"rx-vlan-filter on":   "Could not change any device features",
	} {
		m := newMachine(t)
		m.Sh("ip tuntap add tap0 mode tap")
		m.Configure("auto tap0\niface tap0\n " + option + "\n")
		m.StartNetup()
		guest.Until(t, option, func() []string {
			if notes := status(t, m).Links["tap0"].Notes; !strings.Contains(fmt.Sprint(notes), refusal) {
				return []string{fmt.Sprintf("the notes are %q", notes)}
			}
			return nil
		})
	}
}

func machineWithCards(t *testing.T) *lab.Machine {
	t.Helper()
	must(t, exec.Command("modprobe", "--all", "e1000e", "vmxnet3").Run())
	m := newMachine(t)
	for _, name := range []string{"eth0", "eth1", "eth2"} {
		card, err := netlink.LinkByName(name)
		must(t, err)
		must(t, netlink.LinkSetNsFd(card, int(m.Netns())))
	}
	return m
}

var ringLimits = regexp.MustCompile(`Pre-set maximums:.*Current`)

func shows(m *lab.Machine, link string, c tuned) bool {
	printed := strings.Join(strings.Fields(m.Sh("ethtool "+c.flag+" "+link)), " ")
	return strings.Contains(ringLimits.ReplaceAllString(printed, ""), c.line)
}

func expectTunings(t *testing.T, m *lab.Machine, want map[string][]tuned) {
	t.Helper()
	for link, tunings := range want {
		guest.Until(t, "the settings of "+link, func() (complaints []string) {
			if i := slices.IndexFunc(tunings, func(c tuned) bool { return !shows(m, link, c) }); i >= 0 {
				complaints = append(complaints, fmt.Sprintf("%s does not show as %q", tunings[i].option, tunings[i].line))
			}
			return complaints
		})
	}
}
