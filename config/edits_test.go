package config

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestFirstEdit(t *testing.T) {
	const top, stanza = "source d/*\n", "iface a inet static\n address 192.0.2.1/24\n up echo 'a  b' # c\n"
	for name, c := range map[string]struct {
		path, text string
		counts     bool
	}{
		"the same text":           {"d/a", stanza, false},
		"comments and blanks":     {"d/a", "# new\n\niface  a inet static # a\r\n\taddress \\\n 192.0.2.1/24 # b\nup echo 'a  b' # c", false},
		"a new file of comments":  {"d/b", "# soon\n", false},
		"a file that is not read": {"other", stanza, false},
		"a value":                 {"d/a", "iface a inet static\n address 192.0.2.2/24\n up echo 'a  b' # c\n", true},
		"blanks in a command":     {"d/a", "iface a inet static\n address 192.0.2.1/24\n up echo 'a b' # c\n", true},
		"a new file":              {"d/b", "auto a\n", true},
		"an emptied file":         {"d/a", "", true},
		"the top file":            {"f", top + "auto a\n", true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir+"/f", top)
			write(t, dir+"/d/a", stanza)
			_, old := load(dir + "/f")
			path, want := filepath.Join(dir, c.path), ""
			if write(t, path, c.text); c.counts {
				want = path
			}
			if got := old.Reread().FirstEdit(old); got != want {
				t.Errorf("want %q, got %q", want, got)
			}
		})
	}
}

func TestRereadParsesOnlyAfterAChange(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/f", "source d/*\n")
	write(t, dir+"/d/a", "auto a\n")
	must(t, os.Symlink("a", dir+"/d/b"))
	_, old := load(dir + "/f")
	if old.Reread() != old {
		t.Error("files that are unchanged were parsed again")
	}
	must(t, os.Remove(dir+"/d/a"))
	if got := old.Reread().FirstEdit(old); got != dir+"/d/a" {
		t.Errorf("a removed file gives %q", got)
	}
}

func TestFolders(t *testing.T) {
	dir := identify(t.TempDir())
	write(t, dir+"/real/f", "source absent/* sites/*/net\n")
	write(t, dir+"/sites/one/other", "")
	must(t, os.Symlink("real/f", dir+"/f"))
	_, s := load(dir + "/f")
	if got, want := s.Folders(), []string{dir, dir + "/absent", dir + "/real", dir + "/sites", dir + "/sites/one"}; !slices.Equal(got, want) {
		t.Errorf("want %q, got %q", want, got)
	}
}
