package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/atomicfile"
)

// folder writes the files of one folder. In its maps the key is a path within the folder, and nil
// content removes the file.
type folder struct {
	path   string
	synced bool
	delay  time.Duration

	// writing is held across each round of writes, so that they reach the disk in order.
	writing sync.Mutex

	mu      sync.Mutex
	timer   *time.Timer
	pending map[string][]byte
	failed  map[string][]byte
	failure error
	damage  []string
	// spared are the unusable files that could not be set aside. They are not overwritten.
	spared map[string]bool
}

func newFolder(path string, synced bool, delay time.Duration) *folder {
	return &folder{
		path: path, synced: synced, delay: delay,
		pending: map[string][]byte{}, failed: map[string][]byte{}, spared: map[string]bool{},
	}
}

func (f *folder) enqueue(file string, data []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pending[file] = data
	f.schedule()
}

func (f *folder) retry() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.failed) > 0 {
		f.schedule()
	}
}

func (f *folder) schedule() {
	if f.timer == nil {
		f.timer = time.AfterFunc(f.delay, f.flush)
	}
}

// flush writes what is pending, and then what failed before.
func (f *folder) flush() {
	f.writing.Lock()
	defer f.writing.Unlock()

	f.mu.Lock()
	if f.timer != nil {
		f.timer.Stop()
	}
	pending := f.pending
	f.timer, f.pending = nil, map[string][]byte{}
	f.mu.Unlock()

	for file, data := range pending {
		_ = f.write(file, data) // kept in f.failure
	}
	// Only the holder of f.writing changes f.failed. Stopping at the first failure keeps a round
	// on a full disk short, however many files wait.
	for file, data := range f.failed {
		if f.write(file, data) != nil {
			return
		}
	}
}

func (f *folder) writeNow(file string, data []byte) error {
	defer f.retry()
	if data == nil && f.holdsNothingOf(file) {
		return nil // without waiting behind an fsync
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.write(file, data)
}

func (f *folder) holdsNothingOf(file string) bool {
	f.mu.Lock()
	_, waits := f.failed[file]
	f.mu.Unlock()
	return !waits && !exists(filepath.Join(f.path, file))
}

func (f *folder) write(file string, data []byte) error {
	f.mu.Lock()
	spared := f.spared[file]
	f.mu.Unlock()
	if spared {
		return nil
	}
	err := f.replace(filepath.Join(f.path, file), data)

	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.failed[file], f.failure = data, err
	} else {
		delete(f.failed, file)
	}
	return err
}

func (f *folder) replace(path string, data []byte) error {
	if data == nil {
		return atomicfile.Remove(path)
	}
	// Any user must be able to reach the control socket in the run folder.
	if err := os.MkdirAll(f.path, 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if f.synced {
		return atomicfile.WriteSynced(path, data, 0o600)
	}
	return atomicfile.Write(path, data, 0o600)
}

func (f *folder) noteDamage(text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if text = model.Printable(text); !slices.Contains(f.damage, text) {
		f.damage = append(f.damage, text)
	}
}

func (f *folder) hasDamage() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.damage) > 0
}

func (f *folder) problems() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := slices.Clone(f.damage)
	if len(f.failed) > 0 {
		// The bare cause keeps the text the same whichever file failed last.
		cause := f.failure
		if errno, ok := errors.AsType[syscall.Errno](cause); ok {
			cause = errno
		}
		list = append(list, fmt.Sprintf("cannot store state in %s: %v", f.path, cause))
	}
	return list
}
