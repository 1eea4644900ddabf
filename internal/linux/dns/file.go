package dns

import (
	"fmt"
	"hash/adler32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/atomicfile"
)

const (
	// backupSuffix names the copy of a file that netup replaced. It comes back when the leases go.
	backupSuffix = ".before-netup"
	maxSymlinks  = 40
	maxFileSize  = 1 << 20
)

// resolvFile is /etc/resolv.conf as it was found.
type resolvFile struct {
	// path is where the symlinks lead. There may be no file there yet.
	path string
	text string
	// special marks what is not a regular file, such as /dev/null. netup leaves that alone.
	special bool
}

func (s *system) readResolvConf() (f resolvFile, err error) {
	if f.path, err = followSymlinks(s.path(resolvConf)); err != nil {
		return f, err
	}
	info, err := os.Stat(f.path)
	switch {
	case atomicfile.Absent(err):
		return f, nil
	case err != nil:
		return f, err
	case !info.Mode().IsRegular() || info.Size() > maxFileSize:
		f.special = true
		return f, nil
	}
	data, err := os.ReadFile(f.path)
	f.text = string(data)
	return f, err
}

// followSymlinks differs from filepath.EvalSymlinks in that the last one may dangle.
func followSymlinks(path string) (string, error) {
	for range maxSymlinks {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return "", fmt.Errorf("%s: %w", resolvConf, syscall.ELOOP)
}

// signed puts a header above the body. Its checksum shows whether someone has edited the file since.
func signed(body string) string {
	return fmt.Sprintf("# Written by netup (%08x). A lease replaces any edit; dns-* options do not.\n%s",
		adler32.Checksum([]byte(body)), body)
}

func (f resolvFile) isOurs() bool {
	_, body, _ := strings.Cut(f.text, "\n")
	return f.text == signed(body)
}

// directives returns the lines that begin with one of the keywords.
func directives(text string, keywords ...string) (found []string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if words := strings.Fields(line); len(words) > 0 && slices.Contains(keywords, words[0]) {
			found = append(found, strings.Join(words, " ")+"\n")
		}
	}
	return found
}

func (p *Publisher) writeFile(f resolvFile, sources []world.LinkDNS) error {
	all := merge(sources)
	theirs := f.text
	if f.isOurs() {
		backup, _ := os.ReadFile(f.path + backupSuffix) // there is none if netup made the file
		theirs = string(backup)
	}
	byHand := len(directives(theirs, "nameserver", "search", "domain", "options", "sortlist")) > 0
	mayReplace := p.initramfs || slices.ContainsFunc(sources, func(s world.LinkDNS) bool {
		return !s.Static && len(s.Servers) > 0
	})
	if all.Empty() || f.special || byHand && !mayReplace {
		p.withheld.Store(slices.ContainsFunc(sources, func(s world.LinkDNS) bool { return s.Static && !s.Empty() }))
		return f.restore(theirs)
	}

	body := lines(all)
	if len(all.Servers) == 0 {
		body += strings.Join(directives(theirs, "nameserver"), "")
	}
	if !f.isOurs() {
		f.backUp()
	}
	return f.replace(signed(body + strings.Join(directives(theirs, "options", "sortlist"), "")))
}

// backUp does what it can. On a full disk, name servers matter more than the copy.
func (f resolvFile) backUp() {
	if strings.TrimSpace(f.text) == "" {
		_ = atomicfile.Remove(f.path + backupSuffix)
	} else {
		_ = atomicfile.Write(f.path+backupSuffix, []byte(f.text), 0o644)
	}
}

// restore takes back what netup wrote, if anything.
func (f resolvFile) restore(theirs string) error {
	if !f.isOurs() {
		return nil
	}
	if theirs == "" {
		return f.replace(signed(""))
	}
	if err := f.replace(theirs); err != nil {
		return err
	}
	return atomicfile.Remove(f.path + backupSuffix)
}

func (f resolvFile) replace(text string) error {
	if text == f.text {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	err := atomicfile.Write(f.path, []byte(text), 0o644)
	if err != nil && f.overwrite(text) == nil {
		return nil
	}
	return err
}

// overwrite is for a file that a rename cannot replace: a bind mount, or one on a full disk. One
// write covers all the old text, so that a reader never finds the file empty or with a stale end.
func (f resolvFile) overwrite(text string) error {
	file, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.WriteString(file, text+strings.Repeat("\n", max(0, len(f.text)-len(text)))); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}
