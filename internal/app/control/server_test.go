package control

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// backend tells what it was asked. Its waits and reloads last until release is closed.
type backend struct {
	asked   chan string
	release chan struct{}
}

func (b *backend) Status(context.Context, bool) (*client.Status, error) {
	return &client.Status{Online: true}, nil
}

func (b *backend) Wait(ctx context.Context, c world.Condition, waiting func([]client.Reason) error) error {
	if err := waiting([]client.Reason{{Code: "no-carrier", Text: fmt.Sprint(c)}}); err != nil {
		return err
	}
	return b.hold(ctx)
}

func (b *backend) hold(ctx context.Context) error {
	select {
	case <-b.release:
		return nil
	case <-ctx.Done():
		b.asked <- "cancelled"
		return ctx.Err()
	}
}

func (b *backend) Watch(context.Context, func(client.Event) error) error {
	return errors.New("too slow")
}
func (b *backend) Up(_ context.Context, links []string) error        { return b.note("up", links) }
func (b *backend) Down(_ context.Context, links []string) error      { return b.note("down", links) }
func (b *backend) Renew(_ context.Context, links []string) error     { return b.note("renew", links) }
func (b *backend) Confirm(context.Context) error                     { return b.note("confirm") }
func (b *backend) Leave(_ context.Context, how world.Handover) error { return b.note("leave", how) }

func (b *backend) Reload(ctx context.Context, dryRun bool, revertAfter time.Duration) ([]world.Difference, error) {
	_ = b.note("reload", dryRun, revertAfter)
	if err := b.hold(ctx); err != nil {
		return nil, err
	}
	return []world.Difference{{Link: "eth0", Text: "set mtu 9000"}}, b.note("reloaded")
}

func (b *backend) note(what ...any) error {
	b.asked <- strings.TrimSpace(fmt.Sprintln(what...))
	return nil
}

type fixture struct {
	*backend
	*Server
	t    *testing.T
	path string
	// uid is who the next connection comes from.
	uid atomic.Uint32
}

func serve(t *testing.T, uid uint32) *fixture {
	f := &fixture{t: t, path: filepath.Join(t.TempDir(), "s"), backend: &backend{make(chan string, 1000), make(chan struct{})}}
	f.uid.Store(uid)
	var err error
	if f.Server, err = listen(f.path, f.backend, func(*os.File) (uint32, error) { return f.uid.Load(), nil }); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) send(text string) *net.UnixConn {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: f.path})
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { conn.Close() })
	_, _ = io.WriteString(conn, text) // a refusal may come first
	return conn
}

func (f *fixture) expect(conn net.Conn, want string) {
	f.t.Helper()
	if line, err := bufio.NewReaderSize(oneByte{conn}, 16).ReadString('\n'); !strings.Contains(line, want) {
		f.t.Fatalf("want %s, got %q, %v", want, line, err)
	}
}

// oneByte keeps a buffer from reading past its line.
type oneByte struct{ io.Reader }

func (r oneByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:1]) }

const waitLine = `{"version":1,"op":"wait"}` + "\n"

func TestRequests(t *testing.T) {
	for _, c := range []struct {
		uid        uint32
		line, want string
	}{
		{1000, `{"version":1,"op":"status"}`, `{"data":{"online":true`},
		{1000, `{"version":1,"op":"status"}` + "\r", `{"data":{"online":true`},
		{1000, `{"version":1,"op":"wait","for":{"links":["eth0"],"route_to":["192.0.2.1"],"vrf":"red"}}`, `{[eth0] false [192.0.2.1] false red}`},
		{1000, `{"version":1,"op":"watch"}`, `{"error":{"code":"failed","text":"too slow"}}`},
		{1000, `{"version":1,"op":"up","links":["eth0"]}`, `"denied"`},
		{1000, `{"version":1,"op":"down","links":["eth0"]}`, `"denied"`},
		{1000, `{"version":1,"op":"reload","dry_run":true}`, `"denied"`},
		{1000, `{"version":1,"op":"renew","links":["eth0"]}`, `"denied"`},
		{0, `{"version":1,"op":"renew"}`, `"bad-request"`},
		{1000, `{"version":1,"op":"confirm"}`, `"denied"`},
		{1000, `{"version":1,"op":"leave","handover":"undo"}`, `"denied"`},
		{1000, `{"version":2,"op":"status","new":true}`, `"code":"version"`},
		{1000, `{"op":"status"}`, `"code":"version"`},
		{1000, `{"version":1,"op":"wait","for":{"sunrise":true}}`, `"bad-request"`},
		{1000, `{"version":1,"op":"wait","for":{"route_to":[""]}}`, `"bad-request"`},
		{1000, `{"version":1,"op":"dance"}`, `"bad-request"`},
		{1000, `status`, `"bad-request"`},
		{1000, strings.Repeat("x", maxRequest), `at most 16384 bytes`},
		{0, `{"version":1,"op":"down","links":["eth0"],"dry_run":true}`, `"bad-request"`},
		{0, `{"version":1,"op":"reload","revert_after":1e30}`, `"bad-request"`},
		{0, `{"version":1,"op":"leave"}`, `"bad-request"`},
	} {
		f := serve(t, c.uid)
		f.expect(f.send(c.line+"\n"), c.want)
		if len(f.asked) > 0 {
			t.Errorf("%s reached the daemon as %s", c.line, <-f.asked)
		}
	}
}

func TestAdmin(t *testing.T) {
	f := serve(t, 0)
	close(f.release)
	a, ctx := Admin{f.path}, t.Context()
	changes, err := a.Reload(ctx, true, 1500*time.Millisecond)
	if err := errors.Join(err, a.Up(ctx, []string{"a", "b"}), a.Down(ctx, []string{"c"}), a.Confirm(ctx)); err != nil {
		t.Fatal(err)
	}
	if want := []world.Difference{{Link: "eth0", Text: "set mtu 9000"}}; !slices.Equal(changes, want) {
		t.Errorf("got %v", changes)
	}
	for _, want := range []string{"reload true 1.5s", "reloaded", "up [a b]", "down [c]", "confirm"} {
		if got := <-f.asked; got != want {
			t.Errorf("want %q, got %q", want, got)
		}
	}
}

func TestWaitEndsWithItsClientButNotWithItsSendingSide(t *testing.T) {
	f := serve(t, 1000)
	stays, goes := f.send(waitLine), f.send(waitLine+"more")
	for _, conn := range []*net.UnixConn{stays, goes} {
		_ = conn.CloseWrite()
		f.expect(conn, "no-carrier")
	}
	goes.Close()
	<-f.asked
	close(f.release)
	f.expect(stays, `{"done":true}`)
}

func TestChangeOutlivesItsClient(t *testing.T) {
	f := serve(t, 0)
	f.send(`{"version":1,"op":"reload"}` + "\n").Close()
	<-f.asked
	close(f.release)
	if got := <-f.asked; got != "reloaded" {
		t.Error(got)
	}
}

func TestConnectionLimits(t *testing.T) {
	f := serve(t, 0)
	for uid := range uint32(maxAllUsers / maxPerUser) {
		f.uid.Store(1000 + uid)
		for range maxPerUser {
			f.expect(f.send(waitLine), "no-carrier")
		}
		f.expect(f.send(waitLine), `"busy"`)
	}
	f.uid.Store(2000)
	f.expect(f.send(waitLine), `"busy"`)
	f.uid.Store(0)
	f.expect(f.send(waitLine), "no-carrier")
}

func TestRequestRate(t *testing.T) {
	l, now := newLimits(), time.Now()
	ask := func(uid uint32) time.Duration {
		defer l.leave(uid)
		delay, _ := l.enter(uid, now)
		return delay
	}
	for i := range requestBurst + 5 {
		if got, want := ask(1000), time.Duration(max(0, i+1-requestBurst))*requestGap; got != want {
			t.Fatalf("request %d waits %v, not %v", i, got, want)
		}
	}
	if ask(0) != 0 || ask(1001) != 0 {
		t.Error("one user's flood delays another")
	}
	if now = now.Add(time.Minute); ask(1000) != 0 {
		t.Error("the debt is never paid")
	}
}

func TestCloseEndsWaitsAndStalledClients(t *testing.T) {
	f := serve(t, 1000)
	stalled, waiting := f.send(`{"vers`), f.send(waitLine)
	f.expect(waiting, "no-carrier")
	f.Close()
	f.expect(waiting, `"stopping"`)
	f.expect(stalled, `"stopping"`)
	if left, _ := os.ReadDir(filepath.Dir(f.path)); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestListen(t *testing.T) {
	f := serve(t, 0)
	for path, want := range map[string]os.FileMode{f.path: 0o666, rpc.RootPath(f.path): 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if _, err := Listen(f.path, f.backend); err == nil {
		t.Error("a second daemon took the socket")
	}
	f.Close()
	if err := os.WriteFile(f.path, nil, 0o600); err != nil { // as after kill -9
		t.Fatal(err)
	}
	next, err := Listen(f.path, f.backend)
	if err != nil {
		t.Fatal(err)
	}
	defer next.Close()
	if s, err := (client.Client{Socket: f.path}).Status(t.Context()); err != nil || !s.Online {
		t.Error(s, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"version":1,"op":"wait","for":{"route_to":["::1"]}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if req, err := decode(line); err == nil && req.Version != rpc.Version {
			t.Errorf("took version %d", req.Version)
		}
	})
}
