// Package store keeps netup's state across restarts, the switch to the real root, and reboots.
// docs/state.md describes the files.
package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// The folders for this boot's state, and for what outlasts a reboot.
const (
	RunDir = "/run/netup"
	LibDir = "/var/lib/netup"
)

// libDelay keeps the disk idle between a lease and the "online" signal: on a journalling file
// system an fsync can hold up the write of resolv.conf.
const libDelay = 250 * time.Millisecond

// duidDocument is where an admin may put one DUID for all links.
const duidDocument = "duid"

// Store is safe for concurrent use. It reads nothing until it is asked.
type Store struct {
	run, lib *folder
	records  func() map[string]world.Record
	duid     func() []byte

	mu sync.Mutex
	// lasting is what lib holds of each record, or will once it can be written.
	lasting map[string]world.Record
	// postponed are the newer lasting records that are not worth a write before the daemon stops.
	postponed map[string]world.Record
}

// Open never fails: a folder that cannot be used shows in Problems.
func Open(runDir, libDir string) *Store {
	s := &Store{
		run:       newFolder(runDir, false, 0),
		lib:       newFolder(libDir, true, libDelay),
		lasting:   map[string]world.Record{},
		postponed: map[string]world.Record{},
	}
	// Package json studies a type at its first use. That would come between a lease and the signal.
	go encode(world.Record{}) //nolint:errcheck // The result is not used.
	s.records = sync.OnceValue(s.load)
	s.duid = sync.OnceValue(func() (duid []byte) {
		s.Get(duidDocument, &duid)
		return duid
	})
	return s
}

// Records returns, by name, the records that earlier daemons left: this boot's, or else the lasting one.
func (s *Store) Records() []world.Record {
	return list.ValuesBy(s.records(), func(a, b world.Record) int {
		return strings.Compare(a.Name, b.Name)
	})
}

func (s *Store) load() map[string]world.Record {
	records := map[string]world.Record{}
	for _, r := range s.lib.readRecords() {
		records[r.Name] = r.Lasting()
		s.lasting[r.Name] = r.Lasting()
	}
	for _, r := range s.run.readRecords() {
		// The initramfs cannot see lib, so its record may lack a lease that lib knows.
		if old := records[r.Name]; r.DHCP4 == nil && r.DHCP6 == nil {
			r.LeaseMAC, r.DHCP4, r.DHCP6, r.Heritage = old.LeaseMAC, old.DHCP4, old.DHCP6, old.Heritage
		} else if r.Heritage == nil && old.Heritage != nil && r.LeaseMAC == old.LeaseMAC {
			r.DHCP6, r.Heritage = cmp.Or(r.DHCP6, old.DHCP6), old.Heritage
		}
		records[r.Name] = r
		s.saveLasting(r)
	}
	return records
}

// Save stores a record in the background, or forgets an empty one.
func (s *Store) Save(r world.Record) {
	s.records()
	s.run.enqueue(recordFile(r.Name), encodeRecord(r))
	s.saveLasting(r)
	s.lib.retry()
}

func encodeRecord(r world.Record) []byte {
	if r.Empty() {
		return nil
	}
	data, _ := encode(r) // a Record holds nothing that JSON cannot
	return data
}

// Flush returns once the records that were saved are in the run folder, or have failed to get there.
func (s *Store) Flush() { s.run.flush() }

// Close writes all that is pending.
func (s *Store) Close() {
	s.savePostponed()
	s.run.flush()
	s.lib.flush()
}

// Get reads a document into the value that v points to.
func (s *Store) Get(name string, v any) (found bool) {
	return s.run.read(documentFile(name), v) || s.lib.read(documentFile(name), v)
}

// Put writes a document now. One that is not lasting replaces a lasting one of that name too.
func (s *Store) Put(name string, v any, lasting bool) error {
	data, err := encode(v)
	if err != nil {
		return err
	}
	var kept []byte
	if lasting {
		kept = data
	}
	return errors.Join(s.run.writeNow(documentFile(name), data), s.lib.writeNow(documentFile(name), kept))
}

// Delete removes a document. A failure shows in Problems.
func (s *Store) Delete(name string) {
	_ = s.run.writeNow(documentFile(name), nil)
	_ = s.lib.writeNow(documentFile(name), nil)
}

// Remove is Delete for a document that must not be found again. If it fails, the document may be in either folder.
func (s *Store) Remove(name string) error {
	if err := s.lib.writeNow(documentFile(name), nil); err != nil {
		return err
	}
	return s.run.writeNow(documentFile(name), nil)
}

// DUID returns the stored DUID, or else the DUID-LL of that MAC (RFC 8415, section 11.4).
//
// A derived DUID is not stored. The initramfs cannot read lib, so only a value that depends on the
// link alone is the same there and on the real root, in whatever order the NICs appear.
func (s *Store) DUID(mac model.MAC) []byte {
	if stored := s.duid(); len(stored) > 0 {
		return stored
	}
	return append([]byte{0, 3, 0, 1}, mac[:]...)
}

// Damaged reports whether a record of this boot, or a document that Get looked for there, was
// truncated or newer. The daemon then cannot know all that it did earlier.
func (s *Store) Damaged() bool {
	s.records()
	return s.run.hasDamage()
}

// Problems lists the files that were set aside, and the folders that cannot be written now.
func (s *Store) Problems() []string { return append(s.run.problems(), s.lib.problems()...) }

// version is that of the format. A field may be added without changing it.
const version = 1

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

func encode(v any) ([]byte, error) {
	data, err := json.Marshal(envelope[any]{version, v})
	return append(data, '\n'), err
}
