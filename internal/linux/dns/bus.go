package dns

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	busSocket = "/run/dbus/system_bus_socket"

	methodCall, methodReturn, errorReply = 1, 2, 3
	noAutoStart                          = 2
	maxMessage                           = 1 << 20
)

// A bus is a D-Bus connection on which systemd-resolved has answered. It stands in for resolvectl,
// whose start would leave a link without servers for too long when the link's file is removed.
type bus struct {
	*os.File
	in     *bufio.Reader
	limit  time.Duration
	serial uint32
}

// A peer is an object on the bus, with one of its interfaces.
type peer struct{ name, path, iface string }

var (
	busDaemon       = peer{"org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus"}
	resolvedPeer    = peer{"org.freedesktop.resolve1", "/org/freedesktop/resolve1", "org.freedesktop.DBus.Peer"}
	resolvedManager = peer{resolvedPeer.name, resolvedPeer.path, "org.freedesktop.resolve1.Manager"}
)

type call struct {
	to                peer
	member, signature string
	body              wire
}

// openBus needs patience of its own, since systemd accepts connections long before D-Bus runs.
func (s *system) openBus(patience time.Duration) (*bus, error) {
	conn, err := socket.DialUnix(socket.Stream, s.path(busSocket))
	if err != nil {
		return nil, err
	}
	b := &bus{File: conn, in: bufio.NewReader(conn), limit: patience}
	if err = b.authenticate(); err == nil {
		err = b.do(call{to: busDaemon, member: "Hello"}, call{to: resolvedPeer, member: "Ping"})
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	b.limit = s.limit
	return b, nil
}

func (b *bus) authenticate() error {
	if err := b.send(fmt.Appendf(nil, "\x00AUTH EXTERNAL %x\r\n", strconv.Itoa(os.Geteuid()))); err != nil {
		return err
	}
	answer, err := b.in.ReadSlice('\n')
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(answer, []byte("OK ")) {
		return errors.New("D-Bus has refused the connection")
	}
	return b.send([]byte("BEGIN\r\n"))
}

func (b *bus) setLink(index int, d model.DNS) error {
	servers := wire{}.number(index).array(func(w wire) wire {
		for _, server := range d.Servers {
			family := unix.AF_INET6
			if server.Is4() {
				family = unix.AF_INET
			}
			w = append(w.align(8).number(family).number(server.BitLen()/8), server.AsSlice()...)
		}
		return w
	})
	domains := wire{}.number(index).array(func(w wire) wire {
		const alsoForSearching = 0
		for _, domain := range d.Search {
			w = w.align(8).text(domain).number(alsoForSearching)
		}
		return w
	})
	return b.do(call{resolvedManager, "SetLinkDNS", "ia(iay)", servers}, call{resolvedManager, "SetLinkDomains", "ia(sb)", domains})
}

func (b *bus) revertLink(index int) error {
	return b.do(call{resolvedManager, "RevertLink", "i", wire{}.number(index)})
}

// do sends the calls in one write, and waits for all their replies.
func (b *bus) do(calls ...call) error {
	var messages []byte
	for _, c := range calls {
		b.serial++
		messages = append(messages, c.encode(b.serial)...)
	}
	err := b.send(messages)
	for range calls {
		err = errors.Join(err, b.awaitReply())
	}
	return err
}

func (b *bus) send(data []byte) error {
	if err := b.SetDeadline(time.Now().Add(b.limit)); err != nil {
		return err
	}
	_, err := b.Write(data)
	return err
}

// awaitReply skips signals. It reads none of a header's fields, as every reply is to the calls just sent.
func (b *bus) awaitReply() error {
	for {
		var fixed [16]byte
		if _, err := io.ReadFull(b.in, fixed[:]); err != nil {
			return err
		}
		var order binary.ByteOrder = binary.LittleEndian
		if fixed[0] == 'B' {
			order = binary.BigEndian
		}
		bodySize, fieldsSize := order.Uint32(fixed[4:]), order.Uint32(fixed[12:])
		if max(bodySize, fieldsSize) > maxMessage {
			return errors.New("D-Bus has sent too long a message")
		}
		bodyStart := (fieldsSize + 7) &^ 7
		rest := make([]byte, bodyStart+bodySize)
		if _, err := io.ReadFull(b.in, rest); err != nil {
			return err
		}
		switch fixed[1] {
		case methodReturn:
			return nil
		case errorReply:
			// The body is a length, and then a sentence.
			sentence, _, _ := strings.Cut(string(rest[bodyStart+min(4, bodySize):]), "\x00")
			return fmt.Errorf("%.200s", sentence)
		}
	}
}

func (c call) encode(serial uint32) []byte {
	const version, path, iface, member, destination, signature = 1, 1, 2, 3, 6, 8
	header := wire{'l', methodCall, noAutoStart, version}.number(len(c.body)).number(int(serial)).array(func(w wire) wire {
		w = w.field(path, 'o').text(c.to.path).field(iface, 's').text(c.to.iface)
		w = w.field(member, 's').text(c.member).field(destination, 's').text(c.to.name)
		return append(append(w.field(signature, 'g'), byte(len(c.signature))), c.signature+"\x00"...)
	})
	return append(header.align(8), c.body...)
}

// wire is a header or a body in the encoding of D-Bus, little-endian.
type wire []byte

func (w wire) align(to int) wire { return append(w, make([]byte, -len(w)&(to-1))...) }

func (w wire) number(n int) wire { return binary.LittleEndian.AppendUint32(w.align(4), uint32(n)) }

func (w wire) text(s string) wire { return append(w.number(len(s)), s+"\x00"...) }

// field begins a field of a header, whose value of that type must follow.
func (w wire) field(code, valueType byte) wire { return append(w.align(8), code, 1, valueType, 0) }

// array adds an array of structures. Its length leaves out the padding before the first.
func (w wire) array(fill func(wire) wire) wire {
	w = w.number(0)
	length, start := len(w)-4, len(w.align(8))
	w = fill(w.align(8))
	binary.LittleEndian.PutUint32(w[length:], uint32(len(w)-start))
	return w
}
