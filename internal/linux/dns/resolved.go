package dns

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
	"github.com/netup/netup/internal/linux/socket"
)

const (
	resolvedDir    = "/run/systemd/resolve"
	resolvedSocket = resolvedDir + "/io.systemd.Resolve"
	// busPatience is how long a D-Bus that has yet to start may hold up a publication.
	busPatience = time.Second
	// The pause between two looks for D-Bus doubles from the first of these to the second.
	firstBusPause, longestBusPause = 50 * time.Millisecond, time.Minute
)

func (s *system) leadsToResolved(f resolvFile) bool {
	return strings.HasPrefix(f.path, s.path(resolvedDir)+"/")
}

// resolvedOwns requires that it runs. Otherwise nobody would make the file that the symlink names.
func (s *system) resolvedOwns(f resolvFile) bool {
	usesStub := slices.Contains(directives(f.text, "nameserver"), "nameserver 127.0.0.53\n")
	return (usesStub || s.leadsToResolved(f)) && s.resolvedRuns()
}

// resolvedRuns connects, because the socket outlasts the service, even that of an initramfs.
func (s *system) resolvedRuns() bool {
	conn, err := socket.DialUnix(socket.Stream, s.path(resolvedSocket))
	if err == nil {
		conn.Close()
	}
	return err == nil || errors.Is(err, syscall.EAGAIN)
}

// tellResolved uses D-Bus where it can, and otherwise link files until it can.
func (p *Publisher) tellResolved(sources []world.LinkDNS) error {
	p.resolved = p.byLinkIndex(sources)
	if p.closed.Load() || p.busIsCurrent() {
		return nil
	}
	runs := p.resolvedRuns()
	if runs && len(p.linkFiles()) == 0 {
		if b, err := p.awaitBus(); err == nil {
			defer b.Close()
			return p.tellByBus(b)
		}
	}
	if !runs && len(p.resolved) == 0 {
		p.told.Resolved = nil
	}
	p.startMover()
	switch networkd := p.networkdRuns(); {
	case networkd && runs:
		return errors.New("systemd-resolved cannot be reached while systemd-networkd runs and D-Bus does not")
	case networkd:
		return nil
	}
	if err := p.writeLinkFiles(p.resolved); err != nil || !runs {
		return err
	}
	return ofResolved(p.awaitResolved())
}

func ofResolved(err error) error {
	if err != nil {
		return fmt.Errorf("systemd-resolved: %w", err)
	}
	return nil
}

func (p *Publisher) wantResolved() map[int]string {
	want := map[int]string{}
	for index, d := range p.resolved {
		want[index] = lines(d)
	}
	return want
}

// busIsCurrent reports whether systemd-resolved has all its settings from D-Bus, and no others.
func (p *Publisher) busIsCurrent() bool {
	return maps.Equal(p.told.Resolved, p.wantResolved()) && len(p.linkFiles()) == 0
}

// tellByBus replaces any link files. systemd-resolved forgets a link's servers as its file goes, so
// each goes just before its call.
func (p *Publisher) tellByBus(b *bus) (err error) {
	files, told := p.linkFiles(), map[int]string{}
	maps.Copy(told, p.told.Resolved)
	for index := range files {
		told[index] = ""
	}
	removeFile := func(index int) error {
		if _, has := files[index]; has {
			return os.Remove(p.linkFile(index))
		}
		return nil
	}
	p.told.Resolved, err = reconcile(told, p.wantResolved(),
		func(index int) error {
			if err := removeFile(index); err != nil {
				return err
			}
			return ofResolved(b.setLink(index, p.resolved[index]))
		},
		func(index int) error {
			err := removeFile(index)
			_ = b.revertLink(index) // It fails when the link has gone, and the settings with it.
			return err
		})
	return err
}

// awaitBus waits only for a D-Bus that is worth it. A lookup can fail while the settings move from
// link files to D-Bus, so an ordinary boot does without the files.
func (p *Publisher) awaitBus() (*bus, error) {
	if !p.busIsComing() && !p.networkdRuns() {
		return p.openBus(busPatience)
	}
	for deadline := time.Now().Add(p.limit); ; time.Sleep(firstBusPause) {
		if b, err := p.openBus(max(time.Until(deadline), busPatience)); err == nil || time.Now().After(deadline) {
			return b, err
		}
	}
}

// busIsComing reports whether systemd will start D-Bus without waiting for the network. cloud-init
// holds that back until its network stage has ended.
func (p *Publisher) busIsComing() bool {
	return !p.initramfs && p.exists("/run/systemd/system") && !p.exists("/run/cloud-init/enabled") &&
		(p.exists("/usr/lib/systemd/system/dbus.socket") || p.exists("/lib/systemd/system/dbus.socket"))
}

// startMover has the settings moved to D-Bus once that runs. Nothing announces its start.
func (p *Publisher) startMover() {
	if p.moving.Swap(true) {
		return
	}
	go func() {
		for pause := firstBusPause; ; pause = min(2*pause, longestBusPause) {
			time.Sleep(pause)
			if p.moveToBus(p.limit) {
				return
			}
		}
	}()
}

// moveToBus reports whether nothing is left to move.
func (p *Publisher) moveToBus(patience time.Duration) (done bool) {
	b, err := p.openBus(patience) // This may take long, so it comes before the lock.
	if err == nil {
		defer b.Close()
	}
	defer p.lock()()
	if p.closed.Load() {
		return true
	}
	if err == nil && p.tellByBus(b) != nil && !p.networkdRuns() {
		_ = p.writeLinkFiles(p.resolved) // They worked before, and the next round tries again.
	}
	done = p.busIsCurrent()
	p.moving.Store(!done)
	return done
}

// Close leaves no link file that would keep the next network manager from systemd-resolved, unless
// the machine's name servers hang on it.
func (p *Publisher) Close() {
	if p.moving.Load() && !p.initramfs {
		p.moveToBus(busPatience)
	}
	if p.closed.Store(true); !p.moving.Load() {
		return
	}
	defer p.lock()()
	if p.initramfs || !p.resolvedRuns() {
		_ = p.writeLinkFiles(nil) // Nobody is left to tell.
	}
}

// byLinkIndex gives the servers of the kernel arguments and of lo to the best link, since
// systemd-resolved takes servers only for a real one.
func (s *system) byLinkIndex(sources []world.LinkDNS) map[int]model.DNS {
	unbound := func(source world.LinkDNS) bool { return source.Link == "" || source.Link == model.Loopback }
	best := slices.IndexFunc(sources, func(source world.LinkDNS) bool { return !unbound(source) && !source.Static })
	if best < 0 {
		return nil
	}
	byName := map[string][]world.LinkDNS{}
	for _, source := range sources {
		if unbound(source) {
			source.Link = sources[best].Link
		}
		if !source.Empty() {
			byName[source.Link] = append(byName[source.Link], source)
		}
	}
	settings := map[int]model.DNS{}
	for name, list := range byName {
		// A link that has just gone is withdrawn by the next publication anyway.
		if index, err := s.linkIndex(name); err == nil {
			settings[index] = merge(list)
		}
	}
	return settings
}

// linkIndex asks for one link. net.InterfaceByName would list them all.
func linkIndex(name string) (int, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return 0, err
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	err = unix.IoctlIfreq(fd, unix.SIOCGIFINDEX, request)
	return int(request.Uint32()), err
}
