package hooks

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/model"
)

func TestACommandGetsItsKeyAndShowsItToNobody(t *testing.T) {
	key, out := strings.Repeat("K", 42)+"A=", filepath.Join(t.TempDir(), "out")
	hidden, _ := model.HideKeys("echo '" + key + "' | tee " + out + "; false")
	j := job(hidden)
	stanza := j.Hooks[0].Stanza
	stanza.Private, stanza.Keys = true, model.KeyRing{}
	if got := fmt.Sprint(New("", t.TempDir()).Run(t.Context(), j, nil)); !strings.Contains(got, "no longer in the file") || read(out) != "" {
		t.Errorf("without its key: %s", got)
	}
	stanza.Keys.Add(key)
	if got := fmt.Sprint(New("", t.TempDir()).Run(t.Context(), j, nil)); strings.Contains(got, "KKK") || read(out) != key+"\n" {
		t.Errorf("it wrote %q, and reported %s", read(out), got)
	}
}
