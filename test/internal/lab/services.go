package lab

import (
	"io"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// Listen opens a TCP port on the host until the test ends.
func (h *Host) Listen(address string) (listener net.Listener) {
	h.t.Helper()
	must(h.t, h.Do(func() (err error) {
		listener, err = net.Listen(family("tcp", address), address)
		return err
	}))
	h.t.Cleanup(func() { listener.Close() })
	return listener
}

// family spares package net its probe for IPv6, whose answer it would keep
// from whichever host asked first.
func family(protocol, address string) string {
	if strings.HasPrefix(address, "[") {
		return protocol + "6"
	}
	return protocol + "4"
}

func (n *Network) serveEcho(address netip.AddrPort) {
	n.t.Helper()
	listener := n.Listen(address.String())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn) // The client sees any failure.
			}()
		}
	}()
}

func (n *Network) serveDNS(addr netip.Addr) {
	n.t.Helper()
	address := netip.AddrPortFrom(addr, 53).String()
	var conn net.PacketConn
	must(n.t, n.Do(func() (err error) {
		conn, err = net.ListenPacket(family("udp", address), address)
		return err
	}))
	n.t.Cleanup(func() { conn.Close() })
	go answerQueries(conn)
}

func answerQueries(conn net.PacketConn) {
	buf := make([]byte, 1500)
	for {
		size, client, err := conn.ReadFrom(buf)
		if err != nil {
			return
		}
		var query dnsmessage.Message
		if query.Unpack(buf[:size]) != nil || len(query.Questions) != 1 {
			continue
		}
		if packet, err := answer(query.ID, query.Questions[0]).Pack(); err == nil {
			_, _ = conn.WriteTo(packet, client) // The client sees any failure.
		}
	}
}

func answer(id uint16, q dnsmessage.Question) *dnsmessage.Message {
	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: id, Response: true, Authoritative: true, RecursionAvailable: true},
		Questions: []dnsmessage.Question{q},
	}
	header := dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}
	switch {
	case !strings.EqualFold(q.Name.String(), ServerName+"."):
		reply.RCode = dnsmessage.RCodeNameError
	case q.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: Server4.Addr().As4()}}}
	case q.Type == dnsmessage.TypeAAAA:
		reply.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AAAAResource{AAAA: Server6.Addr().As16()}}}
	}
	return reply
}
