package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/kind"
)

func TestKeysAreFoundByTheirPlace(t *testing.T) {
	key := func(letter string) string { return strings.Repeat(letter, 42) + "A=" }
	peer := func(public, preshared string) string {
		return "[Peer]\r\nPresharedKey = " + key(preshared) + " # a comment\r\nPublicKey = " + key(public) + " # was " + key("K") + "\r\n"
	}
	dir := t.TempDir()
	write := func(name, text string, age time.Duration) {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil || os.Chtimes(path, time.Time{}, time.Now().Add(-age)) != nil {
			t.Fatal(err)
		}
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
	stored, _ := json.Marshal(sources)
	var restored Sources
	if err := json.Unmarshal(stored, &restored); err != nil {
		t.Fatal(err)
	}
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
