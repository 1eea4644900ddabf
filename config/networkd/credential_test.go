package networkd

import (
	"fmt"
	"strings"
	"testing"
)

func TestKeysComeFromCredentials(t *testing.T) {
	const stores = "-- /run/credstore/wg --|x|-- /etc/credstore/network.wireguard.private.wg0 --|x"
	for line, want := range map[string]string{
		"PrivateKey=@wg":    "/run/credstore/wg []",
		"ListenPort=1":      "/etc/credstore/network.wireguard.private.wg0 []",
		"PrivateKey=@other": "netup reads no encrypted credential, and none that a unit loads; put the key in /etc/credstore/other",
		"PrivateKey=@../wg": "by its plain name",
	} {
		c := parse(stores+netdevFile("wg0", "wireguard")+"[WireGuard]|"+line, testHost)
		settings := c.Links[0].Settings
		last := settings[len(settings)-1]
		if got := fmt.Sprint(last.Faults, last.SecretAt, c.Problems); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
