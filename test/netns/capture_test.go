package netns_test

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/test/internal/lab"
)

// A frame is an Ethernet frame, with the kernel's time of its arrival.
type frame struct {
	at   time.Time
	data []byte
}

const ipHeader, udpHeader, udpPayload = 14, 34, 42

func (f frame) etherType() uint16 { return binary.BigEndian.Uint16(f.data[12:]) }
func (f frame) isARP() bool       { return f.etherType() == unix.ETH_P_ARP }

func (f frame) isDHCP() bool {
	return f.etherType() == unix.ETH_P_IP && f.data[ipHeader+9] == unix.IPPROTO_UDP &&
		binary.BigEndian.Uint16(f.data[udpHeader+2:]) == dhcpv4.ServerPort
}

func (f frame) destination() netip.Addr { return netip.AddrFrom4([4]byte(f.data[ipHeader+16:])) }

// isRenewal reports whether f is a DHCPREQUEST from a client that has an address.
func (f frame) isRenewal() bool {
	if !f.isDHCP() {
		return false
	}
	message, err := dhcpv4.FromBytes(f.data[udpPayload:])
	return err == nil && message.MessageType() == dhcpv4.MessageTypeRequest && !message.ClientIPAddr.IsUnspecified()
}

// A capture holds what a NIC has sent to its port, forwarding or not.
type capture struct {
	mu     sync.Mutex
	frames []frame
}

func startCapture(t *testing.T, network *lab.Network, port *lab.Port) *capture {
	t.Helper()
	socket := packetSocket(t, network, port)
	raw, err := socket.SyscallConn()
	check(t, err)
	c := &capture{}
	go func() {
		// Read returns only when the socket is closed.
		_ = raw.Read(func(fd uintptr) bool {
			for c.receive(int(fd)) {
			}
			return false
		})
	}()
	return c
}

func (c *capture) receive(fd int) (more bool) {
	data, control := make([]byte, 2048), make([]byte, 64)
	size, _, _, _, err := unix.Recvmsg(fd, data, control, 0)
	if err != nil {
		return errors.Is(err, unix.ENETDOWN) // Reported once, when the port goes down.
	}
	stamp := control[unix.CmsgLen(0):]
	at := time.Unix(int64(binary.NativeEndian.Uint64(stamp)), int64(binary.NativeEndian.Uint64(stamp[8:])))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frames = append(c.frames, frame{at, data[:size]})
	return true
}

func (c *capture) matching(match func(frame) bool) []frame {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.frames), func(f frame) bool { return !match(f) })
}

// waitFor waits for n matching frames, and returns all there are by then.
func (c *capture) waitFor(t *testing.T, n int, what string, match func(frame) bool) (frames []frame) {
	t.Helper()
	lab.Eventually(t, what, func() bool {
		frames = c.matching(match)
		return len(frames) >= n
	})
	return frames
}

func packetSocket(t *testing.T, network *lab.Network, port *lab.Port) *os.File {
	t.Helper()
	address := &unix.SockaddrLinklayer{
		Protocol: binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL)),
		Ifindex:  network.Link(port.Name).Attrs().Index,
	}
	var fd int
	check(t, network.Do(func() (err error) {
		fd, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		return err
	}))
	socket := os.NewFile(uintptr(fd), port.Name)
	t.Cleanup(func() { socket.Close() })
	check(t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1))
	check(t, unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1))
	check(t, unix.Bind(fd, address))
	return socket
}
