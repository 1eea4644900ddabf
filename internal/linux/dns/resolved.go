package dns

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

const (
	resolvedDir    = "/run/systemd/resolve"
	resolvedSocket = resolvedDir + "/io.systemd.Resolve"
	busSocket      = "/run/dbus/system_bus_socket"
	busPoll        = 20 * time.Millisecond
)

// resolvedOwns requires that it runs. Otherwise nobody would make the file that the symlink names.
func (s system) resolvedOwns(f resolvFile) bool {
	usesStub := slices.Contains(directives(f.text, "nameserver"), "nameserver 127.0.0.53\n")
	return (usesStub || strings.HasPrefix(f.path, s.path(resolvedDir)+"/")) && s.exists(resolvedSocket)
}

// tellResolved names links by index: some versions of resolvectl cut a name at its first dot.
func (p *Publisher) tellResolved(sources []world.LinkDNS) (err error) {
	settings, want := p.byLinkIndex(sources), map[string]string{}
	for index, d := range settings {
		want[index] = lines(d)
	}
	p.told.Resolved, err = reconcile(p.told.Resolved, want,
		func(index string) error { return p.setResolved(index, settings[index]) },
		func(index string) error {
			// It fails when the link or the service has gone, and the settings with it.
			_ = p.run("", "resolvectl", "revert", index)
			return nil
		})
	return err
}

// byLinkIndex gives the servers of the kernel arguments and of lo to the best link, since
// systemd-resolved takes servers only for a real one.
func (s system) byLinkIndex(sources []world.LinkDNS) map[string]model.DNS {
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
	settings := map[string]model.DNS{}
	for name, list := range byName {
		// A link that has just gone is withdrawn by the next publication anyway.
		if index, err := s.linkIndex(name); err == nil {
			settings[strconv.Itoa(index)] = merge(list)
		}
	}
	return settings
}

func (s system) setResolved(index string, d model.DNS) error {
	if err := s.awaitBus(); err != nil {
		return err
	}
	var servers []string
	for _, server := range d.Servers {
		servers = append(servers, server.WithZone("").String())
	}
	if err := s.setResolvedList("domain", index, d.Search); err != nil {
		return err
	}
	return s.setResolvedList("dns", index, servers)
}

func (s system) setResolvedList(verb, index string, values []string) error {
	if len(values) == 0 {
		values = []string{""} // with no value, resolvectl would only print the list
	}
	return s.run("", "resolvectl", append([]string{verb, index}, values...)...)
}

// awaitBus covers early boot, when netup and systemd-resolved run but D-Bus does not yet.
func (s system) awaitBus() error {
	for deadline := time.Now().Add(s.limit); !s.exists(busSocket); time.Sleep(busPoll) {
		if time.Now().After(deadline) {
			return errors.New("systemd-resolved cannot be reached: D-Bus is not running")
		}
	}
	return nil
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
