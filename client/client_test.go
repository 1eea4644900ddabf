package client_test

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/control"
	"github.com/netup/netup/internal/core/world"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// daemon is online, or else waits for ever.
type daemon struct {
	control.Backend
	online bool
	asked  chan world.Condition
}

func (d daemon) Wait(ctx context.Context, c world.Condition, waiting func([]client.Reason) error) error {
	if d.asked <- c; d.online {
		return nil
	}
	_ = waiting([]client.Reason{{Code: "no-carrier", Link: "eth0", Text: "no carrier"}})
	<-ctx.Done()
	return ctx.Err()
}

func (d daemon) Watch(ctx context.Context, event func(client.Event) error) error {
	_ = event(client.Event{Code: "state"})
	<-ctx.Done()
	return ctx.Err()
}

func start(t testing.TB, c client.Client, online bool) (*control.Server, chan world.Condition) {
	d := daemon{online: online, asked: make(chan world.Condition, 100)}
	server, err := control.Listen(c.Socket, d)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server, d.asked
}

// newClient's socket is in a folder that is not there yet.
func newClient(t testing.TB) client.Client {
	return client.Client{Socket: filepath.Join(t.TempDir(), "a/b/s")}
}

func TestWaitOutlastsTheDaemon(t *testing.T) {
	c := newClient(t)
	if _, err := c.Status(t.Context()); !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("got %v", err)
	}
	var codes []string
	var first *control.Server
	err := c.Wait(t.Context(), client.Condition{}, func(chain []client.Reason) {
		switch codes = append(codes, chain[0].Code); len(codes) {
		case 1:
			first, _ = start(t, c, false)
		case 2:
			first.Close()
		case 3:
			start(t, c, true)
		}
	})
	if want := []string{"no-daemon", "no-carrier", "no-daemon"}; err != nil || !slices.Equal(codes, want) {
		t.Errorf("got %v, %v", codes, err)
	}
}

func TestWaitSaysWhyItEnded(t *testing.T) {
	c := newClient(t)
	wait := func() error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		return c.Wait(ctx, client.Condition{}, func([]client.Reason) { cancel() })
	}
	if err := wait(); !errors.Is(err, context.Canceled) || !errors.Is(err, client.ErrNoDaemon) {
		t.Errorf("got %v", err)
	}
	start(t, c, false)
	if err := wait(); !errors.Is(err, context.Canceled) || err.Error() != "context canceled: eth0: no carrier" {
		t.Errorf("got %v", err)
	}
}

func TestWaitAsksForEachHostAndConnects(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	c := newClient(t)
	_, asked := start(t, c, true)
	cond := client.Condition{Links: []string{"eth0"}, RouteTo: []string{"[2001:db8::1]", "::ffff:192.0.2.1"}, Connect: listener.Addr().String()}
	if err := c.Wait(t.Context(), cond, nil); err != nil {
		t.Fatal(err)
	}
	for _, host := range []string{"2001:db8::1", "192.0.2.1", "127.0.0.1"} {
		if got := <-asked; got.RouteTo[0].String() != host || !slices.Equal(got.Links, cond.Links) {
			t.Errorf("want %s, got %v", host, got)
		}
	}
	if conn, err := listener.Accept(); err != nil || conn.Close() != nil {
		t.Error(err)
	}
}

func TestBadConditions(t *testing.T) {
	for _, cond := range []client.Condition{
		{Links: []string{""}}, {RouteTo: []string{""}}, {RouteTo: []string{"192.0.2.300"}}, {RouteTo: []string{"http://example.org/"}},
		{RouteTo: []string{"a..b"}}, {RouteTo: []string{"a b c"}}, {Connect: "example.org"}, {Connect: ":80"},
		{Connect: "example.org:0"}, {Connect: "example.org:65536"}, {Connect: "2001:db8::1:80"},
	} {
		if err := newClient(t).Wait(t.Context(), cond, nil); !errors.Is(err, client.ErrBadCondition) {
			t.Errorf("%v: got %v", cond, err)
		}
	}
}

func TestWatchStartsOverAndReturnsTheCallersError(t *testing.T) {
	c, enough := newClient(t), errors.New("enough")
	server, _ := start(t, c, true)
	var codes []string
	err := c.Watch(t.Context(), func(e client.Event) error {
		switch codes = append(codes, e.Code); len(codes) {
		case 1:
			server.Close()
		case 2:
			start(t, c, true)
		default:
			return enough
		}
		return nil
	})
	if want := []string{"state", "no-daemon", "state"}; !errors.Is(err, enough) || !slices.Equal(codes, want) {
		t.Errorf("got %v, %v", codes, err)
	}
}
