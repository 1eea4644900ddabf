package initramfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/model"
	"github.com/netup/netup/internal/store"
)

// Files lists what an image needs to bring the network up as this machine does: the interfaces
// file, all that it sources, and the stored identities, so that DHCP gives the same address.
func Files() ([]string, error) {
	if _, err := os.Stat(config.DefaultFile); err != nil {
		return nil, err
	}
	plan, sources := config.Load(config.Options{Cmdline: new("")})
	var faults []error
	for _, p := range plan.Problems {
		if p.Severity == model.Error {
			faults = append(faults, errors.New(p.String()))
		}
	}
	files := sources.Files()
	err := filepath.WalkDir(store.LibDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, path)
		}
		return ignore(err, fs.ErrNotExist)
	})
	return files, errors.Join(append(faults, err)...)
}
