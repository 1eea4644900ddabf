package dns

import (
	"encoding/json"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// machine is a folder that stands for the root, with a host name of its own.
type machine struct {
	*testing.T
	system
	name string
}

func newMachine(t *testing.T) *machine {
	root, err := filepath.EvalSymlinks(t.TempDir())
	m := &machine{T: t}
	m.must(err)
	m.system = system{
		root: root, limit: time.Minute,
		linkIndex: func(name string) (int, error) {
			if index := map[string]int{"eth0": 2, "bond0.5": 7}[name]; index != 0 {
				return index, nil
			}
			return 0, errors.New("no such link")
		},
		hostname:    func() (string, error) { return m.name, nil },
		setHostname: func(name []byte) error { m.name = string(name); return nil },
	}
	m.must(os.Mkdir(m.path("/etc"), 0o755))
	return m
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) write(path, text string) {
	m.must(os.MkdirAll(filepath.Dir(m.path(path)), 0o755))
	m.must(os.WriteFile(m.path(path), []byte(text), 0o755))
}

func (m *machine) read(path string) string {
	data, _ := os.ReadFile(m.path(path))
	return string(data)
}

// program installs one that logs its arguments and its input.
func (m *machine) program(path string) {
	m.write(path, "#!/bin/sh\n{ echo \"$@\"; cat; } >>"+m.path("/log"))
}

func (m *machine) wantLog(want string) {
	m.Helper()
	if got := m.read("/log"); got != want {
		m.Errorf("programs got\n%swant\n%s", got, want)
	}
	m.write("/log", "")
}

func (m *machine) wantFile(want string) {
	m.Helper()
	if got := m.read(resolvConf); got != want {
		m.Errorf("resolv.conf is\n%swant\n%s", got, want)
	}
}

// publish uses a new daemon each time, so that every test also covers a restart.
func (m *machine) publish(sources ...world.LinkDNS) *Publisher {
	m.Helper()
	p := newPublisher(false, m.system)
	m.Cleanup(p.Close)
	m.must(p.Publish(sources))
	return p
}

func lease(link, server string, search ...string) world.LinkDNS {
	return world.LinkDNS{Link: link, DNS: model.DNS{Servers: []netip.Addr{netip.MustParseAddr(server)}, Search: search}}
}

func static(link, server string) world.LinkDNS {
	s := lease(link, server)
	s.Static = true
	return s
}

const byHand = "# mine\nnameserver 198.51.100.53\noptions rotate\n"

func TestMergedList(t *testing.T) {
	m := newMachine(t)
	sources := []world.LinkDNS{
		lease("", "192.0.2.9"),
		lease("eth0", "fe80::1", "a.example", "x\nnameserver 203.0.113.6", "$(id)", "-x"),
		lease("eth1", "192.0.2.9", "A.example", "b.example"),
	}
	m.publish(sources...)
	m.wantFile(signed("search a.example b.example\nnameserver 192.0.2.9\nnameserver fe80::1%eth0\n"))

	before, _ := os.Stat(m.path(resolvConf))
	m.publish(sources...)
	if after, _ := os.Stat(m.path(resolvConf)); !os.SameFile(before, after) || after.Mode().Perm() != 0o644 {
		t.Errorf("the file was written again, or has mode %v", after.Mode())
	}
	m.publish()
	m.wantFile(signed(""))
}

func TestNothingToSay(t *testing.T) {
	m := newMachine(t)
	m.publish(world.LinkDNS{Link: "eth0"})
	if m.exists(resolvConf) || m.exists("/run") {
		t.Error("files were made")
	}
}

func TestFileKeptByHand(t *testing.T) {
	m, option := newMachine(t), static("eth1", "192.0.2.2")
	m.write(resolvConf, byHand)
	if m.publish(option).Note() == "" {
		t.Error("nothing says that the option is not applied")
	}
	m.wantFile(byHand)

	m.publish(lease("eth0", "192.0.2.1"), option)
	m.wantFile(signed("nameserver 192.0.2.1\nnameserver 192.0.2.2\noptions rotate\n"))
	m.publish(option)
	m.wantFile(byHand)

	m.must(newPublisher(true, m.system).Publish([]world.LinkDNS{option}))
	m.wantFile(signed("nameserver 192.0.2.2\noptions rotate\n"))
}

func TestStaticOptions(t *testing.T) {
	for _, before := range []string{"", "\n# only a comment\n", signed("nameserver 192.0.2.99\n")} {
		m := newMachine(t)
		m.write(resolvConf, before)
		if note := m.publish(static("lo", "192.0.2.2")).Note(); note != "" {
			t.Error(note)
		}
		m.wantFile(signed("nameserver 192.0.2.2\n"))

		edited := m.read(resolvConf) + "nameserver 198.51.100.53\n"
		m.write(resolvConf, edited)
		m.publish(static("lo", "192.0.2.3"))
		m.publish()
		m.wantFile(edited)
	}
}

func TestDanglingSymlinkToAServiceThatDoesNotRun(t *testing.T) {
	m := newMachine(t)
	m.must(os.Symlink("../run/systemd/resolve/stub-resolv.conf", m.path(resolvConf)))
	m.publish(lease("eth0", "192.0.2.1"))
	m.wantFile(signed("nameserver 192.0.2.1\n"))
	if _, err := os.Readlink(m.path(resolvConf)); err != nil {
		t.Error("the symlink was replaced")
	}
}

func TestFileThatCannotBeReplacedIsOverwritten(t *testing.T) {
	m := newMachine(t)
	m.write(resolvConf, strings.Repeat("nameserver 198.51.100.53\n", 9))
	m.write("/etc/.resolv.conf.netup-new/in-the-way", "")
	m.publish(lease("eth0", "192.0.2.1"))
	m.wantFile(signed("nameserver 192.0.2.1\n"))
}

func TestResolvconf(t *testing.T) {
	m := newMachine(t)
	m.program("/sbin/resolvconf")
	m.publish(lease("eth0", "192.0.2.1"))
	m.wantLog("") // it does not own the file

	m.write(resolvConf, "# Generated by resolvconf\n")
	for range 2 {
		m.publish(lease("eth1", "192.0.2.2", "a.example"), static("eth0", "192.0.2.1"))
	}
	m.wantLog("-a eth1.netup\nsearch a.example\nnameserver 192.0.2.2\nnameserver 192.0.2.1\n")
	m.publish(static("eth0", "192.0.2.1"))
	m.wantLog("-a eth0.netup\nnameserver 192.0.2.1\n-d eth1.netup\n")
	m.publish()
	m.wantLog("-d eth0.netup\n")
	m.wantFile("# Generated by resolvconf\n")
}

func TestResolvconfFailsAndIsRetried(t *testing.T) {
	m, sources := newMachine(t), []world.LinkDNS{lease("eth0", "192.0.2.1")}
	m.write(resolvConf, "# Generated by resolvconf\n")
	p := newPublisher(false, m.system)
	for _, c := range []struct {
		script, want string
		limit        time.Duration
	}{{"sleep 600", "did not end", 50 * time.Millisecond}, {"echo locked >&2; exit 1", "resolvconf: locked", time.Minute}} {
		m.write("/sbin/resolvconf", "#!/bin/sh\n"+c.script)
		p.limit = c.limit
		if err := p.Publish(sources); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	m.program("/sbin/resolvconf")
	m.must(p.Publish(sources))
	m.wantLog("-a eth0.netup\nnameserver 192.0.2.1\n")
}

// test/netns has the tests with a systemd-resolved that runs.
func TestLinkFilesForAResolvedThatIsLate(t *testing.T) {
	m := newMachine(t)
	m.must(os.Symlink("../run/systemd/resolve/stub-resolv.conf", m.path(resolvConf)))
	m.write(linkDir+"/9", "ADMIN_STATE=unmanaged\n")
	wantFiles := func(want map[int]string) {
		t.Helper()
		if got := m.linkFiles(); !maps.Equal(got, want) || m.read(linkDir+"/9") == "" {
			t.Errorf("netup's files are %v, want %v, or another's is gone", got, want)
		}
	}
	const start = ownHeader + "ADMIN_STATE=configured\nOPER_STATE=routable\n"

	m.publish(lease("", "192.0.2.9"), world.LinkDNS{Link: "eth0"}, lease("bond0.5", "fe80::1", "a.example", "x\nDNS=203.0.113.6"), lease("gone", "192.0.2.3"))
	wantFiles(map[int]string{2: start + "DNS=192.0.2.9\nDOMAINS=\n", 7: start + "DNS=fe80::1\nDOMAINS=a.example\n"})
	p := m.publish(lease("eth0", "192.0.2.8"))
	wantFiles(map[int]string{2: start + "DNS=192.0.2.8\nDOMAINS=\n"})
	p.Close()
	wantFiles(nil)
}

// A later daemon must read this form, to take back what went to systemd-resolved.
func TestStoredFormOfResolvedSettings(t *testing.T) {
	var got told
	if err := json.Unmarshal([]byte(`{"resolved": {"2": "nameserver 192.0.2.9\n"}}`), &got); err != nil || got.Resolved[2] == "" {
		t.Errorf("got %v, %v", got, err)
	}
}
