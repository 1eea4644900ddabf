package initramfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/netup/netup/internal/linux/atomicfile"
)

const (
	// logFile keeps the daemon's lines away from the passphrase prompt.
	logFile = stateDir + "/log"
	// variablesFile gives the daemon what initramfs.conf says.
	variablesFile = "/etc/cmdline.d/initramfs-tools.conf"
)

var errLeft = errors.New("the network has been handed to the real root")

// Call is one call of configure_networking under initramfs-tools.
type Call struct {
	// Script is the name of the calling script.
	Script string
	// IP, Device and Boot are the shell variables of those names.
	IP, Device, Boot string
}

// Configure starts the daemon if none runs, waits for what the caller needs, and writes a
// /run/net-LINK.conf for each link. It returns the one to source, or "" if there is none.
func Configure(ctx context.Context, c Call, console io.Writer) (conf string, err error) {
	if !exists(wantedFile) {
		// open-iscsi configures its link from the firmware, and writes the file itself.
		if done, _ := filepath.Glob("/run/net-*.conf"); len(done) > 0 || isOff(c.IP) {
			return append(done, "")[0], nil
		}
	}
	w, err := c.ensureDaemon()
	if err != nil {
		return "", ignore(err, errLeft)
	}
	boot, _ := loadWithFirmware(ctx)
	g := newGoal(boot, w)
	g.NetRoot = g.NetRoot || c.Boot == "nfs" || c.Script == "nbd" || c.Script == "iscsi"
	// dropbear only listens, and clevis tries again by itself.
	g.anyLink = c.Boot != "nfs" && (c.Script == "dropbear" || c.Script == "clevis")

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() { stop(c.supervise(ctx)) }()
	wait := ctx
	if c.Script == "init" && !g.NetRoot {
		wait = untilAddressed(ctx, c.IP)
	}
	deadline := g.rootDeadline()
	if anyMatch(os.DirFS("/"), "run/net-*.conf.ibft") {
		// open-iscsi has set the address that the firmware leased, and logs in with that if DHCP fails.
		deadline = g.localDeadline()
	}
	if err := ignore(g.awaitAloud(wait, deadline, console), errAddressed); err != nil {
		return "", ignore(err, errLeft)
	}
	return writeIPConfig(ctx, c.Device, boot.Server, console)
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// supervise keeps a daemon running for as long as a caller waits for it.
func (c Call) supervise(ctx context.Context) error {
	for pause(ctx, pollPause) {
		if _, err := c.ensureDaemon(); err != nil {
			return err
		}
	}
	return nil
}

func (c Call) ensureDaemon() (wish, error) {
	_, w, err := updateWish(func(w *wish) (err error) {
		switch {
		case exists(leftFile):
			return errLeft
		case running(w.PID):
			return nil
		case w.PID == 0:
			err = c.writeVariables()
		}
		if err == nil {
			w.PID, err = spawn()
		}
		return err
	})
	return w, err
}

func (c Call) writeVariables() error {
	argument := fromVariables(c.IP, c.Device, kernelArguments())
	if argument == "" {
		return nil
	}
	return writeArguments(variablesFile, []byte(argument+"\n"))
}

func writeArguments(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, text, 0o644)
}

// running is false also for a process that has ended and that nobody has reaped.
func running(pid int) bool {
	_, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe")
	return err == nil
}

// spawn starts the daemon in a session of its own, so that it outlives a caller that is killed.
func spawn() (pid int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	cmd := exec.Command(self, "run")
	cmd.Env = append(os.Environ(), "NETUP_INITRAMFS=1")
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() { _ = cmd.Wait() }() // The log says why it ended.
	return cmd.Process.Pid, nil
}

// writeIPConfig returns the file of the given device, or else of the best link.
func writeIPConfig(ctx context.Context, device string, bootServer netip.Addr, console io.Writer) (conf string, err error) {
	status, err := daemon.Status(ctx)
	if err != nil {
		return "", err
	}
	for i, l := range configured(status) {
		path := "/run/net-" + l.name + ".conf"
		if !exists(path) {
			fmt.Fprintf(console, "netup: %s has %v\n", l.name, l.Addresses)
		}
		if err := atomicfile.Write(path, l.ipconfig(status, bootServer), 0o644); err != nil {
			return "", err
		}
		if i == 0 || l.name == device {
			conf = path
		}
	}
	return conf, nil
}
