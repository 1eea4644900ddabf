// Package atomicfile replaces a file so that a reader sees either all of the old or all of the new.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Write replaces a file without waiting for the disk. A path has one writer at a time.
func Write(path string, data []byte, mode fs.FileMode) error {
	return replace(path, data, mode, false)
}

// WriteSynced is Write for a file that must outlast a power cut.
func WriteSynced(path string, data []byte, mode fs.FileMode) error {
	if err := replace(path, data, mode, true); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// Remove deletes a file if there is one. It looks first, because a read-only file system refuses
// to unlink even a name that it does not hold.
func Remove(path string) error {
	if _, err := os.Lstat(path); Absent(err) {
		return nil
	}
	return os.Remove(path)
}

// Absent reports whether an error means only that there is no such file.
func Absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func replace(path string, data []byte, mode fs.FileMode, synced bool) error {
	// The name is fixed, so that a writer that is killed leaves at most one behind.
	temp := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".netup-new")
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, mode)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Chmod(mode) // whatever the umask
	}
	if err == nil && synced {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		os.Remove(temp)
	}
	return err
}
