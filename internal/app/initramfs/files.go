package initramfs

import (
	"errors"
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
	// The other stored files hold earlier configurations, which the admin has not chosen to put there.
	files := sources.Files()
	for _, pattern := range []string{"duid.json", "links/*.json"} {
		paths, _ := filepath.Glob(filepath.Join(store.LibDir, pattern)) // the patterns are well formed
		files = append(files, paths...)
	}
	return files, nil
}
