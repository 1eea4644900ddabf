package guest

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/test/internal/lab"
)

//go:embed init.sh
var initScript []byte

// buildInitramfs returns just enough to mount the tree: busybox, its libraries,
// and the modules for 9p and overlays, numbered in the order of loading.
func buildInitramfs() ([]byte, error) {
	modules, err := modulesFor("virtio_pci", "9pnet_virtio", "9p", "overlay")
	if err != nil {
		return nil, err
	}
	files := map[string]string{
		"busybox":                    "usr/bin/busybox",
		"lib64/ld-linux-x86-64.so.2": "usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2",
		"lib/libc.so.6":              "usr/lib/x86_64-linux-gnu/libc.so.6",
		"lib/libresolv.so.2":         "usr/lib/x86_64-linux-gnu/libresolv.so.2",
	}
	for i, module := range modules {
		files[fmt.Sprintf("%02d-%s", i, path.Base(module))] = module
	}

	var archive cpio
	archive.add("lib", unix.S_IFDIR, nil)
	archive.add("lib64", unix.S_IFDIR, nil)
	archive.add("init", unix.S_IFREG, initScript)
	for name, source := range files {
		data, err := os.ReadFile(filepath.Join(lab.Tree(), source))
		if err != nil {
			return nil, err
		}
		archive.add(name, unix.S_IFREG, data)
	}
	archive.add("TRAILER!!!", 0, nil)
	return archive.Bytes(), nil
}

// modulesFor returns paths in the tree, each after those that it depends on.
func modulesFor(names ...string) (paths []string, err error) {
	version, err := KernelVersion()
	if err != nil {
		return nil, err
	}
	args := append([]string{lab.Tree(), "/usr/sbin/modprobe", "--show-depends", "--all", "--set-version", version}, names...)
	out, err := exec.Command("chroot", args...).Output()
	if err != nil {
		return nil, fmt.Errorf("listing kernel modules: %w", err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); fields[0] == "insmod" && !seen[fields[1]] {
			seen[fields[1]] = true
			paths = append(paths, fields[1])
		}
	}
	return paths, nil
}

// cpio is an archive in the "newc" format.
type cpio struct{ bytes.Buffer }

func (c *cpio) add(name string, kind int, data []byte) {
	c.WriteString("070701")
	// inode, mode, uid, gid, links, time, size, four device numbers, name size, checksum
	for _, field := range []int{0, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0} {
		fmt.Fprintf(c, "%08x", field)
	}
	for _, part := range [][]byte{[]byte(name + "\x00"), data} {
		c.Write(part)
		c.Write(make([]byte, -c.Len()&3))
	}
}
