package resolve

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/netup/netup/internal/linux/socket"
)

// answer knows a few names. One of them is too big for UDP.
func answer(request []byte, overTCP bool) []byte {
	var m dnsmessage.Message
	if m.Unpack(request) != nil {
		return nil
	}
	q := m.Questions[0]
	add := func(body dnsmessage.ResourceBody) {
		m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: body})
	}
	switch name := q.Name.String(); {
	case name == "four.lab.test." && q.Type == dnsmessage.TypeA:
		add(&dnsmessage.CNAMEResource{CNAME: dnsmessage.MustNewName("ab.")}) // as long as an address
		add(&dnsmessage.AResource{A: [4]byte{192, 0, 2, 4}})
	case name == "six.test." && q.Type == dnsmessage.TypeAAAA:
		add(&dnsmessage.AAAAResource{AAAA: netip.MustParseAddr("2001:db8::6").As16()})
	case name == "four.wild.test." && q.Type == dnsmessage.TypeAAAA:
		add(&dnsmessage.AAAAResource{AAAA: netip.MustParseAddr("2001:db8::4").As16()})
	case name == "six.test.wild.test." && q.Type == dnsmessage.TypeAAAA:
		add(&dnsmessage.AAAAResource{AAAA: netip.MustParseAddr("2001:db8::7").As16()})
	case name == "turns.test." && q.Type == dnsmessage.TypeA:
		for _, last := range []byte{3, 1, 3, 2} {
			add(&dnsmessage.AResource{A: [4]byte{192, 0, 2, last}})
		}
	case name == "tcp.test." && q.Type == dnsmessage.TypeA && overTCP:
		add(&dnsmessage.AResource{A: [4]byte{192, 0, 2, 8}})
	case name == "broken.test.":
		m.RCode = dnsmessage.RCodeServerFailure
	case name == "big.test." && q.Type == dnsmessage.TypeA:
		if m.Truncated = !overTCP; overTCP {
			add(&dnsmessage.AResource{A: [4]byte{192, 0, 2, 9}})
		}
	}
	m.Response = true
	reply, _ := m.Pack()
	return reply
}

// serve answers on 127.0.0.1, and stays silent on 127.0.0.2.
func serve(t *testing.T) uint16 {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { tcp.Close() })
	port := tcp.Addr().(*net.TCPAddr).AddrPort().Port()
	udp, err := net.ListenPacket("udp", tcp.Addr().String())
	if err != nil {
		return serve(t) // the port is taken for UDP
	}
	silent, err := net.ListenPacket("udp", fmt.Sprint("127.0.0.2:", port))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { udp.Close(); silent.Close() })
	go func() {
		for buf := make([]byte, 512); ; {
			n, from, err := udp.ReadFrom(buf)
			if err != nil {
				return
			}
			_, _ = udp.WriteTo([]byte("noise"), from)
			_, _ = udp.WriteTo(answer(buf[:n], false), from)
		}
	}()
	go func() {
		for conn, err := tcp.Accept(); err == nil; conn, err = tcp.Accept() {
			request, _ := receive(conn, socket.Stream)
			reply := answer(request, true)
			_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
			conn.Close()
		}
	}()
	return port
}

func TestLookup(t *testing.T) {
	dir := t.TempDir()
	r := Resolver{Hosts: filepath.Join(dir, "hosts"), Conf: filepath.Join(dir, "resolv.conf"), Port: serve(t)}
	if err := os.WriteFile(r.Hosts, []byte("::1 a Local\r\n127.0.0.1\tlocal # six.test\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	const good = "nameserver 127.0.0.1\n"
	for _, c := range []struct{ conf, name, want string }{
		{"", "local", "[127.0.0.1 ::1]"},
		{"", "none.test", "no name server in"},
		{good, "four", "127.0.0.1 has no address for it"},
		{good + "search other.test lab.test", "four", "[192.0.2.4]"},
		{good + "search lab.test", "four.", "has no address"},
		{good + "domain test", "four.lab", "[192.0.2.4]"},
		{good + "search " + strings.Repeat("x", 300), "six.test", "[2001:db8::6]"},
		{"nameserver 127.0.0.2\n" + good, "six.test", "[2001:db8::6]"},
		{"nameserver 127.0.0.3\n", "six.test", "127.0.0.3: connection refused"},
		{good, "big.test", "[192.0.2.9]"},
		{good, "turns.test", "[192.0.2.3 192.0.2.1 192.0.2.2]"},
		{good, "broken.test", "reports a failure"},
		{good + "options use-vc", "tcp.test", "[192.0.2.8]"},
		{good + "search wild.test\noptions rotate ndots:2", "six.test", "[2001:db8::7]"},
		{good + "search lab.test wild.test", "four", "[192.0.2.4]"}, // The two families name different hosts.
		{good + "nameserver 127.0.0.2", "none.test", "127.0.0.1 has no address"},
		{"\ufeffnameserver 127.0.0.1\r\n", "big.test", "[192.0.2.9]"},
	} {
		if err := os.WriteFile(r.Conf, []byte(c.conf), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(r.Lookup(t.Context(), c.name)); !strings.Contains(got, c.want) {
			t.Errorf("%q with %q: want %s, got %s", c.name, c.conf, c.want, got)
		}
	}
}

// A site's own server is listed first, and a public one may know the same name by another address.
func TestTheFirstServerWins(t *testing.T) {
	r := Resolver{Conf: filepath.Join(t.TempDir(), "resolv.conf"), Port: serve(t), No6: true}
	public, err := net.ListenPacket("udp", fmt.Sprint("127.0.0.4:", r.Port))
	if err != nil {
		t.Fatal(err)
	}
	defer public.Close()
	go func() {
		buf := make([]byte, 512)
		if n, from, err := public.ReadFrom(buf); err == nil {
			reply := answer(buf[:n], false)
			reply[len(reply)-1] = 200
			_, _ = public.WriteTo(reply, from)
		}
	}()
	if err := os.WriteFile(r.Conf, []byte("nameserver 127.0.0.4\nnameserver 127.0.0.1\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(r.Lookup(t.Context(), "four.lab.test")); got != "[192.0.2.200] <nil>" {
		t.Error(got)
	}
}

func TestAnyAnswers(t *testing.T) {
	r := Resolver{Port: serve(t)}
	working, silent := netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2")
	if !r.AnyAnswers(t.Context(), []netip.Addr{silent, working}) {
		t.Error("an empty reply from the second server does not count")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if r.AnyAnswers(ctx, []netip.Addr{silent}) {
		t.Error("a silent server counts")
	}
}
