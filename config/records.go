package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/config/iproute"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/access"
)

// records answers the readers from Sources. With live, it asks the machine once for what is not there yet, and keeps the answer.
type records struct {
	sources  *Sources
	live     bool
	files    map[place]*file
	listings map[string][]raw
	// identities are those of the interfaces files that have been read.
	identities map[string]bool
}

// place tells the files apart. Two sources that read one path do not see the same text.
type place struct {
	path   string
	source model.Source
}

func newSnapshot(s *Sources) records {
	r := records{sources: s, files: map[place]*file{}, listings: map[string][]raw{}}
	for i := range s.files {
		r.files[place{string(s.files[i].Path), s.files[i].Source}] = &s.files[i]
	}
	for _, l := range s.listings {
		r.listings[string(l.Pattern)] = l.Paths
	}
	return r
}

func newRecorder(s *Sources) records {
	r := newSnapshot(s)
	r.live, r.identities = true, map[string]bool{}
	return r
}

func (r records) get(path string, source model.Source, limit int) *file {
	at := place{path, source}
	switch {
	case r.files[at] != nil:
	case r.live:
		f := r.fetch(path, source, limit)
		r.files[at], r.sources.files = &f, append(r.sources.files, f)
	default:
		return &file{Fault: "the stored configuration has no copy of it"}
	}
	return r.files[at]
}

func (r records) fetch(path string, source model.Source, limit int) file {
	identity := identify(path)
	f := file{Path: raw(path), Identity: raw(identity), Source: source}
	switch {
	case f.isFolder():
		if err := probeFolder(path); err != nil {
			f.Fault, f.Absent = raw(err.Error()), errors.Is(err, fs.ErrNotExist)
		}
		return f
	case source == model.Interfaces && r.identities[identity]:
		return f // That reader takes a file only once, so a second path to it needs no text.
	}
	text, err := readFile(path, limit)
	switch {
	case err == nil:
		f.Text, f.Public = raw(text), access.Public(path)
		if source == model.Interfaces {
			r.identities[identity] = true
			f.hideTypedKeys()
		} else {
			f.hideSecrets()
		}
	case path == DefaultFile && errors.Is(err, fs.ErrNotExist):
		f.Absent = true
	default:
		f.Fault = raw(err.Error())
	}
	return f
}

// hideSecrets takes them out of the text, and notes who may read them.
func (f *file) hideSecrets() {
	for _, pattern := range iproute.TableFiles {
		if fits, _ := filepath.Match(pattern, string(f.Path)); fits {
			return
		}
	}
	text, tunnelKey := hideSecrets(string(f.Text), f.Source == model.Networkd)
	if tunnelKey {
		f.unhidden = model.NewSecret(string(f.Text))
	}
	f.Text = raw(text)
	if info, err := os.Stat(string(f.Path)); err == nil {
		f.Access = input.Access{Mode: info.Mode().Perm(), Owner: info.Sys().(*syscall.Stat_t).Uid}
		if tunnelKey {
			f.Modified = cmp.Or(info.ModTime().UnixNano(), 1)
		}
	}
}

func (f *file) isFolder() bool {
	return f.Source != model.Interfaces && strings.HasSuffix(string(f.Path), "/")
}

func (r records) list(pattern string) []raw {
	if _, known := r.listings[pattern]; !known && r.live {
		l := listing{raw(pattern), glob(pattern)}
		r.listings[pattern], r.sources.listings = l.Paths, append(r.sources.listings, l)
	}
	return r.listings[pattern]
}

func (r records) host() *hostFacts {
	if r.sources.host == nil && r.live {
		r.sources.host = readHost(r.sources.initramfs)
	}
	return cmp.Or(r.sources.host, &hostFacts{})
}

func (r records) virtualization() string {
	h := r.host()
	if h.Virtualization == nil && r.live {
		h.Virtualization = new(detectVirtualization())
	}
	return *cmp.Or(h.Virtualization, new(""))
}

// view is the input.Folders of one source.
type view struct {
	records records
	source  model.Source
}

func (v view) Read(path string, limit int) (text, identity string, err error) {
	f := v.records.get(path, v.source, limit)
	if f.Fault != "" {
		return "", "", errors.New(string(f.Fault))
	}
	return string(f.Text), string(f.Identity), nil
}

// keyFileSource is the source under which a file with keys is recorded, whichever source names it.
// Its secrets are then hidden as in networkd's files, which have the same syntax.
const keyFileSource = model.Networkd

func (v view) ReadHidden(path string, limit int) (string, error) {
	text, _, err := view{v.records, keyFileSource}.Read(path, limit)
	return text, err
}

func (v view) Glob(pattern string) []string { return texts(v.records.list(pattern)) }

func (v view) Access(path string) input.Access {
	return v.records.get(path, v.source, input.MaxText).Access
}
