package initramfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/successor"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/store"
)

const (
	// leaveLimit keeps a daemon that does not answer from stopping the boot.
	leaveLimit = 20 * time.Second
	// These are how long a link that clevis has flushed may take to come back, under a network root and otherwise.
	rootRepairLimit, keptRepairLimit = 60 * time.Second, 10 * time.Second
	// inheritedFile is read with the kernel arguments on the real root.
	inheritedFile = "/run/initramfs/cmdline.d/netup.conf"
	// coreOSTeardown is there while CoreOS's teardown has yet to run, which it does on a first boot.
	coreOSTeardown = "/run/netup-coreos-teardown"
)

// Keep is how much a script wants the network to outlast the initramfs.
type Keep uint8

const (
	// KeepUnasked leaves the choice to the arguments and the real root.
	KeepUnasked Keep = iota
	// KeepLeftover is for a boot in which ipconfig's address would have stayed on its link.
	KeepLeftover
	// KeepAsked counts as rd.netup.keep.
	KeepAsked
)

// Leave hands the network to the system that is mounted on root, and ends the daemon. It returns
// "" if there is no daemon, or no such system yet, as when the initramfs reboots.
func Leave(ctx context.Context, root string, keep Keep, console io.Writer) (world.Handover, error) {
	if !exists(filepath.Join(root, "usr")) && !exists(filepath.Join(root, "etc")) {
		return "", nil
	}
	w, err := forbidDaemons()
	if err != nil || w.Since == 0 {
		return "", err
	}
	args := allArguments()
	if args.isSet("rd.netup.keep") {
		keep = KeepAsked
	}
	plan, _ := config.Load(config.Options{Initramfs: true})
	d := departure{args: args, plan: plan, pid: w.PID, keep: keep, console: console}
	d.survey = sync.OnceValues(func() (*successor.System, error) { return successor.Survey(root) })
	attached := usesNetworkStorage(os.DirFS("/"))
	if attached {
		awaitRepair(ctx, rootRepairLimit)
	}
	if d.netRoot = attached || (newGoal(plan.Boot, w).NetRoot && !args.downloadRoot()); d.netRoot {
		err = passArguments()
	}
	how, failed := d.hand(ctx, root)
	return how, errors.Join(err, failed, restoreLoopback())
}

// departure is the end of the daemon in the initramfs.
type departure struct {
	args    arguments
	plan    *kind.Plan
	pid     int
	keep    Keep
	netRoot bool
	console io.Writer
	// survey reads the real root when it is first asked, which many boots never do.
	survey func() (*successor.System, error)
}

func (d departure) hand(ctx context.Context, root string) (how world.Handover, err error) {
	switch netupFollows := enabled(os.DirFS(root)); {
	case netupFollows && d.netRoot:
		// A lease that ran out in between would stall the very disk that holds the next daemon.
		how = world.HandoverKeep
	case netupFollows:
		how = world.HandoverAdopt
	case (d.netRoot || d.keep != KeepUnasked) && exists(coreOSTeardown):
		// CoreOS tells NetworkManager itself, and would copy a profile of netup's to the disk.
		how = world.HandoverKeep
	case d.netRoot || d.keep != KeepUnasked:
		return d.handToOthers(ctx)
	case d.wouldStrand():
		// A lease beside it runs out, since nobody renews it.
		how = world.HandoverAdopt
	default:
		return world.HandoverUndo, errors.Join(endDaemon(ctx, d.pid, world.HandoverUndo), d.offerArguments())
	}
	return how, endDaemon(ctx, d.pid, how)
}

// wouldStrand reports whether dracut's boot has a static address that nothing on the real root would give
// back. dracut's own providers leave it in place, and it may be the only way to reach the machine.
func (d departure) wouldStrand() bool {
	static := func(l *model.Link) bool { return len(l.Addresses) > 0 && l.Name != model.Loopback }
	if d.pid != 0 || !slices.ContainsFunc(d.plan.Links, static) || exists(coreOSTeardown) || d.args.isCleared("rd.netup.keep") {
		return false
	}
	system, err := d.survey()
	return err == nil && system.ConfiguresNothing()
}

// offerArguments lets ip= and the like hold for the real root's NetworkManager, as they do after dracut's own
// module. Under initramfs-tools, where netup knows the daemon's pid, they are meant for the initramfs alone.
func (d departure) offerArguments() error {
	// CoreOS has run NetworkManager's generator already.
	generated := exists(coreOSTeardown) || anyMatch(os.DirFS("/"), "run/NetworkManager/system-connections/*")
	if d.pid != 0 || generated || !d.args.askForLinks(kernelArguments()) {
		return nil
	}
	system, err := d.survey()
	if err != nil {
		return err
	}
	return system.OfferArguments(d.args)
}

// handToOthers keeps the network even if the next manager cannot be told of it.
func (d departure) handToOthers(ctx context.Context) (world.Handover, error) {
	// Only a network that has worked is worth a wait.
	if !d.netRoot && d.keep == KeepAsked && anyMatch(os.DirFS("/"), "run/net-*.conf") {
		awaitRepair(ctx, keptRepairLimit)
	}
	brief, cancel := context.WithTimeout(ctx, leaveLimit)
	defer cancel()
	status, statusErr := daemon.Status(brief)
	system, surveyErr := d.survey()
	if statusErr != nil || surveyErr != nil {
		return world.HandoverKeep, errors.Join(statusErr, surveyErr, endDaemon(ctx, d.pid, world.HandoverKeep))
	}
	links := func() []successor.Link {
		state := store.Open(store.RunDir, store.LibDir)
		defer state.Close()
		return successor.Describe(d.plan, status, state.Records(), d.netRoot)
	}
	if !d.netRoot && d.keep == KeepLeftover && (len(configured(status)) == 0 || system.Objects(links())) {
		return world.HandoverUndo, endDaemon(ctx, d.pid, world.HandoverUndo)
	}
	// The daemon writes its last records as it ends.
	err := endDaemon(ctx, d.pid, world.HandoverKeep)
	return world.HandoverKeep, errors.Join(err, system.Hand(links(), d.console))
}

// forbidDaemons keeps a late configure_networking from starting another daemon, and returns the final wish.
func forbidDaemons() (wish, error) {
	unlock, err := lock()
	if err != nil {
		return wish{}, err
	}
	defer unlock()
	w, err := readWish()
	return w, errors.Join(err, touch(leftFile))
}

// awaitRepair gives the daemon time to bring back the links that clevis has flushed.
func awaitRepair(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if status, err := daemon.Status(ctx); err == nil && len(addressed(status)) == 0 {
		_ = daemon.Wait(ctx, client.Condition{Any: true}, nil) // Nothing better is left to do.
	}
}

// passArguments lets the next netup find the root's link in its configuration, though the image is gone.
func passArguments() error {
	var inherited []byte
	paths, _ := filepath.Glob("/etc/cmdline.d/*.conf")
	for _, path := range append(paths, "/etc/cmdline") {
		if text, err := os.ReadFile(path); err == nil {
			inherited = append(append(inherited, text...), '\n')
		}
	}
	if len(inherited) == 0 {
		return nil
	}
	return writeArguments(inheritedFile, inherited)
}

// endDaemon waits for a daemon of our own that has only just been started, and kills one that does not leave.
func endDaemon(ctx context.Context, pid int, how world.Handover) error {
	ctx, cancel := context.WithTimeout(ctx, leaveLimit)
	defer cancel()
	err := admin.Leave(ctx, how)
	for errors.Is(err, client.ErrNoDaemon) && running(pid) && ctx.Err() == nil {
		time.Sleep(pollPause / 10)
		err = admin.Leave(ctx, how)
	}
	if err != nil && running(pid) {
		err = errors.Join(err, syscall.Kill(pid, syscall.SIGKILL))
	}
	return ignore(err, client.ErrNoDaemon)
}

// enabled reports whether the system in root will start netup.
func enabled(root fs.FS) bool { return successor.Enabled(root, "netup.service") }
