package mtu_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/netup/netup/engine/internal/mtu"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/world"
)

// set takes the steps of Set, as a kernel that accepts them would.
func set(s *mtu.State, l *kernel.Link, f mtu.Facts) {
	f.Link = l
	for _, step := range s.Set(f).Steps {
		l.MTU = step.Purpose().(kernel.SetMTU).MTU
		s.Done(step.Purpose(), nil)
	}
}

func TestSet(t *testing.T) {
	for name, c := range map[string]struct {
		first mtu.Facts
		// meddled is an MTU that something else sets in between.
		meddled int
		then    mtu.Facts
		want    int
	}{
		"the option beats the lease":       {then: mtu.Facts{Configured: 9000, Leased: 1400}, want: 9000},
		"the lease":                        {then: mtu.Facts{Leased: 1400}, want: 1400},
		"a link above beats the lease":     {then: mtu.Facts{Leased: 1400, Least: 9000}, want: 9000},
		"a link above never lowers it":     {then: mtu.Facts{Least: 1400}, want: 1500},
		"the option is removed":            {first: mtu.Facts{Configured: 9000}, want: 1500},
		"the link above is down for now":   {first: mtu.Facts{Least: 9000}, then: mtu.Facts{IdleAbove: true}, want: 9000},
		"another's MTU is not taken back":  {first: mtu.Facts{Configured: 9000}, meddled: 4000, want: 4000},
		"it follows its parent up":         {first: mtu.Facts{Inherited: 1500}, then: mtu.Facts{Inherited: 9000}, want: 9000},
		"it follows its parent down":       {first: mtu.Facts{Inherited: 1500}, then: mtu.Facts{Inherited: 1400}, want: 1400},
		"another's MTU does not follow":    {first: mtu.Facts{Inherited: 1500}, meddled: 1300, then: mtu.Facts{Inherited: 9000}, want: 1300},
		"a bond's member does not follow":  {first: mtu.Facts{Inherited: 1500}, then: mtu.Facts{Inherited: 9000, Controlled: true}, want: 1500},
		"the option is enforced":           {first: mtu.Facts{Configured: 9000}, meddled: 4000, then: mtu.Facts{Configured: 9000}, want: 9000},
		"a hook knows better than a lease": {first: mtu.Facts{Leased: 1400}, meddled: 1300, then: mtu.Facts{Leased: 1400, HooksRan: true}, want: 1300},
	} {
		s, l := mtu.New(1500, 0), &kernel.Link{MTU: 1500}
		set(&s, l, c.first)
		if c.meddled != 0 {
			l.MTU = c.meddled
		}
		set(&s, l, c.then)
		parttest.Equal(t, name, l.MTU, c.want)
	}
}

func TestRestore(t *testing.T) {
	for have, want := range map[int]string{9000: "set mtu 1450", 4000: ""} {
		s := mtu.New(1450, 9000)
		set(&s, &kernel.Link{MTU: 1450}, mtu.Facts{Configured: 9000})
		parttest.Equal(t, fmt.Sprint("from ", have), parttest.Steps(s.Restore(&kernel.Link{MTU: have})), want)
	}
}

func TestTheNextDaemonRetriesOnlyARefusedMTU(t *testing.T) {
	for err, want := range map[error]string{nil: "", syscall.EINVAL: "set mtu 1400"} {
		var record world.Record
		before, after := mtu.New(1500, 0), mtu.New(1500, 0)
		before.Done(kernel.SetMTU{MTU: 1400}, err)
		before.Save(&record)
		f := mtu.Facts{Link: &kernel.Link{MTU: 1500}, Leased: 1400, HooksRan: true, Resuming: true}
		after.Adopt(f, record)
		parttest.Equal(t, fmt.Sprint("after error ", err), parttest.Steps(after.Set(f)), want)
	}
}
