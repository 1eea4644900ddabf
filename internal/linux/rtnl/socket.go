package rtnl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// maxDatagram is above the largest message: a link with 64 KiB of alternative names.
const maxDatagram = 128 << 10

var native = binary.NativeEndian

// errInterrupted says that the kernel's list changed during a dump, which may therefore lack entries.
var errInterrupted = errors.New("the dump was interrupted")

// message is one netlink message. Its body is valid until the socket is read again.
type message struct {
	typ, flags uint16
	seq        uint32
	body       []byte
}

// socket is a routing socket. It differs from the library's, which allocates 64 KiB for each read.
type socket struct {
	fd  int
	seq uint32
	buf []byte
}

// openSocket returns a socket that can be closed, even with an error.
func openSocket() (*socket, error) { return openProtocol(unix.NETLINK_ROUTE) }

// openDescriptor returns -1 with an error. The kernel answers within the call that asks, so no read ever has to wait.
func openDescriptor(protocol int) (int, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	return fd, os.NewSyscallError("netlink socket", err)
}

func openProtocol(protocol int) (*socket, error) {
	fd, err := openDescriptor(protocol)
	if err != nil {
		return &socket{fd: fd}, err
	}
	for _, option := range []int{unix.NETLINK_EXT_ACK, unix.NETLINK_CAP_ACK, unix.NETLINK_GET_STRICT_CHK} {
		_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, option, 1) // An old kernel only says less and filters less.
	}
	return &socket{fd: fd, buf: make([]byte, maxDatagram)}, nil
}

func request(typ, flags int, parts ...nl.NetlinkRequestData) *nl.NetlinkRequest {
	return &nl.NetlinkRequest{
		NlMsghdr: unix.NlMsghdr{Type: uint16(typ), Flags: uint16(flags | unix.NLM_F_REQUEST)},
		Data:     parts,
	}
}

func (s *socket) send(req *nl.NetlinkRequest) error {
	s.seq++
	req.Seq = s.seq
	_, err := transfer(unix.SYS_WRITE, s.fd, req.Serialize())
	return err
}

// receive returns the next datagram, or EAGAIN if there is none.
func (s *socket) receive() ([]byte, error) {
	n, err := transfer(unix.SYS_READ, s.fd, s.buf)
	return s.buf[:n], err
}

// transfer reads or writes without telling Go's scheduler. That would take each change for a call
// that blocks, hand the processor to another thread, and look again every 20 µs, which on one core
// costs more than the change. The kernel works all that time, and there is nothing to wait for.
func transfer(call uintptr, fd int, b []byte) (int, error) {
	n, _, errno := unix.RawSyscall(call, uintptr(fd), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// messages is a datagram. Like attributes, it has a method for its iterator, which makes no garbage.
type messages []byte

func (b messages) all(yield func(message) bool) {
	for len(b) >= unix.SizeofNlMsghdr {
		size := int(native.Uint32(b))
		if size < unix.SizeofNlMsghdr || size > len(b) {
			return
		}
		if !yield(message{native.Uint16(b[4:]), native.Uint16(b[6:]), native.Uint32(b[8:]), b[unix.SizeofNlMsghdr:size]}) {
			return
		}
		b = b[min(align(size), len(b)):]
	}
}

// do makes a request that has no answer but its outcome.
func (s *socket) do(req *nl.NetlinkRequest) error {
	return s.ask(req, func(message) {})
}

// ask makes a request and passes on each answer. each must not use the socket.
func (s *socket) ask(req *nl.NetlinkRequest, each func(message)) error {
	req.Flags |= unix.NLM_F_ACK
	if err := s.send(req); err != nil {
		return err
	}
	var outcome error
	for {
		datagram, err := s.receive()
		if err != nil {
			return err
		}
		for m := range messages(datagram).all {
			if m.seq != s.seq {
				continue
			}
			if m.flags&unix.NLM_F_DUMP_INTR != 0 {
				outcome = errInterrupted
			}
			if m.typ != unix.NLMSG_ERROR && m.typ != unix.NLMSG_DONE {
				each(m)
			} else if err := m.failure(); err != nil {
				return err
			} else {
				return outcome
			}
		}
	}
}

// failure returns the error in a request's last message, with the kernel's own words if it has any.
func (m message) failure() error {
	errno := unix.Errno(-int32(native.Uint32(m.body)))
	if errno == 0 {
		return nil
	}
	if m.typ == unix.NLMSG_ERROR && m.flags&unix.NLM_F_ACK_TLVS != 0 {
		if text, ok := kernel.Attrs(m.body[unix.SizeofNlMsgerr:]).Get(unix.NLMSGERR_ATTR_MSG); ok {
			return fmt.Errorf("%s (%w)", strings.TrimRight(text, ".\x00"), errno)
		}
	}
	return errno
}

// attributes is Attrs.All for bytes that are not worth a copy. Unlike a function that returns an iterator, all allocates nothing.
type attributes []byte

func (a attributes) all(yield func(uint16, []byte) bool) {
	for len(a) >= attrHeader {
		size := int(native.Uint16(a))
		if size < attrHeader || size > len(a) || !yield(native.Uint16(a[2:])&attrTypeMask, a[attrHeader:size]) {
			return
		}
		a = a[min(align(size), len(a)):]
	}
}

// attribute returns the value at a path of nested attributes, or nil.
func attribute(b []byte, path ...uint16) []byte {
	if len(path) == 0 {
		return b
	}
	for typ, value := range attributes(b).all {
		if typ == path[0] {
			return attribute(value, path[1:]...)
		}
	}
	return nil
}

// uint32Of reads an attribute's number. One that is absent is zero.
func uint32Of(value []byte) uint32 {
	if len(value) < 4 {
		return 0
	}
	return native.Uint32(value)
}

func number(typ, n int) *nl.RtAttr { return nl.NewRtAttr(typ, nl.Uint32Attr(uint32(n))) }

func text(typ int, s string) *nl.RtAttr { return nl.NewRtAttr(typ, nl.ZeroTerminated(s)) }

func nest(typ int, children ...nl.NetlinkRequestData) *nl.RtAttr {
	attr := nl.NewRtAttr(typ|unix.NLA_F_NESTED, nil)
	for _, child := range children {
		attr.AddChild(child)
	}
	return attr
}

// header is a fixed header for which the library has no type.
type header []byte

func (h header) Len() int          { return len(h) }
func (h header) Serialize() []byte { return h }

// indexHeader is the start of most headers: a family, and a link's index in the second word.
func indexHeader(size, family, index int) header {
	h := make(header, size)
	h[0] = byte(family)
	native.PutUint32(h[4:], uint32(index))
	return h
}

// isAny reports whether err is one of these.
func isAny(err error, errnos ...unix.Errno) bool {
	errno, ok := errors.AsType[unix.Errno](err)
	return ok && slices.Contains(errnos, errno)
}

// isAnswer reports whether a link message answers a request. The kernel's broadcasts have no sequence number.
func (m message) isAnswer() bool { return m.seq != 0 }

const (
	attrHeader   = unix.SizeofRtAttr
	attrTypeMask = ^uint16(unix.NLA_F_NESTED | unix.NLA_F_NET_BYTEORDER)
)

func align(n int) int { return (n + unix.NLA_ALIGNTO - 1) &^ (unix.NLA_ALIGNTO - 1) }
