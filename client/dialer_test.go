package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/netup/netup/internal/linux/resolve"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// nameServer knows config.test as 127.0.0.1. It loses the first question for lossy.test, and all for silent.test.
func nameServer(t *testing.T) uint16 {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		for buf, lost := make([]byte, 512), false; ; {
			n, from, err := conn.ReadFrom(buf)
			var m dnsmessage.Message
			if err != nil || m.Unpack(buf[:n]) != nil {
				return
			}
			q := m.Questions[0]
			switch name := q.Name.String(); {
			case name == "silent.test.":
				continue
			case name == "broken.test.":
				m.RCode = dnsmessage.RCodeServerFailure
			case q.Type != dnsmessage.TypeA:
			case name == "lossy.test." && !lost:
				lost = true
				continue
			case name == "config.test." || name == "lossy.test.":
				m.Answers = []dnsmessage.Resource{{
					Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
				}}
			}
			m.Response = true
			reply, _ := m.Pack()
			_, _ = conn.WriteTo(reply, from)
		}
	}()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Port()
}

func testResolver(t *testing.T, hosts string) Resolver {
	dir := t.TempDir()
	source := resolve.Resolver{Hosts: filepath.Join(dir, "hosts"), Conf: filepath.Join(dir, "resolv.conf"), Port: nameServer(t)}
	must(t, os.WriteFile(source.Hosts, []byte(hosts), 0o644))
	must(t, os.WriteFile(source.Conf, []byte("nameserver 127.0.0.1\nsearch test\n"), 0o644))
	return Resolver{&source}
}

func listen(t *testing.T) (port string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

func TestResolver(t *testing.T) {
	r := testResolver(t, "fe80::1%missing0 both\n127.0.0.9 both\n::1 both\n")
	for _, c := range []struct{ network, host, want string }{
		{"ip", "config", "[127.0.0.1]"},
		{"ip", "lossy.test", "[127.0.0.1]"},
		{"ip4", "both", "[127.0.0.9]"},
		{"ip", "both", "fe80::1%missing0]"}, // It has no route, and so comes last.
		{"ip", "::ffff:127.0.0.7", "[127.0.0.7]"},
		{"ip6", "127.0.0.7", "no such host"},
		{"ip6", "config", "has no address"},
		{"tcp", "config", "unknown network"},
	} {
		if got := fmt.Sprint(r.LookupNetIP(t.Context(), c.network, c.host)); !strings.Contains(got, c.want) {
			t.Errorf("%s %s: want %s, got %s", c.network, c.host, c.want, got)
		}
	}
	if got := fmt.Sprint(r.LookupHost(t.Context(), "config")) + fmt.Sprint(r.LookupIPAddr(t.Context(), "fe80::1%lo")); got != "[127.0.0.1] <nil>[{fe80::1 lo}] <nil>" {
		t.Error(got)
	}
}

func TestDialerErrors(t *testing.T) {
	d := Dialer{hosts: testResolver(t, "")}
	for host, want := range map[string]net.DNSError{
		"none.test":   {IsNotFound: true},
		"bad name":    {IsNotFound: true},
		"broken.test": {IsTemporary: true},
		"silent.test": {IsTemporary: true, IsTimeout: true},
	} {
		if d.Timeout = 0; want.IsTimeout {
			d.Timeout = 10 * time.Millisecond
		}
		_, err := d.Dial("tcp", host+":80")
		got, _ := errors.AsType[*net.DNSError](err)
		if got == nil || got.Name != host || got.IsNotFound != want.IsNotFound || got.IsTemporary != want.IsTemporary || got.IsTimeout != want.IsTimeout {
			t.Errorf("%s: got %#v", host, got)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := d.DialContext(ctx, "tcp", "silent.test:80"); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
	if _, err := d.Dial("tcp", "config"); err == nil || !strings.Contains(err.Error(), "missing port") {
		t.Errorf("with no port: %v", err)
	}
}

func TestDialerNetworks(t *testing.T) {
	d, port := Dialer{hosts: testResolver(t, "")}, listen(t)
	path := filepath.Join(t.TempDir(), "a:1")
	l, err := net.Listen("unix", path)
	must(t, err)
	defer l.Close()
	for network, address := range map[string]string{"tcp": "config:" + port, "tcp4": "127.0.0.1:" + port, "udp": "config:" + port, "unix": path} {
		conn, err := d.Dial(network, address)
		must(t, err)
		if got, want := conn.RemoteAddr().String(), strings.Replace(address, "config", "127.0.0.1", 1); got != want {
			t.Errorf("%s leads to %s, want %s", network, got, want)
		}
		conn.Close()
	}
}

func TestDialerGoesOnToTheNextAddress(t *testing.T) {
	d, port := Dialer{hosts: testResolver(t, "127.0.0.2 far gone\n127.0.0.3 far\n127.0.0.1 far\n")}, listen(t)
	var attempts atomic.Int32
	// 127.0.0.2 refuses, and 127.0.0.3 hangs.
	d.ControlContext = func(ctx context.Context, _, address string, _ syscall.RawConn) error {
		if attempts.Add(1); strings.HasPrefix(address, "127.0.0.3:") {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	conn, err := d.Dial("tcp", "far:"+port)
	must(t, err)
	conn.Close()
	if attempts.Load() < 2 {
		t.Errorf("%d attempts", attempts.Load())
	}
	if _, err := d.Dial("tcp", "gone:"+port); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("got %v", err)
	}
}

func TestFamiliesTakeTurns(t *testing.T) {
	var addrs []netip.Addr
	for text := range strings.FieldsSeq("192.0.2.1 192.0.2.2 192.0.2.3 2001:db8::1") {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	if got := fmt.Sprint(alternating(addrs)); got != "[192.0.2.1 2001:db8::1 192.0.2.2 192.0.2.3]" {
		t.Error(got)
	}
}
