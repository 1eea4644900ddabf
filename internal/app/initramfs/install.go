package initramfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/store"
)

// besideSources are the patterns of other files that an image needs: the stored identities, so that DHCP
// gives the same address. The other stored files hold earlier configurations, which the admin has not chosen to put there.
var besideSources = []string{store.LibDir + "/duid.json", store.LibDir + "/links/*.json"}

// nicNames are the patterns of the files by which udev gives the NICs the names that netplan's output expects.
var nicNames = []string{
	"/run/systemd/network/*.link", "/run/systemd/network/*.link.d/*.conf",
	"/etc/systemd/network/*.link", "/etc/systemd/network/*.link.d/*.conf",
}

// Install gives the image that is being built under root what it needs to bring the network up as
// this machine's files of those sources do. It returns the aliases of the kernel modules for their links.
func Install(root string, from []model.Source) (modules []string, err error) {
	if slices.Contains(from, model.Interfaces) {
		if _, err := os.Stat(config.DefaultFile); err != nil {
			return nil, err
		}
	}
	plan, sources := config.Load(config.Options{Standard: from, Cmdline: new("")})
	if len(plan.Blockers(nil)) > 0 {
		return nil, errors.New(strings.Join(plan.Errors(), "\n"))
	}
	stated := []model.Source{model.Interfaces}
	for _, l := range plan.Links {
		if l.Kind != "" && !l.Broken {
			modules = list.Add(modules, "rtnl-link-"+l.Kind)
		}
		if isWired(l) {
			stated = list.Add(stated, l.Source)
		}
	}
	patterns := besideSources
	for _, source := range from {
		if !slices.Contains(stated, source) {
			return nil, fmt.Errorf(`this machine's %s configure no NIC; where netplan writes them, run "netplan generate" first`, filesOf(source))
		}
		if source != model.Interfaces {
			patterns = slices.Concat(besideSources, nicNames)
		}
	}
	copies, err := sources.Copies()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range paths {
			text, failed := os.ReadFile(path)
			copies, err = append(copies, config.Copy{Path: path, Text: string(text), Mode: 0o600}), errors.Join(err, failed)
		}
	}
	for i := range copies {
		err = errors.Join(err, place(root, &copies[i]))
	}
	return modules, err
}

// isWired tells the admin's links from those of the files that systemd ships for containers and Wi-Fi.
func isWired(l *model.Link) bool {
	return l.Name != model.Loopback && !l.Broken && !strings.Contains(l.Pos.File, "/lib/systemd/network/80-")
}

func filesOf(source model.Source) string {
	if source == model.Networkd {
		return "networkd files"
	}
	return source.String()
}

// place writes a copy. The boot mounts an empty /run, so what lies there moves to another of its format's folders.
func place(root string, c *config.Copy) error {
	path, volatile := strings.CutPrefix(c.Path, "/run/")
	switch {
	case !volatile:
	case c.Source == model.Keyfiles && !strings.HasPrefix(filepath.Base(path), "netplan-"):
		return nil // NetworkManager has made it for this boot alone.
	case c.Source == model.Keyfiles:
		path = "/usr/lib/" + path
	case strings.HasPrefix(path, "systemd/"):
		path = "/usr/local/lib/" + path
	default:
		path = c.Path
	}
	path = filepath.Join(root, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// The builder may have put a link there, which leads out of the image.
	if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
		return err
	}
	if c.Null {
		return os.Symlink(os.DevNull, path)
	}
	return errors.Join(os.WriteFile(path, []byte(c.Text), 0o600), os.Chmod(path, c.Mode))
}
