// Package access tells which files every user may read.
package access

import (
	"os"
	"path/filepath"
	"syscall"
)

// Public reports whether every user may read the file. In doubt it says no.
func Public(path string) bool {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil || !grantsAll(path, 0o044) {
		return false
	}
	for path != "/" {
		if path = filepath.Dir(path); !grantsAll(path, 0o011) {
			return false
		}
	}
	return true
}

// grantsAll looks for an ACL too, since one may shut out a user whom the mode lets in.
func grantsAll(path string, bits os.FileMode) bool {
	info, err := os.Stat(path)
	aclSize, _ := syscall.Getxattr(path, "system.posix_acl_access", nil) // fails where there is none
	return err == nil && info.Mode()&bits == bits && aclSize <= 0
}
