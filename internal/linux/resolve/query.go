package resolve

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/netip"
	"syscall"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/netup/netup/internal/linux/socket"
)

type server struct {
	addr    netip.AddrPort
	onlyTCP bool
	via     socket.Via
}

// search returns the addresses of the first of the names that has any.
func (s server) search(ctx context.Context, names []string, family dnsmessage.Type) finding {
	failed := func(why error) finding { return finding{err: fmt.Errorf("name server %s %w", s.addr.Addr(), why)} }
	outcome := ErrNotFound
	for i, name := range names {
		var r reply
		var err error
		if !s.onlyTCP {
			r, err = s.query(ctx, socket.Datagram, name, family)
		}
		if s.onlyTCP || r.Truncated {
			r, err = s.query(ctx, socket.Stream, name, family)
		}
		errno, fromKernel := errors.AsType[syscall.Errno](err)
		switch {
		case fromKernel:
			return finding{err: fmt.Errorf("name server %s: %w", s.addr.Addr(), errno)}
		case err != nil:
			return failed(ErrSilent)
		case len(r.addrs) > 0:
			return finding{addrs: r.addrs, candidate: i}
		case r.RCode == dnsmessage.RCodeRefused:
			outcome = errors.New("refuses the question")
		case r.RCode != dnsmessage.RCodeSuccess && r.RCode != dnsmessage.RCodeNameError:
			outcome = errors.New("reports a failure")
		}
	}
	return failed(outcome)
}

type reply struct {
	dnsmessage.Header
	addrs []netip.Addr
}

func (s server) query(ctx context.Context, over socket.Type, name string, family dnsmessage.Type) (reply, error) {
	id := uint16(rand.Uint32())
	request, possible := question(id, name, family)
	if !possible {
		return reply{}, nil
	}
	conn, err := s.via.Dial(ctx, over, s.addr)
	if err != nil {
		return reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if over == socket.Stream {
		request = append(binary.BigEndian.AppendUint16(nil, uint16(len(request))), request...)
	}
	if _, err := conn.Write(request); err != nil {
		return reply{}, err
	}
	for {
		message, err := receive(conn, over)
		if err != nil {
			return reply{}, err
		}
		var p dnsmessage.Parser
		if h, err := p.Start(message); err == nil && h.Response && h.ID == id {
			return reply{h, addresses(&p, family)}, nil
		}
	}
}

// question reports false for a name that DNS cannot hold, as when a search domain makes it too long.
func question(id uint16, name string, family dnsmessage.Type) ([]byte, bool) {
	b := dnsmessage.NewBuilder(nil, dnsmessage.Header{ID: id, RecursionDesired: true})
	n, tooLong := dnsmessage.NewName(name)
	err := errors.Join(tooLong, b.StartQuestions(), b.Question(dnsmessage.Question{Name: n, Type: family, Class: dnsmessage.ClassINET}))
	message, unfinished := b.Finish()
	return message, err == nil && unfinished == nil
}

func receive(conn io.Reader, over socket.Type) ([]byte, error) {
	buf := make([]byte, math.MaxUint16)
	if over == socket.Datagram {
		n, err := conn.Read(buf)
		if errors.Is(err, io.EOF) { // an empty datagram, after which the answer may still come
			return nil, nil
		}
		return buf[:n], err
	}
	if _, err := io.ReadFull(conn, buf[:2]); err != nil {
		return nil, err
	}
	n, err := io.ReadFull(conn, buf[:binary.BigEndian.Uint16(buf)])
	return buf[:n], err
}

// addresses returns those in the answer section, up to any damage.
func addresses(p *dnsmessage.Parser, family dnsmessage.Type) (addrs []netip.Addr) {
	for err := p.SkipAllQuestions(); err == nil; {
		var h dnsmessage.ResourceHeader
		if h, err = p.AnswerHeader(); err != nil {
			break
		}
		var record dnsmessage.UnknownResource
		record, err = p.UnknownResource()
		if addr, ok := netip.AddrFromSlice(record.Data); ok && h.Type == family {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
