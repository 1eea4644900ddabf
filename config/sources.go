package config

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"slices"

	"github.com/netup/netup/config/cmdline"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/access"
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
}

// listing is what one shell pattern matched.
type listing struct {
	Pattern raw   `json:"pattern"`
	Paths   []raw `json:"paths"`
}

// raw is text that JSON holds in base64, since it would mend bytes that are not UTF-8.
type raw string

func (r raw) MarshalJSON() ([]byte, error) { return json.Marshal([]byte(r)) }

func (r *raw) UnmarshalJSON(data []byte) error {
	var text []byte
	err := json.Unmarshal(data, &text)
	*r = raw(text)
	return err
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
}

// MarshalJSON implements json.Marshaler.
func (s Sources) MarshalJSON() ([]byte, error) {
	return json.Marshal(stored{raw(s.path), s.initramfs, raw(s.cmdline), s.cmdlineProblems, s.ibft, s.files, s.listings, s.loans})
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
	*s = Sources{string(v.Path), v.Initramfs, string(v.Cmdline), v.CmdlineProblems, v.IBFT, v.Files, v.Listings, v.Loans}
	return nil
}

// Digest tells whether two Sources hold the same texts. It finds edits, not forgeries.
func (s *Sources) Digest() string {
	sum := fnv.New128a()
	fmt.Fprintf(sum, "%t %q %q\n", s.initramfs, s.cmdline, s.ibft)
	for _, f := range s.files {
		fmt.Fprintf(sum, "%q %q %d %s\n", f.Path, f.Fault, len(f.Text), f.Text)
	}
	for _, l := range s.loans {
		fmt.Fprintf(sum, "%q %t %s\n", l.Names, l.LastWorking, l.From.Digest())
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// Path returns that of the interfaces file.
func (s *Sources) Path() string { return s.path }

// Files returns the paths of the interfaces file and of those that it includes, as far as they could be read.
func (s *Sources) Files() []string {
	var paths []string
	for _, f := range s.files {
		if f.Fault == "" && !f.Absent {
			paths = append(paths, string(f.Path))
		}
	}
	return paths
}

// snapshot answers the reader from Sources.
type snapshot struct {
	files    map[string]file
	listings map[string][]raw
}

func newSnapshot(s *Sources) snapshot {
	snap := snapshot{map[string]file{}, map[string][]raw{}}
	for _, f := range s.files {
		snap.files[string(f.Path)] = f
	}
	for _, l := range s.listings {
		snap.listings[string(l.Pattern)] = l.Paths
	}
	return snap
}

func (s snapshot) Read(path string, _ int) (text, identity string, err error) {
	f, ok := s.files[path]
	if !ok {
		return "", "", errors.New("the stored configuration has no copy of it")
	}
	if f.Fault != "" {
		return "", "", errors.New(string(f.Fault))
	}
	return string(f.Text), string(f.Identity), nil
}

func (s snapshot) Glob(pattern string) []string {
	paths := make([]string, len(s.listings[pattern]))
	for i, path := range s.listings[pattern] {
		paths[i] = string(path)
	}
	return paths
}

// recorder asks the disk once for each path or pattern, and keeps the answer in Sources.
type recorder struct {
	snapshot
	sources    *Sources
	identities map[string]bool
}

func newRecorder(s *Sources) recorder { return recorder{newSnapshot(s), s, map[string]bool{}} }

func (r recorder) Read(path string, limit int) (text, identity string, err error) {
	if _, known := r.files[path]; !known {
		f := r.fetch(path, limit)
		r.files[path], r.sources.files = f, append(r.sources.files, f)
	}
	return r.snapshot.Read(path, limit)
}

func (r recorder) fetch(path string, limit int) file {
	identity := identify(path)
	f := file{Path: raw(path), Identity: raw(identity)}
	if r.identities[identity] {
		return f // The reader takes a file only once, so a second path to it needs no text.
	}
	text, err := readFile(path, limit)
	switch {
	case err == nil:
		f.Text, f.Public, r.identities[identity] = raw(text), access.Public(path), true
	case path == DefaultFile && errors.Is(err, fs.ErrNotExist):
		f.Absent = true
	default:
		f.Fault = raw(err.Error())
	}
	return f
}

func (r recorder) Glob(pattern string) []string {
	if _, known := r.listings[pattern]; !known {
		l := listing{raw(pattern), glob(pattern)}
		r.listings[pattern], r.sources.listings = l.Paths, append(r.sources.listings, l)
	}
	return r.snapshot.Glob(pattern)
}
