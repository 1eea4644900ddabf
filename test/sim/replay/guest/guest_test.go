// Package guest replays the scenarios that need Debian's kernel.
package guest

import (
	"testing"

	"github.com/netup/netup/test/internal/guest"
	"github.com/netup/netup/test/sim/replay"
)

func TestMain(m *testing.M) { guest.Main(m) }

func TestBondsAndVLANs(t *testing.T) { replay.Seeds(t, 8, true) }
