//go:build long

package boot_test

import (
	"bytes"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/test/internal/lab"
)

// vlanTag is the 802.1Q header of VLAN 1005, which follows a frame's two MACs.
var vlanTag = []byte{0x81, 0x00, 0x03, 0xed}

const tagOffset = 12

// trunk returns a switch on which the site is VLAN 1005, and nothing untagged
// leads to it. The tagging is done here, since the machine's kernel may not do it.
func (s *site) trunk() *lab.Network {
	trunk := lab.NewNetwork(s.t, lab.SubnetB)
	tagged, plain := s.uplink(trunk), s.uplink(s.Network)
	go forward(plain, tagged, func(frame []byte) []byte { return slices.Insert(frame, tagOffset, vlanTag...) })
	go forward(tagged, plain, func(frame []byte) []byte {
		if !bytes.HasPrefix(frame[tagOffset:], vlanTag) {
			return nil
		}
		return slices.Delete(frame, tagOffset, tagOffset+len(vlanTag))
	})
	return trunk
}

// uplink returns a port whose reads end with the test.
func (s *site) uplink(n *lab.Network) *os.File {
	_, tap := n.Tap()
	fd, err := unix.FcntlInt(tap.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	must(s.t, err)
	must(s.t, unix.SetNonblock(fd, true))
	file := os.NewFile(uintptr(fd), tap.Name())
	s.t.Cleanup(func() { file.Close() })
	return file
}

func forward(from, to *os.File, change func(frame []byte) []byte) {
	buf := make([]byte, 1<<16)
	for {
		size, err := from.Read(buf)
		if err != nil {
			return
		}
		if frame := change(buf[:size]); frame != nil {
			_, _ = to.Write(frame) // A switch may drop a frame.
		}
	}
}
