package resolve

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/net/dns/dnsmessage"
)

// search returns the addresses of the first of the names that has any.
func search(ctx context.Context, server netip.AddrPort, names []string, family dnsmessage.Type) ([]netip.Addr, error) {
	for _, name := range names {
		addrs, truncated, err := query(ctx, "udp", server, name, family)
		if truncated {
			addrs, _, err = query(ctx, "tcp", server, name, family)
		}
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			return nil, fmt.Errorf("name server %s: %w", server.Addr(), errno)
		} else if err != nil {
			return nil, fmt.Errorf("name server %s does not answer", server.Addr())
		}
		if len(addrs) > 0 {
			return addrs, nil
		}
	}
	return nil, fmt.Errorf("name server %s has no address for it", server.Addr())
}

func query(ctx context.Context, network string, server netip.AddrPort, name string, family dnsmessage.Type) (addrs []netip.Addr, truncated bool, err error) {
	id := uint16(rand.Uint32())
	request, possible := question(id, name, family)
	if !possible {
		return nil, false, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, server.String())
	if err != nil {
		return nil, false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if network == "tcp" {
		request = append(binary.BigEndian.AppendUint16(nil, uint16(len(request))), request...)
	}
	if _, err := conn.Write(request); err != nil {
		return nil, false, err
	}
	for {
		reply, err := receive(conn, network)
		if err != nil {
			return nil, false, err
		}
		var p dnsmessage.Parser
		if h, err := p.Start(reply); err == nil && h.Response && h.ID == id {
			return addresses(&p), h.Truncated, nil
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

func receive(conn net.Conn, network string) ([]byte, error) {
	buf := make([]byte, math.MaxUint16)
	if network == "udp" {
		n, err := conn.Read(buf)
		return buf[:n], err
	}
	if _, err := io.ReadFull(conn, buf[:2]); err != nil {
		return nil, err
	}
	n, err := io.ReadFull(conn, buf[:binary.BigEndian.Uint16(buf)])
	return buf[:n], err
}

// addresses returns those in the answer section, up to any damage.
func addresses(p *dnsmessage.Parser) (addrs []netip.Addr) {
	for err := p.SkipAllQuestions(); err == nil; {
		var h dnsmessage.ResourceHeader
		if h, err = p.AnswerHeader(); err != nil {
			break
		}
		var record dnsmessage.UnknownResource
		record, err = p.UnknownResource()
		if addr, ok := netip.AddrFromSlice(record.Data); ok && (h.Type == dnsmessage.TypeA || h.Type == dnsmessage.TypeAAAA) {
			addrs = append(addrs, addr.Unmap())
		}
	}
	return addrs
}
