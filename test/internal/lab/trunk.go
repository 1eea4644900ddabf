package lab

import (
	"bytes"
	"os"
	"slices"
)

// Trunk returns a switch on which this network is VLAN 1005, and nothing
// untagged leads to it. It tags the frames itself, since the machine's kernel
// may lack 802.1Q.
func (n *Network) Trunk() *Network {
	n.t.Helper()
	const afterMACs = 12
	tag := []byte{0x81, 0x00, 1005 >> 8, 1005 & 0xff}
	trunk := NewNetwork(n.t, SubnetB)
	_, tagged := trunk.Tap()
	_, plain := n.Tap()
	go forward(plain, tagged, func(frame []byte) []byte { return slices.Insert(frame, afterMACs, tag...) })
	go forward(tagged, plain, func(frame []byte) []byte {
		if !bytes.HasPrefix(frame[afterMACs:], tag) {
			return nil
		}
		return slices.Delete(frame, afterMACs, afterMACs+len(tag))
	})
	return trunk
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
