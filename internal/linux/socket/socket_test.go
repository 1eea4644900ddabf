package socket

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// onLoopback returns a listener whose queue holds backlog+1 connections.
func onLoopback(t *testing.T, backlog int) (listener *os.File, at netip.AddrPort) {
	listener = must(Listen(netip.MustParseAddrPort("127.0.0.1:0")))
	t.Cleanup(func() { listener.Close() })
	_ = must(listener.SyscallConn()).Control(func(fd uintptr) {
		at = addrPort(must(syscall.Getsockname(int(fd))))
		_ = syscall.Listen(int(fd), backlog)
	})
	return listener, at
}

func TestDialTellsAnAnswerFromARefusal(t *testing.T) {
	listener, at := onLoopback(t, 1)
	near, far := must(Dial(t.Context(), Stream, at)), must(Accept(listener))
	must(far.WriteString("hello"))
	far.Close()
	if got := must(io.ReadAll(near)); string(got) != "hello" {
		t.Errorf("read %q", got)
	}
	near.Close()
	listener.Close()
	if _, err := Dial(t.Context(), Stream, at); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("a closed port gave %v", err)
	}
}

func TestDialEndsWithItsContext(t *testing.T) {
	_, at := onLoopback(t, 0)
	defer must(Dial(t.Context(), Stream, at)).Close() // fills the queue, so that the next gets no answer
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := Dial(ctx, Stream, at); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestClosingEndsAWait(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	listener := must(ListenUnix(path))
	near, far := must(DialUnix(Stream, path)), must(Accept(listener))
	defer near.Close()
	defer far.Close()
	go func() { _ = errors.Join(CloseRead(far), listener.Close()) }()
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("Read gave %v", err)
	}
	if _, err := Accept(listener); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Accept gave %v", err)
	}
	must(far.WriteString("still open"))
}
