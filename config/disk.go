package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// readFile reads a plain file of at most limit bytes. The null device reads as empty.
// Anything else is refused unopened, since opening a FIFO blocks and opening a device may act on it.
func readFile(path string, limit int) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", cause(err)
	}
	if !info.Mode().IsRegular() {
		if null, err := os.Stat(os.DevNull); err == nil && os.SameFile(info, null) {
			return "", nil
		}
		return "", fmt.Errorf("it is %s, not a plain file", describe(info.Mode()))
	}
	tooLarge := fmt.Errorf("it is too large: the size limit leaves room for %d bytes", limit)
	if info.Size() > int64(limit) {
		return "", tooLarge
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", cause(err)
	}
	defer f.Close()
	var text strings.Builder
	text.Grow(int(info.Size()))
	if _, err := io.Copy(&text, io.LimitReader(f, int64(limit)+1)); err != nil {
		return "", cause(err)
	}
	if text.Len() > limit {
		return "", tooLarge
	}
	return text.String(), nil
}

// cause drops the path from an error, since the reader's message has it.
func cause(err error) error {
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		return fault.Err
	}
	return err
}

func describe(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "a folder"
	case mode&fs.ModeNamedPipe != 0:
		return "a FIFO"
	case mode&fs.ModeSocket != 0:
		return "a socket"
	}
	return "a device"
}

// identify returns the same text for all paths that lead to one file.
func identify(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// glob leaves out folders and dangling links. A path that cannot be examined stays, so that reading it tells why.
func glob(pattern string) []raw {
	matches, _ := filepath.Glob(pattern) // The reader has checked the pattern.
	var paths []raw
	for _, path := range matches {
		if info, err := os.Stat(path); err == nil && !info.IsDir() || err != nil && !errors.Is(err, fs.ErrNotExist) {
			paths = append(paths, raw(path))
		}
	}
	return paths
}

// probeFolder returns why a folder cannot be listed.
func probeFolder(path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return cause(err)
	}
	return f.Close()
}
