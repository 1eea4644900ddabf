package initramfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/linux/atomicfile"
)

// onlineUnit runs Online, and pulls in the daemon and network-online.target.
const onlineUnit = "netup-initrd-online.service"

// Demand is what dracut's other modules have asked for, beside the kernel arguments.
type Demand struct{ NeedNet, NetRoot bool }

// Start starts the network if this boot wants one, or tells a running daemon of new arguments. It does not wait.
func Start(ctx context.Context, d Demand) error {
	boot, sources := load()
	hold := d.NeedNet || d.NetRoot || boot.NeedNet || boot.NetRoot
	if !hold && !exists(wantedFile) && !allArguments().askForLinks(kernelArguments()) {
		return nil
	}
	_, err := want(ctx, sources.Digest(), func(w *wish) error {
		w.NetRoot = w.NetRoot || d.NetRoot
		if !hold || w.Held {
			return nil
		}
		w.Held = true
		return touch(holdFile)
	})
	return err
}

// want records the wish, and has a daemon run with the configuration of that digest.
func want(ctx context.Context, digest string, change func(*wish) error) (wish, error) {
	before, after, err := updateWish(func(w *wish) error {
		w.Digest = digest
		return change(w)
	})
	switch {
	case err != nil:
		return after, err
	case before.Since == 0:
		return after, systemctl(ctx, "start", onlineUnit)
	case before.Digest == digest:
		return after, nil
	}
	if _, err := admin.Reload(ctx, false, 0); err != nil {
		// A reload refuses all arguments for one bad one. A start skips only that one.
		return after, systemctl(ctx, "restart", "netup-initrd.service")
	}
	return after, nil
}

func systemctl(ctx context.Context, verb, unit string) error {
	if out, err := exec.CommandContext(ctx, "systemctl", "--no-block", verb, unit).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl %s %s: %w: %s", verb, unit, err, out)
	}
	return nil
}

// Online waits for the boot's goal, and tells the console why it has to.
func Online(ctx context.Context, console io.Writer) error {
	w, err := readWish()
	if err != nil {
		return err
	}
	boot, _ := load()
	g := newGoal(boot, w)
	if err := g.await(ctx, g.deadline(), (&narrator{out: console, goal: g}).waiting); err != nil {
		return err
	}
	status, err := daemon.Status(ctx)
	if err == nil {
		err = writeDHCPOptions(addressed(status)...)
	}
	// The network works, whatever became of the files.
	if err != nil {
		fmt.Fprintln(console, "netup: writing the leases for dracut:", err)
	}
	return touch(readyFile)
}

// Need is for a fetcher: it starts the network if nothing has yet, and waits for the boot's goal.
func Need(ctx context.Context) error {
	boot, sources := load()
	wasReady := exists(readyFile)
	w, err := want(ctx, sources.Digest(), func(*wish) error {
		_ = os.Remove(fetchingFile) // Another fetcher may have left it.
		return os.Symlink(fmt.Sprint("/proc/", os.Getpid()), fetchingFile)
	})
	defer os.Remove(fetchingFile)
	if err != nil {
		return err
	}
	// Only that unit writes to the console, and it has ended if the network has worked before.
	var explain sync.Once
	g := newGoal(boot, w)
	return g.await(ctx, g.deadline(), func([]client.Reason) {
		if wasReady {
			explain.Do(func() { _ = systemctl(ctx, "start", onlineUnit) }) // The wait is right without it.
		}
	})
}

// Step is what dracut's queue should do next.
type Step string

// The steps. One more is "link NAME", which runs the online hooks and netroot for that link.
const (
	stepNone Step = ""
	// stepWait keeps the queue from giving up.
	stepWait Step = "wait"
	// stepGiveUp ends the queue's patience.
	stepGiveUp Step = "give-up"
)

// Next returns the next Step, and lets the root be mounted when its time has come.
func Next(ctx context.Context) (Step, error) {
	w, err := readWish()
	if err != nil {
		return stepNone, err
	}
	boot, _ := load()
	g, ready, now := newGoal(boot, w), exists(readyFile), clock.Now()
	if ready || now >= g.rootDeadline() {
		// A daemon that is just restarting may hold the root only until the deadline.
		name, err := announce(ctx, ready)
		if name != "" {
			return Step("link " + name), err
		} else if err != nil && now < g.rootDeadline() {
			return stepNone, err
		}
		if err := os.Remove(holdFile); err != nil && !errors.Is(err, os.ErrNotExist) {
			return stepNone, err
		}
	}
	return g.patience(now, ready), nil
}

func (g goal) patience(now clock.Instant, ready bool) Step {
	switch {
	case ready || !g.NetRoot:
		return stepNone
	case now < g.deadline():
		return stepWait
	}
	return stepGiveUp
}

// announce picks a link that dracut's hooks have not run for, and prepares their files. The goal
// may be reached by a link whose gateway is silent, so the best link counts if none is usable.
func announce(ctx context.Context, ready bool) (name string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*lastLook)
	defer cancel()
	status, err := daemon.Status(ctx)
	if err != nil {
		return "", err
	}
	for i, l := range addressed(status) {
		if (l.usable() || ready && i == 0) && !exists(announcedPrefix+l.name) {
			return l.name, errors.Join(touch(announcedPrefix+l.name), writeDHCPOptions(l))
		}
	}
	return "", nil
}

func writeDHCPOptions(links ...link) error {
	var errs []error
	for _, l := range links {
		errs = append(errs, atomicfile.Write("/tmp/dhclient."+l.name+".dhcpopts", l.dhcpOptions(), 0o644))
		if l.Boot {
			errs = append(errs, atomicfile.Write("/tmp/net.bootdev", []byte(l.name+"\n"), 0o644))
		}
	}
	return errors.Join(errs...)
}
