package daemon

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/linux/store"
)

// lock keeps a second daemon from starting. A /run that cannot be written does not keep the first.
func lock() (unlock func(), err error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("only root may change the network; \"netup rehearse\" tries a configuration without privilege")
	}
	_ = os.MkdirAll(store.RunDir, 0o755)
	path := filepath.Join(store.RunDir, "lock")
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		if _, err := (client.Client{}).Status(context.Background()); err == nil {
			return nil, errRunning
		}
		return func() {}, nil
	}
	if errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return nil, errors.Join(errRunning, f.Close())
	}
	return func() { _ = f.Close() }, nil
}

var errRunning = errors.New("another netup is already running; \"netup reload\" makes it read its configuration again")
