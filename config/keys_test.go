package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
)

func TestKeysAreFoundByTheirPlace(t *testing.T) {
	key := func(letter string) string { return strings.Repeat(letter, 42) + "A=" }
	peer := func(public, preshared string) string {
		return "[Peer]\r\nPresharedKey = " + key(preshared) + " # a comment\r\nPublicKey = " + key(public) + " # was " + key("K") + "\r\n"
	}
	dir := t.TempDir()
	write := func(name, text string, age time.Duration) {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, []byte(text), 0o600))
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	// keys returns the first letter of each.
	keys := func(plan *kind.Plan) (letters string) {
		for _, s := range plan.Links[1].Settings {
			if s.SecretAt != nil {
				letters += (s.Secret.Reveal() + "-")[:1]
			}
		}
		return letters
	}
	write("interfaces", "auto wg0\niface wg0\n wireguard-config-path "+dir+"/wg0.conf\n", 0)
	write("wg0.conf", "\ufeff[Interface]\nPrivateKey="+key("K")+"\nListenPort=1 #"+key("P")+"\n"+peer("a", "P")+peer("b", "Q"), time.Hour)
	plan, sources := Load(Options{File: dir + "/interfaces", Cmdline: new("")})
	if keys(plan) != "KPQ" || plan.Problems != nil || sources.Reread() != sources {
		t.Fatal(keys(plan), plan.Problems)
	}
	restored := readBack(t, sources)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
		printed := fmt.Sprintf(verb, []any{plan.Links[1].Settings, plan.Specs["wg0"], restored.files, sources.files})
		if strings.Contains(printed, "KKKK") || strings.Contains(printed, "PPPP") {
			t.Errorf("a key is in %s", printed)
		}
	}
	if again := restored.Plan(); keys(again) != "KPQ" || again.Problems != nil {
		t.Error("from the stored copy:", keys(again), again.Problems)
	}

	write("wg0.conf", peer("b", "Q")+"[Interface]\nListenPort=1\nprivatekey="+key("L")+"\n", 0)
	if got := keys(sources.Plan()); got != "KPQ" {
		t.Error("the process that has read the keys has lost them:", got)
	}
	if again := restored.Plan(); keys(again) != "L-Q" || !strings.Contains(fmt.Sprint(again.Problems), "has changed since") {
		t.Error("from the stored copy, after an edit:", keys(again), again.Problems)
	}
}

func TestRemarksOnWireGuardFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o755))
	stanzas := ""
	for name, mode := range map[string]os.FileMode{"wg0": 0o600, "wg1": 0o644} {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, []byte("[Interface]\nListenPort=7\nPrivateKey="+strings.Repeat("K", 42)+"A=\n"), 0o600))
		must(t, os.Chmod(path, mode))
		stanzas += fmt.Sprintf("auto %s\niface %[1]s\n wireguard-config-path %s\n", name, path)
	}
	must(t, os.WriteFile(dir+"/interfaces", []byte(stanzas), 0o600))
	plan, _ := Load(Options{File: dir + "/interfaces", Cmdline: new("")})
	said := fmt.Sprint(plan.Problems)
	if len(plan.Problems) != 2 || !strings.Contains(said, "has the WireGuard port 7, as wg") || !strings.Contains(said, "wg1:3: warning: every user may read") {
		t.Error(said)
	}
}

func TestAKeyInACommandIsNeitherShownNorStored(t *testing.T) {
	key := strings.Repeat("K", 42) + "A="
	command := "wg set wg0 private-key <(echo " + key + ")"
	path := filepath.Join(t.TempDir(), "interfaces")
	text := "auto wg0\r\niface wg0\r\n # was " + key + "\r\n pre-up " + command + "\r\n wg-key " + key + "\r\n mtu " + key + "\r\n"
	write(t, path, text)
	plan, sources := load(path)
	restored := readBack(t, sources)
	stanzaOf := func(p *kind.Plan) *model.Stanza { return byName(p.Config)["wg0"].Ifupdown.Stanzas[0] }
	if shown := fmt.Sprintf("%+v", []any{*stanzaOf(plan), plan.Problems, restored.files}); strings.Contains(shown, "KKKK") || !stanzaOf(plan).Private {
		t.Errorf("the key is in %s", shown)
	}
	runs := func(s *Sources) string {
		stanza := stanzaOf(s.Plan())
		whole, _ := stanza.Keys.Reveal(stanza.Commands[0].Text)
		return whole
	}
	if runs(restored) != command || restored.Reread() != restored {
		t.Errorf("a new daemon runs %q, or sees an edit", runs(restored))
	}

	write(t, path, strings.ReplaceAll(text, "KKK", "LLL"))
	if sources.Reread().FirstEdit(sources) != path {
		t.Error("another key is no edit")
	}
	if runs(sources) != command || runs(restored) != "" {
		t.Errorf("after an edit, a revert runs %q, and a new daemon %q", runs(sources), runs(restored))
	}
}
