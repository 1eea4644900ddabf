package lab

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Tap makes a port for a virtual machine, which reads and writes its frames
// through the returned file. Open and Block work on it; the NIC's carrier and
// presence belong to the hypervisor.
func (n *Network) Tap(options ...PortOption) (*Port, *os.File) {
	n.t.Helper()
	p := &Port{Name: fmt.Sprintf("tap%d", serial.Add(1)), MAC: newMAC(), network: n}
	for _, option := range options {
		option(p)
	}
	var file *os.File
	must(n.t, n.Do(func() error {
		request, err := unix.NewIfreq(p.Name)
		if err != nil {
			return err
		}
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
		file = os.NewFile(uintptr(fd), p.Name) // Not earlier, or Go could not poll it.
		return err
	}))
	n.t.Cleanup(func() { file.Close() })
	p.silence()
	if !p.blocked {
		p.Open()
	}
	p.SetCarrier(!p.unwired)
	return p, file
}
