package udev

import (
	"net"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/world"
)

// fromSysfs tells USB and wireless devices from the rest.
func (m *Monitor) fromSysfs(index int, name string) world.Device {
	dir := "/sys/class/net/" + name
	path, err := os.Readlink(dir)
	if err != nil || strings.Contains(path, "/virtual/net/") {
		return world.Device{}
	}
	exists := func(file string) bool { return unix.Access(dir+"/"+file, unix.F_OK) == nil }
	bus, _ := os.Readlink(dir + "/device/subsystem")
	device := world.Device{USB: strings.HasSuffix(bus, "/usb"), Wireless: exists("phy80211") || exists("wireless")}
	if device == (world.Device{}) {
		return device
	}
	// /sys shows the network namespace of whoever mounted it, where another link may have this name and index.
	read := func(file string) string {
		text, _ := os.ReadFile(dir + "/" + file)
		return strings.TrimSpace(string(text))
	}
	if read("ifindex") != strconv.Itoa(index) || read("address") != m.address(name).String() {
		return world.Device{}
	}
	return device
}

// address returns the MAC of a link in the monitor's own namespace, or nil.
func (m *Monitor) address(name string) net.HardwareAddr {
	var request struct {
		name   [unix.IFNAMSIZ]byte
		family uint16
		mac    [22]byte
	}
	copy(request.name[:unix.IFNAMSIZ-1], name)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(m.fd), unix.SIOCGIFHWADDR, uintptr(unsafe.Pointer(&request))); errno != 0 {
		return nil
	}
	return request.mac[:6]
}
