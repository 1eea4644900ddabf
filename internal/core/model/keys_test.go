package model

import (
	"strings"
	"testing"
)

func TestHiddenKeysComeBack(t *testing.T) {
	private, preshared, public := strings.Repeat("K", 42)+"A=", strings.Repeat("/", 42)+"A=", strings.Repeat("p", 42)+"A="
	for _, command := range []string{
		"wg set wg0 private-key <(echo " + private + ")",
		"echo '" + private + "' | wg set wg0 private-key /dev/stdin peer " + public + " preshared-key <(echo " + preshared + ")",
		`printf "[Interface]\nPrivateKey=` + private + `\n` + preshared + `" >/run/wg`,
		"sed -i 's/@KEY@/" + private + "/; s/PSK/" + preshared + "/' /run/wg",
		`printf 'PrivateKey\t` + private + `'`,
	} {
		hidden, _ := HideKeys(command)
		if strings.Contains(hidden, "KKK") || strings.Contains(hidden, "///") || strings.Contains(hidden, public) != strings.Contains(command, public) {
			t.Errorf("%s is shown as %s", command, hidden)
		}
		ring := KeyRing{}
		if _, err := ring.Reveal(hidden); err == nil {
			t.Errorf("%s would run without its key", hidden)
		}
		ring.Add(command)
		if got, err := ring.Reveal(hidden); got != command {
			t.Errorf("%s comes back as %s, %v", command, got, err)
		}
	}
}
