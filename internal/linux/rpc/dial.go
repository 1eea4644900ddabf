package rpc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/netup/netup/internal/linux/socket"
)

const (
	// crowdedPause is the time between attempts on a socket whose queue is full.
	crowdedPause = 5 * time.Millisecond
	// Without inotify, Await looks every blindPause. With it, it still looks every
	// watchedPause, since neither an abstract socket nor a mount over the folder raises an event.
	blindPause   = 20 * time.Millisecond
	watchedPause = 250 * time.Millisecond
)

// RootPath names the twin of a socket that only root can open. It has its own queue, which no user can fill.
func RootPath(path string) string { return path + ".root" }

// AbstractPath names the socket of a daemon that could not make its file, as in a read-only or full /run.
func AbstractPath(path string) string { return "@" + path }

// Dial connects to a running daemon.
func Dial(ctx context.Context, path string) (*os.File, error) {
	if os.Geteuid() == 0 {
		if conn, err := dial(ctx, RootPath(path)); err == nil {
			return conn, nil
		}
	}
	conn, err := dial(ctx, path)
	if !errors.Is(err, syscall.ENOENT) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ECONNREFUSED) {
		return conn, err
	}
	// Any user can take an abstract name, so it is tried only once, and trusted only if root has it.
	if conn, err := socket.DialUnix(socket.Stream, AbstractPath(path)); err == nil {
		if peer, err := Peer(conn); err == nil && peer.Uid == 0 {
			return conn, nil
		}
		_ = conn.Close()
	}
	return nil, fmt.Errorf("%w: nothing listens on %s", ErrNoDaemon, path)
}

// Peer returns who is at the other end, as the kernel saw it when the connection was made.
func Peer(conn *os.File) (peer *syscall.Ucred, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	closed := raw.Control(func(fd uintptr) {
		peer, err = syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	})
	return peer, errors.Join(closed, err)
}

func dial(ctx context.Context, path string) (*os.File, error) {
	for {
		conn, err := socket.DialUnix(socket.Stream, path)
		if !errors.Is(err, syscall.EAGAIN) {
			return conn, err
		}
		if err := Pause(ctx, crowdedPause); err != nil {
			return nil, err
		}
	}
}

// Await is Dial that waits for the daemon to start. It calls absent once if it has to wait.
func Await(ctx context.Context, path string, absent func()) (*os.File, error) {
	conn, err := Dial(ctx, path)
	if !errors.Is(err, ErrNoDaemon) {
		return conn, err
	}
	absent()
	watcher := NewWatcher()
	defer watcher.Close()
	for {
		pause := blindPause
		if watcher.Add(filepath.Dir(path)) {
			pause = watchedPause
		}
		if conn, err := Dial(ctx, path); !errors.Is(err, ErrNoDaemon) {
			return conn, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-watcher.Changed:
		case <-time.After(pause):
		}
	}
}

// Pause sleeps until d has passed or ctx ends.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
