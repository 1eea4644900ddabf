package packet

import (
	"encoding/binary"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/wire"
)

// queueSize holds about a thousand frames, as when all the hosts of a rack ask at once.
const queueSize = 512 << 10

// link is the packet socket of one link.
type link struct {
	index, fd int
	file      *os.File
	stopped   chan struct{}
	// ports are the UDP sockets of holdPort.
	ports map[wire.Listen]heldPort

	mu sync.Mutex
	// asked is the caller's set. passing lacks ListenNoise once there has been some.
	asked, passing wire.Listen
}

func networkOrder(n uint16) uint16 { return binary.NativeEndian.Uint16(be.AppendUint16(nil, n)) }

func openLink(index int, what wire.Listen) (*link, error) {
	// With no protocol yet the socket hears nothing, so binding it needs no RCU grace period.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, os.NewSyscallError("packet socket", err)
	}
	l := &link{index: index, fd: fd, stopped: make(chan struct{})}
	// This only saves a copy of each frame sent; the filter drops them too.
	_ = unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)
	// Without the privilege the default stays, and a crowd's answers need more retries.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, queueSize)
	err = errors.Join(l.listen(what), unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1))
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: networkOrder(unix.ETH_P_ALL), Ifindex: index})
	}
	if err != nil {
		go unix.Close(fd)
		return nil, os.NewSyscallError("packet socket", err)
	}
	l.file = os.NewFile(uintptr(fd), "packet socket")
	return l, nil
}

func (l *link) listen(what wire.Listen) error {
	l.releasePorts(^what)
	l.mu.Lock()
	defer l.mu.Unlock()
	spent := l.asked &^ l.passing
	if err := l.pass(what &^ spent); err != nil {
		return err
	}
	l.asked = what
	return nil
}

func (l *link) pass(what wire.Listen) error {
	if what == l.passing {
		return nil
	}
	err := filter(what).Attach(l.fd)
	if err == nil {
		l.passing = what
	}
	return err
}

// wants reports whether a frame that passed the filter, maybe an earlier one, is still asked for.
func (l *link) wants(kind wire.Listen) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.passing&kind != 0
}

// spendNoise reports whether Noise is asked for, and if so stops asking.
func (l *link) spendNoise() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.passing&wire.ListenNoise != 0 && l.pass(l.passing&^wire.ListenNoise) == nil
}

func (l *link) stop() {
	l.releasePorts(^wire.Listen(0))
	close(l.stopped)
	_ = l.file.SetReadDeadline(time.Unix(1, 0)) // It fails only if the reader has ended.
}

// read delivers packets until the link is stopped.
func (l *link) read(to chan<- wire.Received) {
	deliver := func(p wire.Packet) {
		select {
		case <-l.stopped: // With both ready, the select below would choose at random.
			return
		default:
		}
		select {
		case to <- wire.Received{Index: l.index, Packet: p}:
		case <-l.stopped:
		}
	}
	raw, _ := l.file.SyscallConn() // It fails only for a nil file.
	for {
		var p wire.Packet
		var kind wire.Listen
		err := raw.Read(func(uintptr) (done bool) {
			p, kind, done = l.receive()
			return done
		})
		if err != nil {
			// Short of a stop, the poller has seen an error on a socket whose queue is full.
			select {
			case <-l.stopped:
				return
			case <-time.After(closeDelay):
			}
		}
		if p != nil {
			deliver(p)
		}
		if kind&wire.ListenNoise != 0 && l.spendNoise() {
			deliver(wire.Noise{})
		}
	}
}

// frames are shared, so that a waiting link holds no buffer.
var frames = sync.Pool{New: func() any { return new([maxFrame]byte) }}

// receive takes one frame, or the error that the link left when it went down.
func (l *link) receive() (p wire.Packet, kind wire.Listen, took bool) {
	buf := frames.Get().(*[maxFrame]byte)
	defer frames.Put(buf)
	var control [64]byte
	n, _, _, _, err := syscall.Recvmsg(l.fd, buf[:], control[:], 0)
	if err != nil {
		return nil, 0, !errors.Is(err, unix.EAGAIN)
	}
	if kind = kindOf(buf[:n]); l.wants(kind &^ wire.ListenNoise) {
		status := binary.NativeEndian.Uint32(control[unix.CmsgLen(0):])
		p = decode(buf[:n], kind, status&unix.TP_STATUS_CSUMNOTREADY == 0)
	}
	return p, kind, true
}

func (l *link) send(frame []byte) error {
	to := &unix.SockaddrLinklayer{Protocol: binary.NativeEndian.Uint16(frame[atEtherType:]), Ifindex: l.index}
	err := unix.Sendto(l.fd, frame, 0, to)
	if errors.Is(err, unix.ENETDOWN) { // It may be left over from when the link was down.
		err = unix.Sendto(l.fd, frame, 0, to)
	}
	return os.NewSyscallError("send", err)
}
