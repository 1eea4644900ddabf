// Package input is all that the readers know of the machine. Package config records each answer,
// so that a stored configuration gives the same plan again.
package input

import (
	"io/fs"
	"strings"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/netup/netup/internal/core/model"
)

// The limits that all readers share.
const (
	// MaxText is the number of bytes in all the files of one source.
	MaxText = 32 << 20
	// MaxFiles is the number of files in one source.
	MaxFiles = 1 << 16
	MaxLinks = 1 << 16
	// MaxProblems is the number of each severity that is listed.
	MaxProblems = 10_000
)

// Files is a file system.
type Files interface {
	// Read returns a file's text, or an error if it has more than limit bytes.
	// The identity is equal for all paths that lead to that file. A link to /dev/null has that as its identity, and no text.
	Read(path string, limit int) (text, identity string, err error)
	// ReadHidden is Read for a file that may hold keys, which read as Hidden.
	ReadHidden(path string, limit int) (string, error)
	// Glob returns the paths that match a shell pattern, in sorted order and without folders.
	Glob(pattern string) []string
}

// Folders is the file system for formats that are made of [section] and key=value lines.
// In their texts, each secret value reads as Hidden, and comments are empty.
type Folders interface {
	Files
	// Access describes a file that Read has returned.
	Access(path string) Access
}

// Hidden stands for the value of a password or a private key.
const Hidden = model.Hidden

// Access says who may use a file.
type Access struct {
	// Mode has only the permission bits.
	Mode  fs.FileMode `json:"mode,omitempty"`
	Owner uint32      `json:"owner,omitempty"`
}

// Host holds the facts of the machine that a file can depend on.
type Host struct {
	// MachineID is the 32 hex digits of /etc/machine-id, or empty where the machine has none yet.
	// An initramfs has one only if it was built with the machine's files, and then it is the real root's.
	MachineID string
	// Name is the host name, or empty where the machine has none yet.
	Name string
	// Arguments are the words of the kernel command line, without their quotes.
	Arguments []string
	Initramfs bool
	// Virtualization returns what systemd-detect-virt prints, such as "kvm" or "none", or "" if that cannot be run.
	Virtualization func() string
}

// Decode drops a byte order mark and obeys it. Other text stays as it is, byte for byte.
func Decode(text string) (string, error) {
	text, _, err := transform.String(textunicode.BOMOverride(transform.Nop), text)
	return text, err
}

// CutLine returns the first line of a text and what follows it. A line ends with LF, CRLF or CR.
func CutLine(text string) (line, rest string) {
	end := strings.IndexAny(text, "\r\n")
	if end < 0 {
		return text, ""
	}
	return text[:end], strings.TrimPrefix(strings.TrimPrefix(text[end:], "\r"), "\n")
}

// Literal returns the shell pattern that matches only this text.
func Literal(text string) string {
	for _, special := range []string{`\`, "*", "?", "["} {
		text = strings.ReplaceAll(text, special, `\`+special)
	}
	return text
}
