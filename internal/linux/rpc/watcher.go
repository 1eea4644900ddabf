package rpc

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

const changes = syscall.IN_CREATE | syscall.IN_MOVED_TO | syscall.IN_CLOSE_WRITE | syscall.IN_DELETE_SELF |
	syscall.IN_DELETE | syscall.IN_MOVED_FROM | syscall.IN_MOVE_SELF

// Watcher tells when a file appears, is written, is replaced or goes.
type Watcher struct {
	// Changed may also fire for other files.
	Changed chan struct{}
	fd      int
	file    *os.File
}

// NewWatcher never fails. Where the user has no inotify instance left, Add reports false.
func NewWatcher() *Watcher {
	w := &Watcher{Changed: make(chan struct{}, 1)}
	var err error
	if w.fd, err = syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK); err == nil {
		w.file = os.NewFile(uintptr(w.fd), "inotify")
		go w.read()
	}
	return w
}

func (w *Watcher) read() {
	for buf := make([]byte, 4096); ; {
		if _, err := w.file.Read(buf); err != nil {
			return
		}
		select {
		case w.Changed <- struct{}{}:
		default:
		}
	}
}

// Add watches a file or folder, or its nearest ancestor that exists. Call it again after each change.
func (w *Watcher) Add(path string) bool {
	if w.file == nil {
		return false
	}
	watch := func() error {
		_, err := syscall.InotifyAddWatch(w.fd, path, changes)
		return err
	}
	err := watch()
	if parent := filepath.Dir(path); errors.Is(err, syscall.ENOENT) && parent != path {
		watched := w.Add(parent)
		_ = watch() // it may have appeared before its parent was watched
		return watched
	}
	return err == nil
}

// Close does not wait, because the kernel takes some 10 ms to close an inotify instance.
func (w *Watcher) Close() {
	if w.file != nil {
		go func() { _ = w.file.Close() }()
	}
}
