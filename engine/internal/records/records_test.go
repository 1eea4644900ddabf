package records_test

import (
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/records"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

func leased(name string, last byte) world.Record {
	return world.Record{Name: name, Index: 2, LeaseMAC: parttest.MAC(last), DHCP4: &proto.Lease{Expires: parttest.Now.Add(time.Hour)}}
}

func TestPutReportsOnlyChanges(t *testing.T) {
	for name, c := range map[string]struct {
		record  world.Record
		changed bool
		kept    int
	}{
		"the same":      {leased("eth0", 1), false, 1},
		"changed":       {leased("eth0", 2), true, 1},
		"new":           {leased("eth1", 2), true, 2},
		"new and empty": {world.Record{Name: "eth1"}, false, 1},
		"emptied":       {world.Record{Name: "eth0"}, true, 0},
	} {
		book := records.New([]world.Record{leased("eth0", 1)})
		parttest.Equal(t, name, book.Put(c.record), c.changed)
		parttest.Equal(t, name+": records", len(book.All()), c.kept)
	}
}

func TestLookUpsFollowTheRecords(t *testing.T) {
	book := records.New([]world.Record{leased("lan", 1), leased("eth0", 1), {Name: "eth1", Hold: world.HoldDown}})
	parttest.Equal(t, "leased to", book.LeasedTo(parttest.MAC(1)), []string{"eth0", "lan"})
	parttest.Equal(t, "holds", book.Holds(), map[string]world.Hold{"eth1": world.HoldDown})
	book.Put(leased("eth0", 2))
	book.Put(world.Record{Name: "eth1"})
	parttest.Equal(t, "leased to, afterwards", book.LeasedTo(parttest.MAC(1)), []string{"lan"})
	parttest.Equal(t, "holds, afterwards", len(book.Holds()), 0)
}

func TestWhoseLeases(t *testing.T) {
	book, late := records.New([]world.Record{leased("eth0", 1)}), parttest.Now.Add(2*time.Hour)
	for name, c := range map[string]struct {
		link kernel.Link
		now  clock.Instant
		want bool
	}{
		"the same MAC":                {kernel.Link{Index: 3, MAC: parttest.MAC(1)}, late, true},
		"a new MAC during the lease":  {kernel.Link{Index: 2, MAC: parttest.MAC(2)}, parttest.Now, true},
		"a new MAC after the lease":   {kernel.Link{Index: 2, MAC: parttest.MAC(2)}, late, false},
		"another NIC under that name": {kernel.Link{Index: 3, MAC: parttest.MAC(2)}, parttest.Now, false},
	} {
		_, ours := book.Leases(c.now, "eth0", &c.link)
		parttest.Equal(t, name, ours, c.want)
	}
}

func TestUnconfiguredKeepsWhatARevertNeeds(t *testing.T) {
	for hold, kept := range map[world.Hold]world.Hold{world.HoldUp: world.HoldUp, world.HoldDown: world.HoldNone} {
		book := records.New([]world.Record{{Name: "bond0", MAC: parttest.MAC(1), MACFrom: "eth0", Hold: hold, Hooks: []string{"1f"}}})
		parttest.Equal(t, "held "+string(hold), book.Unconfigured("bond0"), world.Record{Name: "bond0", MAC: parttest.MAC(1), MACFrom: "eth0", Hold: kept})
	}
}
