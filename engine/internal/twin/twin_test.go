package twin_test

import (
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/twin"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/observed"
)

func nic(index int, carrier bool) *observed.Link {
	return parttest.Link(kernel.Link{Index: index, Up: true, Carrier: carrier})
}

func TestWhenATwinTakesOver(t *testing.T) {
	for name, c := range map[string]struct {
		link  *observed.Link
		twins []*observed.Link
		next  int
		after time.Duration
	}{
		"only the twin has carrier":      {nic(2, false), []*observed.Link{nic(3, true)}, 3, time.Second},
		"both have carrier":              {nic(2, true), []*observed.Link{nic(3, true)}, 3, 15 * time.Second},
		"the twin has none":              {nic(2, false), []*observed.Link{nic(3, false)}, 0, time.Second},
		"no twin":                        {nic(2, false), nil, 0, 0},
		"each gets its turn":             {nic(3, false), []*observed.Link{nic(2, true), nic(4, true)}, 4, time.Second},
		"the first follows the last":     {nic(4, false), []*observed.Link{nic(2, true), nic(3, true)}, 2, time.Second},
		"one without carrier is skipped": {nic(2, false), []*observed.Link{nic(3, false), nic(4, true)}, 4, time.Second},
	} {
		var s twin.Search
		f := twin.Facts{Now: parttest.Now, Link: c.link, Twins: c.twins}
		r, next := s.Try(f)
		for next == 0 && r.Wake > f.Now {
			f.Now = r.Wake
			r, next = s.Try(f)
		}
		parttest.Equal(t, name, next, c.next)
		parttest.Equal(t, name+": decided after", f.Now.Sub(parttest.Now), c.after)
	}
}

func TestATwinIsUpOnlyWhileTheSearchLasts(t *testing.T) {
	var s twin.Search
	f := twin.Facts{Link: nic(2, false), Twins: []*observed.Link{parttest.Link(parttest.NIC(3, "eth1")), nic(4, false)}}
	for i, c := range []struct {
		usable bool
		want   []kernel.Change
	}{
		{false, nil},
		{false, []kernel.Change{kernel.SetUp{Index: 3, Up: true}}},
		{false, nil},
		{true, []kernel.Change{kernel.SetUp{Index: 3}}},
		{true, nil},
	} {
		f.Now, f.Usable = parttest.Now.Add(time.Duration(i)*time.Second), c.usable
		r, _ := s.Try(f)
		var got []kernel.Change
		for _, step := range r.Steps {
			got = append(got, step.Purpose())
		}
		parttest.Equal(t, "after "+part.Count(i, "second"), got, c.want)
	}
}
