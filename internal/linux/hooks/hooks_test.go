package hooks

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

func job(commands ...string) world.HookJob {
	j := world.HookJob{Link: "eth0"}
	for _, c := range commands {
		j.Hooks = append(j.Hooks, world.Hook{Stanza: &model.Stanza{}, Phase: model.PostUp, Command: c})
	}
	return j
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// until is a shell command that ends once a file exists, or the test's folder is gone.
func until(path string) string {
	return fmt.Sprintf("while [ ! -e %s ] && [ -d %s ]; do sleep 0.01; done", path, filepath.Dir(path))
}

func touch(t *testing.T, path string) {
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("NOTIFY_SOCKET", "/nonexistent")
	t.Setenv("WATCHDOG_USEC", "1")
	out := filepath.Join(t.TempDir(), "env")
	stanza := &model.Stanza{Iface: "eth0:1", Logical: "web", Family: "inet", Method: "static", Class: "auto", Options: model.Options{
		{Name: "address", Value: "192.0.2.5/25"}, {Name: "address", Value: "192.0.2.6/25"},
		{Name: "my-own.option", Value: "$(id) 'a'"}, {Name: "dns-search", Value: "a"}, {Name: "dns-search", Value: "b"},
	}}
	New("", t.TempDir()).Run(t.Context(), world.HookJob{Link: "eth0", Hooks: []world.Hook{
		{Stanza: stanza, Phase: model.PreDown, Command: "cat /proc/$$/environ >" + out + "; true"},
	}}, nil)
	want := []string{
		"IFACE=eth0:1", "LOGICAL=web", "ADDRFAM=inet", "METHOD=static", "MODE=stop", "PHASE=pre-down", "CLASS=auto", "VERBOSITY=0", searchPath,
		"IF_ADDRESS=192.0.2.5", "IF_BROADCAST=192.0.2.127", "IF_DNS_SEARCH=a\nb", "IF_MY_OWNOPTION=$(id) 'a'", "IF_NETMASK=255.255.255.128", "",
	}
	if got := strings.Split(read(out), "\x00"); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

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

func TestFailuresAreReportedAndTheRestRuns(t *testing.T) {
	got := New("", t.TempDir()).Run(t.Context(), job(`printf 'no\033[2J\nway' >&2; exit 3`, "true", "seq 100000; false"), nil)
	if len(got) != 2 || got[0].Error != "exit status 3" || got[0].Output != "no?[2J way" || got[0].Phase != "post-up" {
		t.Fatalf("got %+v", got)
	}
	if out := got[1].Output; len(out) > tailSize || !strings.HasSuffix(out, "99999 100000") {
		t.Errorf("long output was kept as %q", out)
	}
}

func TestTimeLimitEndsTheWholeGroup(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	alive, err := os.OpenFile(fifo, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer alive.Close()
	r := New("", t.TempDir())
	r.limit = 300 * time.Millisecond
	got := r.Run(t.Context(), job("(trap '' TERM; exec sleep 600) >"+fifo+" & yes"), nil)
	if len(got) != 1 || !strings.Contains(got[0].Error, "time limit") {
		t.Errorf("got %+v", got)
	}
	_ = alive.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := alive.Read(make([]byte, 1)); os.IsTimeout(err) {
		t.Error("the hook's child still runs")
	}
}

func TestProgressShowsAHangingCommand(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got := New("", t.TempDir()).Run(ctx, job("echo waiting; sleep 600", "false"), func(p world.HookProgress) {
		if p.Text == "echo waiting; sleep 600: waiting" {
			cancel()
		}
	})
	if len(got) != 1 || got[0].Output != "waiting" {
		t.Errorf("got %+v, want one cancelled command", got)
	}
}

// TestDaemonOutlivesNetup runs hooks in a copy of the test binary, which stands for netup.
func TestDaemonOutlivesNetup(t *testing.T) {
	if command := os.Getenv("HOOK"); command != "" {
		New("", t.TempDir()).Run(t.Context(), job(command), nil)
		return
	}
	for name, hook := range map[string]string{
		"left behind":   "(%s; seq 100000 && touch %s) &",
		"netup is dead": "kill -9 $PPID; %s; seq 100 && touch %s",
	} {
		dir := t.TempDir()
		netup := exec.Command(os.Args[0], "-test.run=^TestDaemonOutlivesNetup$")
		netup.Env = append(os.Environ(), "HOOK="+fmt.Sprintf(hook, until(dir+"/go"), dir+"/printed"))
		_ = netup.Run() // one case kills it
		touch(t, dir+"/go")
		eventually(t, name+": it prints and lives", func() bool { _, err := os.Stat(dir + "/printed"); return err == nil })
	}
}

func TestScripts(t *testing.T) {
	dir := t.TempDir()
	r, log, folder := New(dir, t.TempDir()), filepath.Join(dir, "log"), filepath.Join(dir, "if-up.d")
	if err := os.MkdirAll(folder+"/folder", 0o755); err != nil {
		t.Fatal(err)
	}
	for name, mode := range map[string]os.FileMode{"b_2": 0o755, "Z-1": 0o755, "off": 0o644, "a.dpkg-old": 0o755, "a~": 0o755, "ifenslave": 0o755} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\necho ${0##*/} $IFACE >>"+log), mode); err != nil {
			t.Fatal(err)
		}
	}
	if r.HasScripts(model.PostUp) {
		t.Error("the listing is not cached")
	}
	r.Rescan()
	if _, skipped := r.Scripts(model.PostUp); !r.HasScripts(model.PostUp) || r.HasScripts(model.PreUp) || !slices.Equal(skipped, []string{folder + "/ifenslave"}) {
		t.Errorf("skipped %q", skipped)
	}
	j := job("", "")
	j.Hooks[1].Stanza.NoScripts = true
	if got := r.Run(t.Context(), j, nil); got != nil || read(log) != "Z-1 eth0\nb_2 eth0\n" {
		t.Errorf("ran %q, %+v", read(log), got)
	}
}
