package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/model"
)

func profile(name string) string { return "[connection]\ntype=ethernet\ninterface-name=" + name + "\n" }

func loadKeyfiles(dirs ...string) *Sources {
	_, sources := Load(Options{Keyfiles: dirs, Cmdline: new("")})
	return sources
}

func TestStoredFoldersNeedNoDisk(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "n[\xff]")
	write(t, dir+"/keyfiles/a", profile("a"))
	write(t, dir+"/networkd/a.network", "[Match]\nName=b\nKernelCommandLine=x\n[Network]\nDHCP=yes\n")
	plan, sources := Load(Options{Keyfiles: []string{dir + "/keyfiles"}, Networkd: []string{dir + "/networkd"}, Cmdline: new("x")})
	if links := byName(plan.Config); len(links) != 3 || links["a"].Source != model.Keyfiles || links["b"].Source != model.Networkd {
		t.Errorf("the links are %v, with %v", links, plan.Problems)
	}
	if used := sources.Used(); !slices.Equal(used, []model.Source{model.Keyfiles, model.Networkd}) || len(sources.Files()) != 2 {
		t.Errorf("it has read %v: %q", used, sources.Files())
	}
	if sources.Reread() != sources {
		t.Error("the files count as changed")
	}
	must(t, os.RemoveAll(dir))
	restored := readBack(t, sources)
	if !reflect.DeepEqual(restored.Plan().Config, plan.Config) || restored.Digest() != sources.Digest() || !restored.SamePlaces(sources) {
		t.Errorf("restored as %+v", restored)
	}
}

func TestTheHigherSourceWinsALink(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "interfaces", "auto a\niface a inet dhcp\n")
	for _, name := range []string{"a", "b"} {
		write(t, "keyfiles/"+name, profile(name))
	}
	for _, name := range []string{"a", "b", "c"} {
		write(t, "networkd/"+name+".network", "[Match]\nName="+name+"\n[Network]\nDHCP=yes\n")
	}
	plan, _ := Load(Options{File: "interfaces", Keyfiles: []string{"keyfiles"}, Networkd: []string{"networkd"}, Cmdline: new("ip=c:dhcp ip=d:dhcp")})
	for name, want := range map[string]model.Source{"a": model.Interfaces, "b": model.Keyfiles, "c": model.Networkd, "d": model.Arguments} {
		if got := byName(plan.Config)[name].Source; got != want {
			t.Errorf("%s is from %v", name, got)
		}
	}
}

func TestANamedFolderMustBeThere(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "file", "")
	for dir, want := range map[string]string{"none": "no such file or directory", "file": "not a directory"} {
		if got := loadKeyfiles(dir).Plan().Errors(); !slices.Equal(got, []string{dir + ": error: cannot read the folder: " + want}) {
			t.Errorf("%s: %q", dir, got)
		}
	}
}

func TestEditsInAFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	const key = "[wireguard]\nprivate-key=" + tunnelKey + "\n"
	for i, c := range []struct {
		before, after string
		edit          bool
	}{
		{profile("a"), "# a remark\n\n" + profile("a"), false},
		{profile("a"), profile("b"), true},
		{profile("a") + "[wifi-security]\npsk=1\n", profile("a") + "[wifi-security]\npsk=2\n", false},
		{profile("a") + key, profile("a") + key, true},
	} {
		write(t, "d/a", c.before)
		must(t, os.Chtimes("d/a", time.Time{}, time.Unix(1, 0)))
		before := loadKeyfiles("d")
		write(t, "d/a", c.after)
		if got := before.Reread().FirstEdit(before); (got == "d/a") != c.edit {
			t.Errorf("case %d: the edit is %q", i, got)
		}
	}
}

func TestAnUnmanagedNICStaysOutOfTheDefaultSearch(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "d/a.network", "[Match]\nDriver=mana\n[Link]\nUnmanaged=yes\n")
	plan, _ := Load(Options{Networkd: []string{"d"}, Cmdline: new("")})
	every := byName(plan.Config)[model.EveryNICName]
	if len(plan.Links) != 2 || len(every.Match.Conditions) != 1 || every.Match.Conditions[0].Unless[0].Conditions[0].String() != "driver mana" {
		t.Errorf("the links are %+v", plan.Links)
	}
}

func TestNoSearchWhereEveryNICIsUnmanaged(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "d/a.network", "[Match]\nName=*\n[Link]\nUnmanaged=yes\n")
	plan, _ := Load(Options{Networkd: []string{"d"}, Cmdline: new("")})
	expect(t, plan, "", "warning: every NIC is unmanaged")
}

func TestWhichArgumentsYieldToAMatch(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "d/any", "[connection]\ntype=ethernet\n[match]\ndriver=e1000\n")
	for initramfs, want := range map[bool][]string{false: {"leased", "member", "parent"}, true: {"parent"}} {
		plan, _ := Load(Options{Keyfiles: []string{"d"}, Initramfs: initramfs, Cmdline: new("ip=leased:dhcp bond=b:member ip=b:dhcp vlan=v5:parent ip=v5:dhcp")})
		var got []string
		for _, l := range plan.Links {
			if l.Source == model.Arguments && len(l.Match.Conditions) > 0 {
				got = append(got, l.Name)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("in the initramfs: %v: %q", initramfs, got)
		}
	}
}
