// Package guest_test checks netup on Debian's kernel, which has bonds, VLANs and bridge VLAN filtering.
package guest_test

import (
	"testing"

	"github.com/netup/netup/test/internal/guest"
)

func TestMain(m *testing.M) { guest.Main(m) }
