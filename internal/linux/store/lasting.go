package store

import (
	"bytes"

	"github.com/netup/netup/internal/core/world"
)

// renewalSpacing is the least number of seconds between two renewals of a lease that both reach the disk.
const renewalSpacing = 10 * 60

// saveLasting writes the part of a record that outlasts a reboot, if that has changed.
func (s *Store) saveLasting(r world.Record) {
	r = r.Lasting()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.postponed, r.Name)
	switch old := s.lasting[r.Name]; {
	case bytes.Equal(encodeRecord(old), encodeRecord(r)):
	case isEarlyRenewal(old, r):
		s.postponed[r.Name] = r
	default:
		s.writeLasting(r)
	}
}

func (s *Store) savePostponed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.postponed {
		s.writeLasting(r)
	}
	clear(s.postponed)
}

func (s *Store) writeLasting(r world.Record) {
	if s.lasting[r.Name] = r; r.Empty() {
		delete(s.lasting, r.Name)
	}
	s.lib.enqueue(recordFile(r.Name), encodeRecord(r))
}

// isEarlyRenewal reports whether r only extends the DHCPv4 lease of old, and soon after it. A crash
// then leaves a lease that ends too early, which is safe.
func isEarlyRenewal(old, r world.Record) bool {
	if old.DHCP4 == nil || r.DHCP4 == nil || old.DHCP4.Remembered == nil || r.DHCP4.Remembered == nil {
		return false
	}
	was, is := old.DHCP4.Remembered, r.DHCP4.Remembered
	age := is.Dates.Acquired - was.Dates.Acquired
	old.DHCP4, r.DHCP4 = old.DHCP4.Identity(), r.DHCP4.Identity()
	return age >= 0 && age < renewalSpacing && is.Dates.Expires >= was.Dates.Expires && is.Gateway == was.Gateway &&
		bytes.Equal(encodeRecord(old), encodeRecord(r))
}
