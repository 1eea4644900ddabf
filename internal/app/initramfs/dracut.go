package initramfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/linux/atomicfile"
)

const (
	// onlineUnit runs Online, and pulls in the daemon and network-online.target.
	onlineUnit = "netup-initrd-online.service"
	// listenerFile is in an image that has an SSH server, which nobody could reach without the network.
	listenerFile = "/usr/lib/netup/listener"
)

// Demand is what dracut's other modules have asked for, beside the kernel arguments.
type Demand struct{ NeedNet, NetRoot bool }

// Start starts the network if this boot wants one, or tells a running daemon of new arguments. It does not wait.
func Start(ctx context.Context, d Demand) error {
	boot, sources := loadWithFirmware(ctx)
	hold := d.NeedNet || d.NetRoot || boot.NeedNet || boot.NetRoot
	args := allArguments()
	lastIP, _ := args.last("ip")
	listens := exists(listenerFile) && !isOff(lastIP)
	if !hold && !listens && !exists(wantedFile) && !args.askForLinks(kernelArguments()) {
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
	if err := g.awaitAloud(ctx, g.deadline(), console); err != nil {
		return err
	}
	status, err := daemon.Status(ctx)
	if err == nil {
		err = writeLinkFiles(boot.Server, addressed(status)...)
	}
	// The network works, whatever became of the files.
	if err != nil {
		fmt.Fprintln(console, "netup: writing the leases for dracut:", err)
	}
	return touch(readyFile)
}

// Need is for a fetcher: it starts the network if nothing has yet, and waits for the boot's goal.
func Need(ctx context.Context) error {
	boot, sources := loadWithFirmware(ctx)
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
	if wasReady {
		explain := time.AfterFunc(tellAfter, func() { _ = systemctl(ctx, "start", onlineUnit) }) // The wait is right without it.
		defer explain.Stop()
	}
	g := newGoal(boot, w)
	return g.await(ctx, g.deadline(), nil)
}

// Step is what dracut's queue should do next.
type Step string

// The steps. Two more are "link NAME", which runs the online hooks and netroot for that link, and
// "retry NAME", which tries again to attach the root.
const (
	stepNone Step = ""
	// stepWait keeps the queue from giving up.
	stepWait Step = "wait"
	// stepGiveUp ends the queue's patience.
	stepGiveUp Step = "give-up"
)

// Next returns the next Step, and lets the root be mounted when its time has come.
func Next(ctx context.Context, root Root) (Step, error) {
	w, err := readWish()
	if err != nil {
		return stepNone, err
	}
	boot, _ := load()
	g, ready, now := newGoal(boot, w), exists(readyFile), clock.Now()
	disk, deadline := root.disk(), g.rootDeadline()
	if disk == diskPresent {
		// Whatever else is on the network, the root does not need it, or an adapter has attached it.
		deadline = g.localDeadline()
		if kernelArguments().isCleared("rd.neednet") {
			deadline = now
		}
	}
	if !ready && now < deadline {
		return g.patience(now, ready), nil
	}
	links, err := readyLinks(ctx, ready)
	// A daemon that is just restarting may hold the root only until the deadline.
	if err != nil && now < deadline {
		return stepNone, err
	}
	for _, l := range links {
		if !exists(announcedPrefix + l.name) {
			return Step("link " + l.name), errors.Join(touch(announcedPrefix+l.name), writeLinkFiles(boot.Server, l))
		}
	}
	missing := ready && root.missing(os.DirFS("/"), allArguments())
	// dracut's own hooks do not always keep the queue running, and without it nobody would try again.
	if !missing || disk != diskAbsent {
		if err := os.Remove(holdFile); err != nil && !errors.Is(err, os.ErrNotExist) {
			return stepNone, err
		}
	}
	if missing && len(links) > 0 {
		return retry(now, boot.Server, links)
	}
	return g.patience(now, ready), nil
}

// retry gives the links turns, since each lease may name another root.
func retry(now clock.Instant, bootServer netip.Addr, links []link) (Step, error) {
	before, after, err := updateWish(func(w *wish) error {
		w.Retries = w.Retries.at(now)
		return nil
	})
	if err != nil || after.Retries.Count == before.Retries.Count {
		return stepNone, err
	}
	l := links[before.Retries.Count%len(links)]
	return Step("retry " + l.name), writeLinkFiles(bootServer, l)
}

// patience stops the queue's own timeout while a network root waits for the network, and ends it at the deadline.
func (g goal) patience(now clock.Instant, ready bool) Step {
	switch {
	case ready || !g.NetRoot:
		return stepNone
	case now < g.deadline():
		return stepWait
	}
	return stepGiveUp
}

// readyLinks returns the links that dracut's hooks should run for. The goal may be reached by a
// link whose gateway is silent, so the best link counts even if it is not usable.
func readyLinks(ctx context.Context, ready bool) (links []link, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*lastLook)
	defer cancel()
	status, err := daemon.Status(ctx)
	if err != nil {
		return nil, err
	}
	for i, l := range addressed(status) {
		if l.usable() || ready && i == 0 {
			links = append(links, l)
		}
	}
	return links, nil
}

// writeLinkFiles writes what dracut's modules read about each link.
func writeLinkFiles(bootServer netip.Addr, links ...link) error {
	var errs []error
	for _, l := range links {
		errs = append(errs, atomicfile.Write("/tmp/dhclient."+l.name+".dhcpopts", l.dhcpOptions(), 0o644))
		if bootServer.IsValid() {
			errs = append(errs, atomicfile.Write("/tmp/net."+l.name+".override", shellVariables("srv", bracketed(bootServer)), 0o644))
		}
		if l.Boot {
			errs = append(errs, atomicfile.Write("/tmp/net.bootdev", []byte(l.name+"\n"), 0o644))
		}
	}
	return errors.Join(errs...)
}

// bracketed writes an address so that ":/PATH" can follow it.
func bracketed(a netip.Addr) string {
	if a.Is6() {
		return "[" + a.String() + "]"
	}
	return a.String()
}
