// Package records holds the stored record of each link. The other parts fill in their own fields.
package records

import (
	"reflect"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Book holds the records by the name of the link or alias.
type Book struct {
	records map[string]world.Record
	holds   map[string]world.Hold
	// leasedTo holds the names of the records with each LeaseMAC, in order.
	leasedTo map[model.MAC][]string
}

// New returns a book with the records of the last daemon.
func New(stored []world.Record) *Book {
	b := &Book{records: map[string]world.Record{}, holds: map[string]world.Hold{}, leasedTo: map[model.MAC][]string{}}
	for _, r := range stored {
		b.Put(r)
	}
	return b
}

// Get returns a record, which is empty but for its name if there is none.
func (b *Book) Get(name string) world.Record {
	r := b.records[name]
	r.Name = name
	return r
}

// All returns the records, in no order.
func (b *Book) All() []world.Record {
	all := make([]world.Record, 0, len(b.records))
	for _, r := range b.records {
		all = append(all, r)
	}
	return all
}

// Holds returns what "netup up" and "netup down" asked for. The caller must not change it.
func (b *Book) Holds() map[string]world.Hold { return b.holds }

// Put reports whether the record has changed, and so must be stored.
func (b *Book) Put(r world.Record) bool {
	old, had := b.records[r.Name]
	switch {
	case r.Empty() && !had, had && reflect.DeepEqual(old, r):
		return false
	case r.Empty():
		delete(b.records, r.Name)
	default:
		r.HookFailures, r.Dropped = slices.Clone(r.HookFailures), slices.Clone(r.Dropped)
		b.records[r.Name] = r
	}
	if b.leasedTo[old.LeaseMAC] = slices.DeleteFunc(b.leasedTo[old.LeaseMAC], func(name string) bool { return name == r.Name }); len(b.leasedTo[old.LeaseMAC]) == 0 {
		delete(b.leasedTo, old.LeaseMAC)
	}
	if !r.Empty() && !r.LeaseMAC.IsZero() {
		b.leasedTo[r.LeaseMAC] = slices.Sorted(slices.Values(append(b.leasedTo[r.LeaseMAC], r.Name)))
	}
	if b.holds[r.Name] = r.Hold; r.Hold == world.HoldNone {
		delete(b.holds, r.Name)
	}
	return true
}

// Leases returns the record under that name if its leases are this link's.
func (b *Book) Leases(now clock.Instant, name string, l *kernel.Link) (world.Record, bool) {
	live := func(l *proto.Lease) bool { return l != nil && l.Expires > now }
	if r := b.records[name]; r.LeaseMAC == l.MAC || (r.Index == l.Index && (live(r.DHCP4) || live(r.DHCP6))) {
		return r, true
	}
	return world.Record{}, false
}

// LeasedTo returns the names of the records whose leases were got with that MAC. A NIC may have
// had another name in the initramfs, or in the last boot.
func (b *Book) LeasedTo(mac model.MAC) []string { return b.leasedTo[mac] }

// Unconfigured returns what stays of a record when the plan drops its link, so that a revert brings the link back as it was.
func (b *Book) Unconfigured(name string) world.Record {
	r := b.Get(name)
	kept := r.Lasting()
	if r.Hold == world.HoldUp {
		kept.Hold = r.Hold
	}
	return kept
}
