package udev

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/match"
)

// Entry returns the path of a link's entry in udev's database.
func Entry(index int) string { return runDir + "data/n" + strconv.Itoa(index) }

// Hardware returns what a match can ask of a link, beyond what netlink shows.
func (m *Monitor) Hardware(index int, name string) *match.Hardware {
	device := m.Device(index, name)
	h := &match.Hardware{Ready: device.Ready, Wireless: device.Wireless}
	m.mu.Lock()
	// A database whose udevd lives in another network namespace describes other links.
	ours := m.running() || unix.Access(controlPath, unix.F_OK) != nil
	m.mu.Unlock()
	if ours {
		entry, _ := os.ReadFile(Entry(index)) // Without udev a link has no properties.
		for _, line := range strings.Split(string(entry), "\n") {
			if property, is := strings.CutPrefix(line, "E:"); is {
				h.Properties = append(h.Properties, property)
			}
		}
	}
	if info, err := unix.IoctlGetEthtoolDrvinfo(m.fd, name); err == nil {
		h.Driver = unix.ByteSliceToString(info.Driver[:])
	}
	h.Driver = cmp.Or(h.Property(match.DriverProperty), h.Driver)
	return h
}
