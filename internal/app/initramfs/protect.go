package initramfs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/model"
)

// Protect keeps other users from an image that is about to get this machine's files. The builder's
// umask sees to a new image, but one that is overwritten keeps its mode, and some file systems have
// no modes. Protect fails if others could still read it, and a file of those sources is private.
func Protect(image string, from []model.Source) error {
	open, err := staysOpen(image)
	if err != nil || !open {
		return err
	}
	if _, sources := config.Load(config.Options{Standard: from, Cmdline: new("")}); sources.HasPrivateFile() {
		return fmt.Errorf("other users could read %s, and with it a network file that they may not; mount its file system with fmask=0077", image)
	}
	return nil
}

// staysOpen closes the image to other users, and reports whether its file system has ignored that.
func staysOpen(image string) (bool, error) {
	info, err := os.Stat(image)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return false, nil // A pipe or a device leads wherever root has chosen.
	case os.IsNotExist(err):
		probe, err := os.CreateTemp(filepath.Dir(image), ".netup")
		if err != nil {
			return false, err
		}
		defer os.Remove(probe.Name())
		defer probe.Close()
		image = probe.Name()
	}
	_ = os.Chmod(image, 0o600) // The mode that results is what counts.
	if info, err = os.Stat(image); err != nil {
		return false, err
	}
	const groupAndOthersRead fs.FileMode = 0o044
	return info.Mode()&groupAndOthersRead != 0, nil
}
