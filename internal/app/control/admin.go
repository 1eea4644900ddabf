package control

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/rpc"
)

// exitLimit is how long Leave waits for the daemon's process to end.
const exitLimit = 5 * time.Second

// OnlyHooksFailed begins the error of a reload whose changes have all been made. A line for each hook follows.
const OnlyHooksFailed = "the new configuration is in force, but not all of its hooks have worked:\n"

// Admin makes the requests that only root may make. Each is as in Backend, and
// fails with client.ErrNoDaemon if no daemon runs.
type Admin struct{ Socket string }

// Up starts links or aliases.
func (a Admin) Up(ctx context.Context, links []string) error {
	return rpc.Call[any](ctx, a.Socket, rpc.Request{Op: rpc.OpUp, Links: links}, nil)
}

// Down takes links or aliases down.
func (a Admin) Down(ctx context.Context, links []string) error {
	return rpc.Call[any](ctx, a.Socket, rpc.Request{Op: rpc.OpDown, Links: links}, nil)
}

// Renew renews the links' DHCP leases.
func (a Admin) Renew(ctx context.Context, links []string) error {
	return rpc.Call[any](ctx, a.Socket, rpc.Request{Op: rpc.OpRenew, Links: links}, nil)
}

// Reload makes the daemon read its configuration again.
func (a Admin) Reload(ctx context.Context, dryRun bool, revertAfter time.Duration) (changes []world.Difference, err error) {
	req := rpc.Request{Op: rpc.OpReload, DryRun: dryRun, RevertAfter: revertAfter.Seconds()}
	err = rpc.Call(ctx, a.Socket, req, func(more []world.Difference) error {
		changes = append(changes, more...)
		return nil
	})
	return changes, err
}

// Confirm keeps a reload that would otherwise be taken back.
func (a Admin) Confirm(ctx context.Context) error {
	return rpc.Call[any](ctx, a.Socket, rpc.Request{Op: rpc.OpConfirm}, nil)
}

// Leave hands the network over. It returns once the daemon has exited, so that another can start.
func (a Admin) Leave(ctx context.Context, how world.Handover) error {
	conn, err := rpc.Dial(ctx, a.Socket)
	if err != nil {
		return err
	}
	process := -1
	if cred, err := rpc.Peer(conn); err == nil {
		// This fails for a daemon in another PID namespace, whose exit is then not awaited.
		if fd, err := unix.PidfdOpen(int(cred.Pid), 0); err == nil {
			process = fd
			defer func() { _ = unix.Close(fd) }()
		}
	}
	err = rpc.Exchange[any](ctx, conn, rpc.Request{Op: rpc.OpLeave, Handover: string(how)}, nil)
	for err == nil && process >= 0 {
		_, waited := unix.Poll([]unix.PollFd{{Fd: int32(process), Events: unix.POLLIN}}, int(exitLimit.Milliseconds()))
		if !errors.Is(waited, unix.EINTR) {
			break
		}
	}
	return err
}
