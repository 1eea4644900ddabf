package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckListsWireGuardPeers(t *testing.T) {
	key := func(letter string) string { return strings.Repeat(letter, 42) + "A=\n" }
	path := filepath.Join(t.TempDir(), "wg0.conf")
	text := "[Interface]\nPrivateKey=" + key("K") + "[Peer]\nPublicKey=" + key("a") + "Endpoint=192.0.2.1:5\nAllowedIPs=10.0.0.0/8\n" +
		"[Peer]\nPublicKey=" + key("b") + "PresharedKey=" + key("K")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	got, _ := checkText(t, "auto wg0\niface wg0\nwireguard-config-path "+path, "", "", (*checked).writeText)
	const want = "  peer       aaaaaaaa... at 192.0.2.1:5 allows 10.0.0.0/8\n  peer       bbbbbbbb... with a preshared key allows nothing\n"
	if !strings.Contains(got, want) || strings.Contains(got, "KKK") {
		t.Error(got)
	}
}
