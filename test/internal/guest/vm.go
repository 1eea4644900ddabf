package guest

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/test/internal/lab"
)

// Patience bounds each wait for a virtual machine.
const Patience = 5 * time.Minute

// A VM is a running virtual machine. It is killed when the test ends, and a
// failed test prints its console.
type VM struct {
	t        testing.TB
	config   Config
	cmd      *exec.Cmd
	console  string // a file
	keyboard io.Writer
	monitor  *os.File
	replies  *json.Decoder
	done     chan struct{}
}

// Boot starts a virtual machine.
func Boot(t testing.TB, config Config) *VM {
	t.Helper()
	lab.Require(t)
	vm := &VM{t: t, config: config, console: filepath.Join(t.TempDir(), "console"), done: make(chan struct{})}
	if err := vm.start(); err != nil {
		t.Fatalf("starting QEMU: %v", err)
	}
	t.Cleanup(func() {
		vm.Kill()
		vm.monitor.Close()
		if t.Failed() {
			t.Logf("console:\n%s", vm.Console())
		}
	})
	vm.execute("qmp_capabilities", map[string]string{})
	return vm
}

func (vm *VM) start() (err error) {
	if vm.cmd, err = vm.config.command(); err != nil {
		return err
	}
	console, err := os.Create(vm.console)
	if err != nil {
		return err
	}
	defer console.Close()
	vm.cmd.Stdout, vm.cmd.Stderr = console, console
	if vm.keyboard, err = vm.cmd.StdinPipe(); err != nil {
		return err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(pair[0]), "monitor")
	defer theirs.Close()
	vm.monitor = os.NewFile(uintptr(pair[1]), "monitor")
	vm.replies = json.NewDecoder(vm.monitor)
	vm.cmd.Args = append(vm.cmd.Args, "-serial", "stdio", "-mon", "chardev=qmp,mode=control",
		"-chardev", fmt.Sprintf("socket,id=qmp,fd=%d", pass(vm.cmd, theirs)))

	started := make(chan error)
	go func() {
		// QEMU is killed when the thread that started it ends.
		runtime.LockOSThread()
		err := vm.cmd.Start()
		started <- err
		if err == nil {
			_ = vm.cmd.Wait() // The console tells what went wrong.
		}
		close(vm.done)
	}()
	return <-started
}

// Console returns all that the console has shown.
func (vm *VM) Console() string {
	data, err := os.ReadFile(vm.console)
	if err != nil {
		vm.t.Error(err)
	}
	return string(data)
}

// Expect waits until the console matches a regular expression, and returns the
// match and its groups.
func (vm *VM) Expect(pattern string) (match []string) {
	vm.t.Helper()
	re := regexp.MustCompile(pattern)
	lab.Within(vm.t, Patience, pattern+" on the console", func() bool {
		exited := vm.Exited()
		if match = re.FindStringSubmatch(vm.Console()); match == nil && exited {
			vm.t.Fatalf("the machine stopped before it printed %s", pattern)
		}
		return match != nil
	})
	return match
}

// Type types a line at the console.
func (vm *VM) Type(line string) {
	vm.t.Helper()
	if _, err := io.WriteString(vm.keyboard, line+"\n"); err != nil {
		vm.t.Fatal(err)
	}
}

// Plug hot-plugs NIC number i, which was Late.
func (vm *VM) Plug(i int) {
	vm.t.Helper()
	if complaint := vm.Monitor("device_add " + vm.config.device(i)); complaint != "" {
		vm.t.Fatal(complaint)
	}
}

// Monitor runs a command of QEMU's monitor, such as "set_link nic0 off", and
// returns its output.
func (vm *VM) Monitor(command string) (output string) {
	vm.t.Helper()
	reply := vm.execute("human-monitor-command", map[string]string{"command-line": command})
	if err := json.Unmarshal(reply, &output); err != nil {
		vm.t.Fatal(err)
	}
	return output
}

func (vm *VM) execute(command string, args map[string]string) json.RawMessage {
	vm.t.Helper()
	err := json.NewEncoder(vm.monitor).Encode(map[string]any{"execute": command, "arguments": args})
	// Greetings and events have neither field.
	var reply struct{ Return, Error json.RawMessage }
	for err == nil && reply.Return == nil && reply.Error == nil {
		err = vm.replies.Decode(&reply)
	}
	if err != nil || reply.Error != nil {
		vm.t.Fatalf("QEMU's monitor: %s: %v %s", command, err, reply.Error)
	}
	return reply.Return
}

// Exited reports whether the machine has stopped.
func (vm *VM) Exited() bool {
	select {
	case <-vm.done:
		return true
	default:
		return false
	}
}

// Kill pulls the machine's plug.
func (vm *VM) Kill() {
	_ = vm.cmd.Process.Kill() // It may have stopped by itself.
	<-vm.done
}
