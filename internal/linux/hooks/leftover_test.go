package hooks

import (
	"maps"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"

	"github.com/netup/netup/internal/core/model"
)

func TestTheNextDaemonWaitsForALeftover(t *testing.T) {
	marks, dir := t.TempDir(), t.TempDir()
	earlier, next := New("", marks), New("", marks)
	var hook sync.WaitGroup
	hook.Go(func() {
		earlier.Run(t.Context(), job("echo >"+dir+"/began; "+until(dir+"/go")+"; touch "+dir+"/ended"), nil)
	})
	t.Cleanup(hook.Wait)
	eventually(t, "the hook begins", func() bool { return read(dir+"/began") != "" })
	if got, want := next.Leftovers(), map[string]model.Phase{"eth0": model.PostUp}; !maps.Equal(got, want) {
		t.Errorf("leftovers are %v, want %v", got, want)
	}
	touch(t, dir+"/go")
	next.Run(t.Context(), job(), nil)
	if _, err := os.Stat(dir + "/ended"); err != nil || len(next.Leftovers()) > 0 {
		t.Errorf("an empty job returned before the hook ended: %v, leftovers %v", err, next.Leftovers())
	}
}

func TestALeftoverIsFoundThoughItsPIDWasNeverNoted(t *testing.T) {
	marks := t.TempDir()
	New("", marks).mark("late0", model.PostUp, unknownPID)
	New("", marks).mark("never0", model.PostUp, unknownPID)
	hook := exec.Command("sh", "-c", "echo; read line")
	hook.Env, hook.SysProcAttr = []string{"IFACE=late0:1"}, &syscall.SysProcAttr{Setpgid: true}
	input, _ := hook.StdinPipe()
	output, _ := hook.StdoutPipe()
	if err := hook.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { input.Close(); _ = hook.Wait() })
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if got, want := New("", marks).Leftovers(), map[string]model.Phase{"late0": model.PostUp}; !maps.Equal(got, want) {
		t.Errorf("leftovers are %v, want %v", got, want)
	}
}

func TestStaleMarksAreNoLeftovers(t *testing.T) {
	ended := exec.Command("true")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	for name, leave := range map[string]func(*Runner){
		"the hook has ended":     func(r *Runner) { r.mark("eth0", model.PostUp, ended.Process.Pid) },
		"its time limit is over": func(r *Runner) { r.limit = 0; r.mark("eth0", model.PostUp, os.Getpid()) },
		"the mark is empty":      func(r *Runner) { touch(t, r.markPath("eth0")) },
	} {
		marks := t.TempDir()
		leave(New("", marks))
		got := New("", marks).Leftovers()
		if files, _ := os.ReadDir(marks); len(got)+len(files) > 0 {
			t.Errorf("%s: leftovers are %v and marks %v, want none", name, got, files)
		}
	}
}
