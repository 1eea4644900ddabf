package system

import (
	"net"
	"syscall"
	"testing"

	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/udev"
	"github.com/netup/netup/test/internal/lab"
)

func monitor(t *testing.T, h *lab.Host) (m *udev.Monitor, device func(name string) world.Device) {
	must(t, h.Do(func() (err error) {
		m, err = udev.Open()
		return err
	}))
	t.Cleanup(m.Close)
	return m, func(name string) (d world.Device) {
		index := h.Link(name).Attrs().Index
		must(t, h.Do(func() error { d = m.Device(index, name); return nil }))
		return d
	}
}

func TestANICWaitsForUdev(t *testing.T) {
	t.Parallel()
	h := lab.NewHost(t, "host")
	udevd := h.Udevd(`ACTION=="add", KERNEL=="eth0", NAME="wan"`)
	m, device := monitor(t, h)
	udevd.Signal(syscall.SIGSTOP)
	h.Sh("ip link add eth0 index 50 type bridge")
	if device("eth0").Ready {
		t.Fatal("ready before udev has seen it")
	}
	udevd.Signal(syscall.SIGCONT)
	// The monitor's own goroutines run outside the host, find no udevd there, and so may report 0.
	for receive(t, "udev's event", m.Changed()) != 50 || !device("wan").Ready {
		continue
	}
}

// This shows that a NIC is released, but for the same reason not that it is held until then.
func TestTheEndOfUdevdReleasesANIC(t *testing.T) {
	t.Parallel()
	h := lab.NewHost(t, "host")
	h.Sh("ip link add eth0 type bridge; mkdir /run/udev")
	m, device := monitor(t, h)
	if !device("eth0").Ready {
		t.Fatal("waiting although no udevd runs")
	}
	activator := listenAsUdevd(t, h)
	if device("eth0").Ready {
		t.Fatal("ready although udevd would be started")
	}
	activator.Close()
	if index := receive(t, "the end of udevd", m.Changed()); index != 0 {
		t.Fatalf("an event for link %d", index)
	}
	lab.Eventually(t, "a stale socket to be ignored", func() bool { return device("eth0").Ready })
}

// listenAsUdevd leaves its file behind when it is closed.
func listenAsUdevd(t *testing.T, h *lab.Host) (l *net.UnixListener) {
	must(t, h.Do(func() (err error) {
		l, err = net.ListenUnix("unixpacket", &net.UnixAddr{Name: "/run/udev/control"})
		return err
	}))
	l.SetUnlinkOnClose(false)
	return l
}

func TestHardwareFromSysfs(t *testing.T) {
	t.Parallel()
	h := lab.NewHost(t, "host")
	_, device := monitor(t, h)
	h.Sh(`ip link add eth0 index 50 address 02:00:5e:00:53:01 type bridge
		mount -t tmpfs none /sys; mkdir -p /sys/class/net /sys/devices/dongle/net/eth0/phy80211
		cd /sys/devices/dongle; ln -s ../../bus/usb subsystem; ln -s ../.. net/eth0/device; ln -s $PWD/net/eth0 /sys/class/net
		echo 50 >net/eth0/ifindex; echo 02:00:5e:00:53:01 >net/eth0/address`)
	if got := device("eth0"); !got.USB || !got.Wireless {
		t.Errorf("got %+v", got)
	}
	h.Sh("ip link set eth0 address 02:00:5e:00:53:02")
	if got := device("eth0"); got.USB || got.Wireless {
		t.Errorf("another namespace's device counts: %+v", got)
	}
}
