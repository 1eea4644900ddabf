//go:build long

package boot_test

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/internal/lab"
)

// The structures of an iSCSI boot firmware table.
type (
	ibftHeader struct {
		ID, Version  uint8
		Length       uint16
		Index, Flags uint8
	}
	ibftText    struct{ Length, Offset uint16 }
	ibftControl struct {
		ibftHeader
		Extensions, Initiator, NIC, Target, SecondNIC, SecondTarget uint16
	}
	ibftInitiator struct {
		ibftHeader
		Servers [4][16]byte
		Name    ibftText
	}
	ibftNIC struct {
		ibftHeader
		Address                       [16]byte
		Bits, Origin                  uint8
		Gateway, DNS, SecondDNS, DHCP [16]byte
		VLAN                          uint16
		MAC                           [6]byte
		PCI                           uint16
		Hostname                      ibftText
	}
	ibftTarget struct {
		ibftHeader
		Address   [16]byte
		Port      uint16
		LUN       [8]byte
		CHAP, NIC uint8
		Name      ibftText
		Secrets   [4]ibftText
	}
)

// firmwareAddress is the static address that the table gives to the first NIC.
var firmwareAddress = netip.MustParsePrefix("192.0.2.5/24")

// firmwareTable leads from a NIC to the target behind the site's gateway. QEMU adds the checksum.
func (s *site) firmwareTable(mac net.HardwareAddr) []byte {
	const (
		control, initiator, nic, target, initiatorText, targetText, size = 48, 72, 152, 256, 312, 376, 440
		validAndSelected, manual, firstSlot                              = 3, 1, 16
	)
	table := make([]byte, size)
	put := func(offset int, value any) {
		_, err := binary.Encode(table[offset:], binary.LittleEndian, value)
		must(s.t, err)
	}
	header := func(id uint8, value any) ibftHeader {
		return ibftHeader{ID: id, Version: 1, Length: uint16(binary.Size(value)), Flags: validAndSelected}
	}
	text := func(offset uint16, s string) ibftText {
		return ibftText{uint16(copy(table[offset:], s)), offset}
	}
	copy(table, "iBFT")
	put(4, uint32(size))
	put(8, uint8(1))
	put(control, ibftControl{ibftHeader: header(1, ibftControl{}), Initiator: initiator, NIC: nic, Target: target})
	put(initiator, ibftInitiator{ibftHeader: header(2, ibftInitiator{}), Name: text(initiatorText, initiatorName)})
	put(nic, ibftNIC{
		ibftHeader: header(3, ibftNIC{}), Address: firmwareAddress.Addr().As16(), Bits: uint8(firmwareAddress.Bits()), Origin: manual,
		Gateway: s.Gateway4.Addr().As16(), DNS: lab.DNS4.As16(), MAC: [6]byte(mac), PCI: firstSlot << 3,
	})
	put(target, ibftTarget{
		ibftHeader: header(4, ibftTarget{}), Address: lab.Server4.Addr().As16(), Port: 3260, LUN: [8]byte{1: 1}, Name: text(targetText, targetName),
	})
	return table
}

// bootWithTable starts a guest with no disk, whose firmware has an iBFT.
func (s *site) bootWithTable(image, cmdline string) *guest.VM {
	s.t.Helper()
	path := filepath.Join(s.t.TempDir(), "ibft")
	must(s.t, os.WriteFile(path, s.firmwareTable(s.nics[0].MAC), 0o644))
	return guest.Boot(s.t, guest.Config{
		Initrd: image, Cmdline: "no_timer_check " + cmdline, NICs: s.nics, Args: []string{"-acpitable", "file=" + path},
	})
}
