// Package guest runs tests on Debian's kernel under QEMU, because the kernel of
// the machine at hand may lack bonds, VLANs or bridge VLAN filtering.
//
// A package that has
//
//	func TestMain(m *testing.M) { guest.Main(m) }
//
// runs wholly inside one guest, where package lab works as it does outside. A
// test of the boot itself calls [Boot] instead.
package guest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/netup/netup/test/internal/lab"
)

// insideVariable is set in the guest.
const insideVariable = "NETUP_IN_GUEST"

// An Extra adds to the guest of [Main].
type Extra func(*Config)

// KernelArgument is one more word for the guest's kernel.
func KernelArgument(word string) Extra { return func(c *Config) { c.Cmdline += " " + word } }

// Cards are emulated NICs of QEMU's given models, cabled only to each other. No driver is loaded for them.
func Cards(models ...string) Extra {
	return func(c *Config) {
		for i, model := range models {
			c.Args = append(c.Args, "-netdev", fmt.Sprintf("hubport,id=card%d,hubid=0", i), "-device", fmt.Sprintf("%s,netdev=card%d,romfile=", model, i))
		}
	}
}

// Main boots a guest that reaches no network, runs this test binary in it with the same
// flags, and exits with its status. The working directory there is a read-only
// view of the package's. Kernel modules load on demand.
func Main(m *testing.M, extras ...Extra) {
	if os.Getenv(insideVariable) != "" {
		os.Exit(m.Run())
	}
	if err := lab.Missing(); err != nil && !lab.Strict() {
		fmt.Println("skipped:", err)
		os.Exit(0)
	}
	status, err := runInGuest(extras)
	if err != nil {
		fmt.Println("guest:", err)
		status = 1
	}
	os.Exit(status)
}

func runInGuest(extras []Extra) (int, error) {
	if err := lab.Missing(); err != nil {
		return 0, err
	}
	root, err := lab.ModuleRoot()
	if err != nil {
		return 0, err
	}
	job, err := os.MkdirTemp("", "netup-guest")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(job)
	if err := prepare(job, root); err != nil {
		return 0, err
	}

	config := Config{
		Initrd: job + "/initramfs", Cmdline: "quiet panic=-1 mitigations=off cryptomgr.notests",
		MemoryMB: 2048,
		Args: slices.Concat(
			[]string{"-no-reboot", "-serial", "file:" + job + "/console", "-serial", "file:/dev/stdout"},
			share("tree", lab.Tree(), "on"), share("source", root, "on"), share("job", job, "off"),
		),
	}
	for _, extra := range extras {
		extra(&config)
	}
	cmd, err := config.command()
	if err != nil {
		return 0, err
	}
	// Wrapped, so that QEMU gets a pipe: it would truncate a file.
	cmd.Stdout, cmd.Stderr = passThrough{}, os.Stderr
	err = cmd.Run()
	status, readErr := os.ReadFile(job + "/status")
	if err != nil || readErr != nil {
		console, _ := os.ReadFile(job + "/console")
		return 0, fmt.Errorf("the tests did not finish: %w\n%s", errors.Join(err, readErr), console)
	}
	return strconv.Atoi(strings.TrimSpace(string(status)))
}

type passThrough struct{}

func (passThrough) Write(p []byte) (int, error) { return os.Stdout.Write(p) }

func share(tag, dir, readOnly string) []string {
	return []string{"-virtfs", fmt.Sprintf("local,mount_tag=%s,security_model=none,multidevs=remap,readonly=%s,path=%s",
		tag, readOnly, strings.ReplaceAll(dir, ",", ",,"))}
}

// prepare fills the directory that the guest sees as /job.
func prepare(job, root string) error {
	self, selfErr := os.Executable()
	netup, netupErr := lab.Binary()
	initramfs, initramfsErr := buildInitramfs()
	script, scriptErr := jobScript(root)
	if err := errors.Join(selfErr, netupErr, initramfsErr, scriptErr); err != nil {
		return err
	}
	return errors.Join(
		copyProgram(self, job+"/test"),
		copyProgram(netup, job+"/netup"),
		os.WriteFile(job+"/initramfs", initramfs, 0o644),
		os.WriteFile(job+"/run", []byte(script), 0o644),
	)
}

func copyProgram(from, to string) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o755)
}

func jobScript(root string) (string, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return "", err
	}
	dir, err := filepath.Rel(root, cwd)
	if err != nil {
		return "", err
	}
	command := []string{"exec", "env"}
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "NETUP_") {
			command = append(command, quote(variable))
		}
	}
	// The guest has one processor, but its tests mostly wait.
	command = append(command, insideVariable+"=1", "CI=true", "NETUP_TREE=/run/tree", "NETUP_BINARY=/run/netup-binary",
		"/run/test", "-test.parallel=4")
	for _, arg := range os.Args[1:] {
		// These name files on the real machine.
		if !strings.HasPrefix(arg, "-test.testlogfile") && !strings.HasPrefix(arg, "-test.gocoverdir") {
			command = append(command, quote(arg))
		}
	}
	return strings.Join([]string{
		"set -e",
		"exec >/dev/ttyS1 2>&1 </dev/null",
		"stty -F /dev/ttyS1 raw",
		"cp /job/test /run/test; cp /job/netup /run/netup-binary",
		"ln -s /tree /run/tree; ln -s /tree /run/tree-13", // lab.Use finds it under either release's name.
		"cd " + quote(filepath.Join("/source", dir)),
		strings.Join(command, " "),
	}, "\n") + "\n", nil
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
