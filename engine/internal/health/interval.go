package health

import (
	"cmp"
	"time"

	"github.com/netup/netup/internal/core/model"
)

const (
	defaultInterval = time.Second
	// spareShare is the time that each way out adds to the interval of those that are not in use,
	// so that a great many leave most of the packet rate to the one that is.
	spareShare = 250 * time.Millisecond
)

// Interval returns the Interval of a gateway, on a machine with that many ways out in its family.
func Interval(configured time.Duration, ways int, inUse bool) time.Duration {
	switch interval := cmp.Or(configured, defaultInterval); {
	case configured == model.NoChecks || ways < 2:
		return 0
	case inUse:
		return interval
	default:
		return max(interval, time.Duration(ways)*spareShare)
	}
}
