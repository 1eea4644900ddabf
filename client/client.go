// Package client lets a program, such as a provisioning agent, ask the netup daemon
// about the network and wait for it. It needs no privilege.
package client

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/netup/netup/internal/linux/rpc"
)

// DefaultSocket is where the daemon listens.
const DefaultSocket = "/run/netup/control.sock"

// ErrNoDaemon says that no daemon is running. Test for it with errors.Is.
var ErrNoDaemon = rpc.ErrNoDaemon

// redialPause keeps a client from spinning on a daemon that is busy or keeps dying.
const redialPause = 10 * time.Millisecond

// Client talks to the daemon. The zero Client is ready to use, from any number of goroutines.
type Client struct {
	// Socket replaces DefaultSocket.
	Socket string
}

func (c Client) socket() string { return cmp.Or(c.Socket, DefaultSocket) }

// Status returns the state of the network. It does not wait for a daemon to start.
func (c Client) Status(ctx context.Context) (*Status, error) {
	var status Status
	err := rpc.Call(ctx, c.socket(), rpc.Request{Op: rpc.OpStatus}, func(s Status) error {
		status = s
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &status, nil
}

// Watch calls each with the machine's state and then with every change, until ctx ends or each
// returns an error. While no daemon runs, it reports one event with the code "no-daemon" and
// no time, and starts over when the daemon is back.
func (c Client) Watch(ctx context.Context, each func(Event) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	deliver := func(e Event) error {
		if err := each(e); err != nil {
			fail(err)
		}
		return ctx.Err()
	}
	absent := func() { _ = deliver(Event{Level: LevelWarning, Code: codeNoDaemon, Text: ErrNoDaemon.Error()}) }
	err := persist(ctx, c.socket(), rpc.Request{Op: rpc.OpWatch}, absent, deliver)
	return cmp.Or(context.Cause(ctx), err)
}

// persist repeats a request until a daemon has answered it in full.
func persist[T any](ctx context.Context, socket string, req rpc.Request, absent func(), each func(T) error) error {
	for {
		conn, err := rpc.Await(ctx, socket, absent)
		if err != nil {
			return err
		}
		err = rpc.Exchange(ctx, conn, req, each)
		pause := redialPause
		if refusal, ok := errors.AsType[*rpc.Error](err); ok && refusal.Code == rpc.CodeBusy {
			pause *= 20
		} else if !errors.Is(err, ErrNoDaemon) {
			return err
		}
		if err := rpc.Pause(ctx, pause); err != nil {
			return err
		}
	}
}

// The codes of the reasons that the client itself gives.
const (
	codeNoDaemon     = "no-daemon"
	codeUnresolved   = "unresolved"
	codeNoConnection = "no-connection"
)
