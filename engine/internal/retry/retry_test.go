package retry_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/parttest"
	"github.com/netup/netup/engine/internal/retry"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
)

func step(changes ...kernel.Change) part.Step { return part.Step{Changes: changes} }

var setMTU = step(kernel.SetMTU{MTU: 9000})

func blocked(h *retry.History, now clock.Instant, s part.Step) bool {
	_, why := h.Blocked(now, s)
	return why != nil
}

func TestAFailedStepBacksOff(t *testing.T) {
	var h retry.History
	now := parttest.Now
	for failures := 1; failures <= 12; failures++ {
		o := h.Record(now, setMTU, 0, syscall.EINVAL)
		parttest.Equal(t, "error", fmt.Sprint(o.Err), "cannot set mtu 9000: invalid argument")
		parttest.Equal(t, "first", o.First, failures == 1)
		parttest.Equal(t, "pause", o.RetryAt.Sub(now), part.BackOff(failures))
		parttest.Equal(t, "blocked during the pause", blocked(&h, o.RetryAt-1, setMTU), true)
		parttest.Equal(t, "blocked after it", blocked(&h, o.RetryAt, setMTU), false)
		parttest.Equal(t, "another step is blocked", blocked(&h, now, step(kernel.SetUp{})), false)
		now = o.RetryAt
	}
	h.Record(now, setMTU, 1, nil)
	parttest.Equal(t, "failing after a success", h.Failing(), false)
}

func TestAStepThatIsUndoneBacksOff(t *testing.T) {
	for name, c := range map[string]struct {
		step       part.Step
		times      int
		apart      time.Duration
		gone, want bool
	}{
		"a few repeats":            {step: setMTU, times: 4},
		"many repeats":             {step: setMTU, times: 6, want: true},
		"far apart":                {step: setMTU, times: 6, apart: 11 * time.Second},
		"renewals":                 {step: part.Step{Changes: setMTU.Changes, Routine: true}, times: 6},
		"a new device":             {step: setMTU, times: 6, gone: true},
		"a link that is made anew": {step: step(kernel.Create{Kind: "bond"}), times: 6, gone: true, want: true},
	} {
		var h retry.History
		now := parttest.Now
		for range c.times {
			now = now.Add(c.apart)
			h.Record(now, c.step, 1, nil)
		}
		if c.gone {
			h.DeviceGone()
		}
		parttest.Equal(t, name, blocked(&h, now, c.step), c.want)
	}
}

func TestRefusal(t *testing.T) {
	setMode := step(kernel.SetUp{}, kernel.SetData{What: "mode"})
	for name, c := range map[string]struct {
		made int
		err  error
		want bool
	}{
		"taken apart in vain":    {1, syscall.EINVAL, true},
		"the kernel was busy":    {1, syscall.EBUSY, false},
		"it was not taken apart": {0, syscall.EINVAL, false},
	} {
		var h retry.History
		h.Record(parttest.Now, setMode, c.made, c.err)
		parttest.Equal(t, name, h.Refusal(setMode) != nil, c.want)
	}
}
