package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// crowdedPause is the time between attempts on a socket whose queue is full.
	crowdedPause = 5 * time.Millisecond
	// Without inotify, Await looks every blindPause. With it, it still looks every
	// watchedPause, since mounting over a folder raises no event.
	blindPause   = 20 * time.Millisecond
	watchedPause = time.Second
)

// RootPath names the twin of a socket that only root can open. It has its own queue, which no user can fill.
func RootPath(path string) string { return path + ".root" }

// Dial connects to a running daemon.
func Dial(ctx context.Context, path string) (*net.UnixConn, error) {
	if os.Geteuid() == 0 {
		if conn, err := dial(ctx, RootPath(path)); err == nil {
			return conn, nil
		}
	}
	conn, err := dial(ctx, path)
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, fmt.Errorf("%w: nothing listens on %s", ErrNoDaemon, path)
	}
	return conn, err
}

func dial(ctx context.Context, path string) (*net.UnixConn, error) {
	for {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
		if !errors.Is(err, syscall.EAGAIN) {
			return conn, err
		}
		if err := Pause(ctx, crowdedPause); err != nil {
			return nil, err
		}
	}
}

// Await is Dial that waits for the daemon to start. It calls absent once if it has to wait.
func Await(ctx context.Context, path string, absent func()) (*net.UnixConn, error) {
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
