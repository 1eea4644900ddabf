package lab

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// ReadFile returns the text of one of the host's files, or "" if there is none.
func (h *Host) ReadFile(path string) string {
	h.t.Helper()
	var data []byte
	err := h.Do(func() (err error) {
		data, err = os.ReadFile(path)
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		must(h.t, err)
	}
	return string(data)
}

// Exists reports whether the host has something at path.
func (h *Host) Exists(path string) bool {
	return h.Do(func() error { _, err := os.Lstat(path); return err }) == nil
}

// WriteFile writes a file on the host, and the directories that lead to it.
func (h *Host) WriteFile(path, text string) {
	h.t.Helper()
	h.write(path, []byte(text), 0o644)
}

// WriteScript writes an executable shell script on the host.
func (h *Host) WriteScript(path, body string) {
	h.t.Helper()
	h.write(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755)
}

// Install copies a program from the real machine to path on the host.
func (h *Host) Install(source, path string) {
	h.t.Helper()
	data, err := os.ReadFile(source)
	must(h.t, err)
	h.write(path, data, 0o755)
}

// Outside returns the path by which a host's programs can read a file of the
// real machine.
func Outside(path string) string { return fmt.Sprintf("/proc/%d/root%s", os.Getpid(), path) }

// Sysctl sets a kernel parameter, named as in "net/ipv4/ip_forward".
func (h *Host) Sysctl(name, value string) {
	h.t.Helper()
	h.WriteFile("/proc/sys/"+name, value)
}

func (h *Host) write(path string, data []byte, mode fs.FileMode) {
	h.t.Helper()
	must(h.t, h.Do(func() error {
		// A child forked by a parallel test would inherit the descriptor,
		// and executing the file would fail with ETXTBSY.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, mode))
	}))
}
