package machineid

import (
	"encoding/hex"
	"testing"
)

// The values are those that systemd-networkd 252 sent, and the MAC that 257 gave a bridge.
func TestIdentities(t *testing.T) {
	const id = "0123456789abcdef0123456789abcdef"
	if got := hex.EncodeToString([]byte(DUID(id))); got != "00020000ab11dede0fabf5e9fca3" {
		t.Errorf("the DUID is %s", got)
	}
	for name, want := range map[string]uint32{"\x52\x54\x00\xaa\x10\x01": 0xaff81af3, "eth0": 0x2b506735} {
		if got := IAID(name); got != want {
			t.Errorf("the IAID of %q is %x, want %x", name, got, want)
		}
	}
	if got := MAC(id, "idle").String(); got != "12:5a:5a:a1:bf:15" {
		t.Errorf("the MAC is %s", got)
	}
	for _, none := range []string{"", "uninitialized", "0123"} {
		if DUID(none) != "" || !MAC(none, "bond0").IsZero() {
			t.Errorf("%q gives an identity", none)
		}
	}
}
