package netns_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

// Since systemd 262, the control socket is a symlink to the Varlink socket.
func TestUdevBehindASymlink(t *testing.T) {
	for name, target := range map[string]string{"absolute": "/run/udev/io.systemd.Udev", "relative": "io.systemd.Udev"} {
		t.Run(name, func(t *testing.T) {
			network, m := start(t)
			m.Sh("mkdir /run/udev; ln -s " + target + " /run/udev/control")
			var socket *net.UnixListener
			check(t, m.Do(func() (err error) {
				socket, err = net.ListenUnix("unix", &net.UnixAddr{Name: "/run/udev/io.systemd.Udev"})
				return err
			}))
			socket.SetUnlinkOnClose(false)
			defer socket.Close()
			network.Plug(m, "eth0")
			m.Configure(staticConfig)
			netup := m.StartNetup()
			lab.Eventually(t, "a wait for udev", func() bool { return strings.Contains(m.Netup("status").Stdout, "udev") })
			if m.Link("eth0").Attrs().Flags&net.FlagUp != 0 {
				t.Error("eth0 is up before udev has seen it")
			}

			socket.Close()
			netup.WaitOnline()
		})
	}
}

func TestANICThatUdevGivesUpIsUsed(t *testing.T) {
	const crash = `"/usr/bin/end-worker"`
	for name, action := range map[string]string{
		"its name is taken":         `NAME="taken"`,
		"the worker dies in a rule": "PROGRAM=" + crash,
		"the worker dies in RUN":    "RUN+=" + crash,
	} {
		prepare := func(t *testing.T) (*lab.Network, *lab.Machine) {
			network, m := start(t)
			m.Sh("ip link add taken type bridge")
			m.WriteScript("/usr/bin/end-worker", "kill -KILL $PPID")
			m.Udevd(`ACTION=="add", SUBSYSTEM=="net", KERNEL=="eth0", ` + action)
			m.Configure(staticConfig)
			return network, m
		}
		t.Run(name+" before netup starts", func(t *testing.T) {
			network, m := prepare(t)
			network.Plug(m, "eth0")
			m.Sh("echo add >/sys/class/net/lo/uevent; SYSTEMD_IGNORE_CHROOT=1 udevadm settle")
			m.StartNetup().WaitOnline()
		})
		t.Run(name, func(t *testing.T) {
			network, m := prepare(t)
			netup := m.StartNetup()
			waitOnline(m, false)
			network.Plug(m, "eth0")
			netup.WaitOnline()
		})
	}
}

// An idle udevd has not given a NIC up if it has yet to be told of the devices that came before it.
func TestANICWaitsForALateColdplug(t *testing.T) {
	network, m := start(t)
	network.Plug(m, "eth9")
	m.Udevd(`ACTION=="add", KERNEL=="eth9", NAME="eth0"`)
	m.Configure("")
	network.Dnsmasq()
	netup := m.StartNetup()
	netup.StaysOffline(5 * time.Second)
	m.Sh("echo add | tee /sys/class/net/*/uevent")
	netup.WaitOnline()
	m.Run("ip", "link", "show", "eth0")
}
