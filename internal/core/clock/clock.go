// Package clock measures time from boot, so that a step of the wall clock moves no lease and no timer.
package clock

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// Instant is a moment in this boot, suspend included. The zero Instant means "not set".
type Instant int64

// Never is later than every other Instant.
const Never Instant = math.MaxInt64

// Now reads the boot clock.
func Now() Instant {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &ts) // fails only for an unknown clock
	return Instant(ts.Nano())
}

// Add returns the moment d after t. It saturates at Never.
func (t Instant) Add(d time.Duration) Instant {
	if t == Never || (d > 0 && t > Never-Instant(d)) {
		return Never
	}
	return t + Instant(d)
}

// Sub returns the time from u to t.
func (t Instant) Sub(u Instant) time.Duration { return time.Duration(t - u) }

// Seconds returns the time since boot.
func (t Instant) Seconds() float64 { return time.Duration(t).Seconds() }
