package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"
	"testing"

	"github.com/netup/netup/internal/core/kind"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func load(path string) (*kind.Plan, *Sources) { return Load(Options{File: path, Cmdline: new("")}) }

// readBack stores the sources, and returns what the next daemon would read.
func readBack(t *testing.T, s *Sources) *Sources {
	t.Helper()
	data, err := json.Marshal(s)
	must(t, err)
	var restored Sources
	must(t, json.Unmarshal(data, &restored))
	return &restored
}

func TestStoredSourcesNeedNoDisk(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "n[\xff]")
	main, included := filepath.Join(dir, "f"), filepath.Join(dir, "d", "caf\xe9")
	write(t, main, "source d/*\nauto a\n")
	write(t, included, "iface a inet dhcp\nup echo \xff\xfe\n")
	write(t, filepath.Join(dir, "d", "folder", "x"), "iface x")
	must(t, os.Symlink("gone", filepath.Join(dir, "d", "dangling")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "d", "fifo"), 0o644))

	plan, sources := Load(Options{File: main, Cmdline: new("ip=b:dhcp x=\xff"), Initramfs: true})
	expect(t, plan, "a=dhcp b=dhcp", "it is a FIFO")
	if got := sources.Files(); !slices.Equal(got, []string{main, included}) {
		t.Errorf("files: %q", got)
	}
	must(t, os.RemoveAll(dir))
	restored := readBack(t, sources)
	again, _ := Load(Options{Replay: restored})
	if !reflect.DeepEqual(again.Config, plan.Config) || restored.Digest() != sources.Digest() {
		t.Errorf("restored as %+v", restored)
	}
}

func TestDigestFollowsEveryText(t *testing.T) {
	t.Chdir(t.TempDir())
	seen := map[string]bool{}
	for _, edit := range [][2]string{{"f", "source d/*"}, {"d/a", "iface a"}, {"d/a", "iface b"}, {"d/b", ""}} {
		write(t, edit[0], edit[1])
		for _, args := range []string{"", "ip=dhcp"} {
			_, sources := Load(Options{File: "f", Cmdline: &args})
			if seen[sources.Digest()] {
				t.Errorf("the digest misses %q or %q", edit, args)
			}
			seen[sources.Digest()] = true
		}
	}
}

func TestWhatCannotBeRead(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, syscall.Mkfifo("fifo", 0o644))
	write(t, "huge", "")
	must(t, os.Truncate("huge", 1<<30))
	for path, want := range map[string]string{
		"fifo": "it is a FIFO", "/dev/zero": "it is a device", ".": "it is a folder", "absent": "no such file", "huge": "too large",
	} {
		plan, _ := load(path)
		expect(t, plan, "*=dhcp", want)
	}
	plan, _ := load(os.DevNull)
	expect(t, plan, "*=dhcp")
}

func TestALoopThroughASymbolicLink(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "f", "auto a\niface a inet dhcp\nsource here/f")
	must(t, os.Symlink(".", "here"))
	plan, sources := load("f")
	expect(t, plan, "a=dhcp", "f:3: error: include loop")
	expect(t, sources.Plan(), "a=dhcp", "f:3: error: include loop")
}
