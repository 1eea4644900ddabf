package system

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
)

func TestFloodLists(t *testing.T) {
	m, _ := cabled(t)
	const entry = " 00:00:00:00:00:00 dev vx0 dst "
	m.sh("ip link add vx0 type vxlan id 5 dstport 4789; ip link add vx1 type vxlan id 6 dstport 4789; bridge fdb append" + entry + "192.0.2.9")
	has := func(list string) func() bool {
		return func() bool { return fmt.Sprint(m.link("vx0").Flood, m.link("vx1").Flood) == list+" []" }
	}
	want := func(list string) {
		t.Helper()
		if !has(list)() {
			t.Fatalf("got %v and %v, want %s and none", m.link("vx0").Flood, m.link("vx1").Flood, list)
		}
	}
	want("[192.0.2.9]")

	add := kernel.SetFlood{Index: m.link("vx0").Index, To: netip.MustParseAddr("192.0.2.7")}
	remove := add
	remove.Remove = true
	m.apply(add, add)
	want("[192.0.2.7 192.0.2.9]")
	m.apply(remove, remove)
	want("[192.0.2.9]")

	// Neither an entry for one MAC nor one with a port of its own is in the list.
	m.Sh("bridge fdb add 02:00:5e:00:53:01 dev vx0 dst 192.0.2.3; bridge fdb append" + entry + "192.0.2.4 port 99; bridge fdb append" + entry + "192.0.2.5")
	m.await("another program's entry", has("[192.0.2.5 192.0.2.9]"))
	m.Sh("bridge fdb del" + entry + "192.0.2.9")
	m.await("its removal", has("[192.0.2.5]"))

	m = newMirror(t, m.Host)
	want("[192.0.2.5]")
}
