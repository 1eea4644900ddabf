//go:build long

package sim

import (
	"testing"
	"time"
)

func TestAWeekOfLossIsNoReasonToMove(t *testing.T) { testLossIsNoReasonToMove(t, 7*24*time.Hour) }
