// Package inputtest holds files in memory, for the tests of the readers.
package inputtest

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/list"
)

// Null is the text of a file that is a link to /dev/null.
const Null = "-> /dev/null"

// Folders maps paths to texts. Each file is root's, with mode 0600, unless Modes says otherwise.
type Folders struct {
	Texts map[string]string
	Modes map[string]input.Access
}

// Read implements input.Files.
func (f Folders) Read(name string, limit int) (text, identity string, err error) {
	text, found := f.Texts[name]
	switch {
	case !found:
		return "", "", fs.ErrNotExist
	case text == Null:
		return "", "/dev/null", nil
	case len(text) > limit:
		return "", "", errors.New("it is too large")
	}
	return text, name, nil
}

// ReadHidden implements input.Files. A test writes input.Hidden itself.
func (f Folders) ReadHidden(path string, limit int) (string, error) {
	text, _, err := f.Read(path, limit)
	return text, err
}

// Glob implements input.Files.
func (f Folders) Glob(pattern string) []string {
	return slices.DeleteFunc(list.Keys(f.Texts), func(name string) bool {
		fits, _ := path.Match(pattern, name)
		return !fits
	})
}

// Access implements input.Folders.
func (f Folders) Access(name string) input.Access {
	if access, stated := f.Modes[name]; stated {
		return access
	}
	return input.Access{Mode: 0o600}
}
