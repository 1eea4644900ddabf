package config

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"os"

	"github.com/netup/netup/config/cmdline"
	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Sources is all that one Load has read. It can be stored as JSON, whatever bytes the texts hold.
type Sources struct {
	path            string
	initramfs       bool
	cmdline         string
	cmdlineProblems []model.Problem
	ibft            cmdline.IBFT
	files           []file
	listings        []listing
	loans           []loan
	choices         []choice
	// host is nil unless a source has folders.
	host *hostFacts
}

// file is the outcome of reading one path.
type file struct {
	Path     raw `json:"path"`
	Identity raw `json:"identity,omitempty"`
	Text     raw `json:"text,omitempty"`
	// Fault says why there is no text. Absent is set for the default file, which need not exist.
	Fault  raw  `json:"fault,omitempty"`
	Absent bool `json:"absent,omitempty"`
	// Public is set when every user could read the text.
	Public bool `json:"public,omitempty"`

	// unhidden is the whole text of a file that holds a tunnel's key, in the process that has read it.
	unhidden model.Secret

	// An interfaces file has none of the fields below. A path that ends in a slash is a folder, and has no text.

	Source model.Source `json:"source,omitempty"`
	Access input.Access `json:"access,omitzero"`
	// Modified is the time of a file that holds a tunnel's key. The text does not show that the key has changed.
	Modified int64 `json:"modified_ns,omitempty"`
}

// listing is what one shell pattern matched.
type listing struct {
	Pattern raw   `json:"pattern"`
	Paths   []raw `json:"paths"`
}

// raw is text that JSON holds in base64, since it would mend bytes that are not UTF-8.
type raw string

func (r raw) MarshalText() ([]byte, error) {
	return base64.StdEncoding.AppendEncode(nil, []byte(r)), nil
}

func (r *raw) UnmarshalJSON(data []byte) error {
	var text []byte
	err := json.Unmarshal(data, &text)
	*r = raw(text)
	return err
}

func texts(list []raw) (all []string) {
	for _, text := range list {
		all = append(all, string(text))
	}
	return all
}

// stored is the JSON form of Sources.
type stored struct {
	Path            raw             `json:"path"`
	Initramfs       bool            `json:"initramfs,omitempty"`
	Cmdline         raw             `json:"cmdline"`
	CmdlineProblems []model.Problem `json:"cmdline_problems,omitempty"`
	IBFT            cmdline.IBFT    `json:"ibft,omitempty"`
	Files           []file          `json:"files"`
	Listings        []listing       `json:"listings,omitempty"`
	Loans           []loan          `json:"loans,omitempty"`
	Choices         []choice        `json:"choices,omitempty"`
	Host            *hostFacts      `json:"host,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (s Sources) MarshalJSON() ([]byte, error) {
	return json.Marshal(stored{raw(s.path), s.initramfs, raw(s.cmdline), s.cmdlineProblems, s.ibft, s.files, s.listings, s.loans, s.choices, s.host})
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Sources) UnmarshalJSON(data []byte) error {
	var v stored
	if err := json.Unmarshal(data, &v); err != nil {
		return err
	}
	if slices.ContainsFunc(v.Loans, func(l loan) bool { return l.From == nil }) {
		return errors.New("a loan has no files")
	}
	for i := range v.Files {
		if v.Files[i].Source == model.Interfaces {
			v.Files[i].hideTypedKeys() // An earlier release has stored them.
		}
	}
	*s = Sources{string(v.Path), v.Initramfs, string(v.Cmdline), v.CmdlineProblems, v.IBFT, v.Files, v.Listings, v.Loans, v.Choices, v.Host}
	return nil
}

// Digest tells whether two Sources hold the same texts. It finds edits, not forgeries.
func (s *Sources) Digest() string {
	sum, piece := fnv.New128a(), make([]byte, 1024)
	fmt.Fprintf(sum, "%t %q %q\n", s.initramfs, s.cmdline, s.ibft)
	for _, f := range s.files {
		fmt.Fprintf(sum, "%q %q %d ", f.Path, f.Fault, len(f.Text))
		// In pieces, so that a large text is not copied.
		for text := f.Text; text != ""; text = text[min(len(text), len(piece)):] {
			_, _ = sum.Write(piece[:copy(piece, text)])
		}
		fmt.Fprintln(sum)
		if f.Source != model.Interfaces {
			fmt.Fprintln(sum, f.Source, f.Access, f.Modified)
		}
	}
	for _, l := range s.loans {
		fmt.Fprintf(sum, "%q %t %s\n", l.Names, l.LastWorking, l.From.Digest())
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Name is what a message calls the files.
func (s *Sources) Name() string {
	if s.host != nil || slices.ContainsFunc(s.files, func(f file) bool { return f.Source == keyFileSource }) {
		return "the configuration"
	}
	return s.path
}

// SamePlaces reports whether both were told to read the same file and folders.
func (s *Sources) SamePlaces(other *Sources) bool {
	return s.path == other.path && fmt.Sprint(s.choices) == fmt.Sprint(other.choices)
}

// Files returns the paths of the files of all sources, as far as they could be read.
func (s *Sources) Files() []string {
	var paths []string
	for i := range s.files {
		if f := &s.files[i]; f.Fault == "" && !f.Absent && !f.isFolder() && (f.Path != os.DevNull || s.host == nil) {
			paths = append(paths, string(f.Path))
		}
	}
	return paths
}

func (s *Sources) isMainFile(f *file) bool {
	return string(f.Path) == s.path && !f.Absent && s.path != os.DevNull
}
