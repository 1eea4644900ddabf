package initramfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/linux/store"
)

// Files lists what an image needs to bring the network up as this machine does: the interfaces
// file, all that it sources, and the stored identities, so that DHCP gives the same address.
func Files() ([]string, error) {
	if _, err := os.Stat(config.DefaultFile); err != nil {
		return nil, err
	}
	plan, sources := config.Load(config.Options{Cmdline: new("")})
	if len(plan.Blockers(nil)) > 0 {
		return nil, errors.New(strings.Join(plan.Errors(), "\n"))
	}
	files := sources.Files()
	err := filepath.WalkDir(store.LibDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, path)
		}
		return ignore(err, fs.ErrNotExist)
	})
	return files, err
}
