package control

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/rpc"
	"github.com/netup/netup/internal/linux/socket"
)

// MaxRevertAfter is the longest that a reload can wait for its confirmation.
const MaxRevertAfter = 7 * 24 * time.Hour

// session is one connection, which carries one request and its answer.
type session struct {
	server *Server
	conn   *os.File
	root   bool
}

func (c *session) serve(delay time.Duration) error {
	if delay > 0 {
		if err := rpc.Pause(c.server.stopping, delay); err != nil {
			return err
		}
	}
	req, err := c.read()
	if err != nil {
		return err
	}
	b := c.server.backend
	switch req.Op {
	case rpc.OpStatus:
		return c.status(c.whileConnected(c.server.stopped))
	case rpc.OpWait:
		if len(req.For.RouteTo) > maxTargets || slices.Contains(req.For.RouteTo, netip.Addr{}) {
			return refuse(rpc.CodeBadRequest, "route_to takes at most %d addresses, and no empty one", maxTargets)
		}
		waiting := func(chain []client.Reason) error { return c.send(append([]client.Reason{}, chain...)) }
		return b.Wait(c.whileConnected(c.server.stopping), world.Condition(req.For), waiting)
	case rpc.OpWatch:
		return b.Watch(c.whileConnected(c.server.stopping), func(e client.Event) error { return c.send(e) })
	case rpc.OpUp, rpc.OpDown, rpc.OpRenew, rpc.OpReload, rpc.OpConfirm, rpc.OpLeave:
		if !c.root {
			return refuse(rpc.CodeDenied, "only root may change the network; try it with sudo")
		}
		// A change outlives its client, whose SSH connection it may well cut.
		return c.change(c.server.stopped, req)
	}
	return refuse(rpc.CodeBadRequest, "unknown op %q", req.Op)
}

func (c *session) read() (rpc.Request, error) {
	limit := maxRequest
	if c.root {
		limit = maxRootRequest
	}
	_ = c.conn.SetReadDeadline(time.Now().Add(readLimit))
	stop := context.AfterFunc(c.server.stopping, func() { _ = socket.CloseRead(c.conn) })
	lines := bufio.NewScanner(c.conn)
	lines.Buffer(nil, limit)
	lines.Scan()
	if !stop() {
		return rpc.Request{}, context.Canceled
	}
	if lines.Err() != nil {
		return rpc.Request{}, refuse(rpc.CodeBadRequest, "send one line of at most %d bytes within %s", limit, readLimit)
	}
	_ = c.conn.SetReadDeadline(time.Time{})
	return decode(lines.Bytes())
}

// decode refuses an unknown field, since to ignore a part of a condition would end a wait too early.
func decode(line []byte) (req rpc.Request, err error) {
	fields := json.NewDecoder(bytes.NewReader(line))
	fields.DisallowUnknownFields()
	err = fields.Decode(&req)
	if req.Version != rpc.Version && (err == nil || req.Version != 0) {
		return req, refuse(rpc.CodeVersion, "the daemon speaks protocol version %d, not %d; after an upgrade, restart it", rpc.Version, req.Version)
	}
	if err != nil {
		return req, refuse(rpc.CodeBadRequest, "cannot read the request: %v", err)
	}
	return req, nil
}

func (c *session) status(ctx context.Context) error {
	var line []byte
	encode := func() error {
		status, err := c.server.backend.Status(ctx, c.root)
		if err == nil {
			line, err = json.Marshal(rpc.Reply[client.Status]{Data: status})
		}
		return err
	}
	var err error
	if c.root {
		err = encode()
	} else {
		err = c.server.limits.inTurn(ctx, encode)
	}
	if err != nil {
		return err
	}
	return c.write(line)
}

func (c *session) change(ctx context.Context, req rpc.Request) error {
	b := c.server.backend
	if req.DryRun && req.Op != rpc.OpReload {
		return refuse(rpc.CodeBadRequest, "dry_run is only for reload")
	}
	switch req.Op {
	case rpc.OpUp:
		return b.Up(ctx, req.Links)
	case rpc.OpDown:
		return b.Down(ctx, req.Links)
	case rpc.OpRenew:
		if len(req.Links) == 0 {
			return refuse(rpc.CodeBadRequest, "renew needs at least one link")
		}
		return b.Renew(ctx, req.Links)
	case rpc.OpConfirm:
		return b.Confirm(ctx)
	case rpc.OpReload:
		if req.RevertAfter < 0 || req.RevertAfter > MaxRevertAfter.Seconds() {
			return refuse(rpc.CodeBadRequest, "revert_after must be from 0 to %.0f seconds", MaxRevertAfter.Seconds())
		}
		changes, err := b.Reload(ctx, req.DryRun, time.Duration(req.RevertAfter*float64(time.Second)))
		if len(changes) > 0 {
			err = errors.Join(err, c.send(changes))
		}
		return err
	default:
		how := world.Handover(req.Handover)
		if how != world.HandoverAdopt && how != world.HandoverKeep && how != world.HandoverUndo {
			return refuse(rpc.CodeBadRequest, "handover must be adopt, keep or undo, not %q", how)
		}
		return b.Leave(ctx, how)
	}
}

// whileConnected returns a context that ends when the client has gone. One that has only shut down
// its sending side, as socat does, is still there. Nothing more is read, so sending more costs nothing.
func (c *session) whileConnected(parent context.Context) context.Context {
	ctx, cancel := context.WithCancel(parent)
	c.server.answering.Go(func() {
		defer cancel()
		if raw, err := c.conn.SyscallConn(); err == nil {
			_ = raw.Read(hungUp)
		}
	})
	return ctx
}

func hungUp(fd uintptr) bool {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd)}}, 0)
		if !errors.Is(err, unix.EINTR) {
			return n > 0
		}
	}
}

func (c *session) send(data any) error { return c.reply(rpc.Reply[any]{Data: &data}) }

func (c *session) reply(r rpc.Reply[any]) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return c.write(line)
}

func (c *session) write(line []byte) error {
	_ = c.conn.SetWriteDeadline(time.Now().Add(writeLimit))
	_, err := c.conn.Write(append(line, '\n'))
	if err != nil {
		_ = c.conn.Close() // nothing may follow half a line
	}
	return err
}

func (c *session) finish(err error) {
	refusal, known := errors.AsType[*rpc.Error](err)
	switch {
	case err == nil || known:
	case errors.Is(err, context.Canceled):
		refusal = refuse(rpc.CodeStopping, "the netup daemon is stopping")
	default:
		refusal = refuse(rpc.CodeFailed, "%v", err)
	}
	_ = c.reply(rpc.Reply[any]{Done: err == nil, Error: refusal})
	_ = c.conn.Close()
}

func refuse(code rpc.Code, format string, args ...any) *rpc.Error {
	return &rpc.Error{Code: code, Text: fmt.Sprintf(format, args...)}
}
