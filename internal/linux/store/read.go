package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/atomicfile"
)

const (
	recordDir = "links"
	suffix    = ".json"
)

func documentFile(name string) string { return url.PathEscape(name) + suffix }
func recordFile(name string) string   { return filepath.Join(recordDir, documentFile(name)) }

func (f *folder) readRecords() (records []world.Record) {
	entries, err := os.ReadDir(filepath.Join(f.path, recordDir))
	if err != nil && !atomicfile.Absent(err) {
		f.noteDamage(err.Error())
	}
	for _, entry := range entries {
		escaped, isRecord := strings.CutSuffix(entry.Name(), suffix)
		name, err := url.PathUnescape(escaped)
		var r world.Record
		if isRecord && err == nil && f.read(recordFile(name), &r) {
			r.Name = name // exact also for a name that is not UTF-8
			records = append(records, r)
		}
	}
	return records
}

// read sets aside a file that it cannot use.
func (f *folder) read(file string, v any) (found bool) {
	path := filepath.Join(f.path, file)
	data, err := os.ReadFile(path)
	if atomicfile.Absent(err) {
		return false
	}
	if err == nil {
		err = decode(data, v)
	}
	if err != nil {
		f.noteDamage(fmt.Sprintf("state file %s: %v; %s", path, err, f.setAside(file)))
	}
	return err == nil
}

func decode(data []byte, v any) error {
	var e envelope[json.RawMessage]
	switch err := json.Unmarshal(data, &e); {
	case err != nil:
		return fmt.Errorf("truncated or damaged (%w)", err)
	case e.Version > version:
		return fmt.Errorf("format version %d is newer than this netup's %d", e.Version, version)
	case e.Version < 1:
		return errors.New("damaged (no format version)")
	}
	if err := json.Unmarshal(e.Data, v); err != nil {
		reflect.ValueOf(v).Elem().SetZero() // half a value is worse than none
		return fmt.Errorf("damaged (%w)", err)
	}
	return nil
}

// setAside moves a file out of the way of the next write, and says what became of it.
func (f *folder) setAside(file string) (outcome string) {
	path := filepath.Join(f.path, file)
	aside := path + ".bad"
	for n := 2; exists(aside); n++ {
		aside = fmt.Sprintf("%s.bad%d", path, n)
	}
	if err := os.Rename(path, aside); err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.spared[file] = true
		return "left as it is, and not used"
	}
	return "set aside as " + filepath.Base(aside)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
