package initramfs

import (
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
)

func sourced(t *testing.T, script []byte, words string) string {
	t.Helper()
	out, err := exec.Command("sh", "-c", string(script)+`printf %s "`+words+`"`).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestTimeServersForDracut(t *testing.T) {
	addr := netip.MustParseAddr
	l := link{"eth0", client.Link{
		Lease:  &client.Lease{NTP: []netip.Addr{addr("192.0.2.123"), addr("192.0.2.124")}},
		Lease6: &client.Lease{NTP: []netip.Addr{addr("2001:db8::123")}, NTPNames: []string{"time.example"}},
	}}
	const both = "$new_ntp_servers/$new_dhcp6_ntp_servers"
	if got := sourced(t, l.dhcpOptions(), both); got != "192.0.2.123 192.0.2.124/2001:db8::123 time.example" {
		t.Errorf("got %q", got)
	}
	if got := sourced(t, link{}.dhcpOptions(), both); got != "/" {
		t.Errorf("a static link has %q", got)
	}
}

func TestServerFieldRanksAboveTheLease(t *testing.T) {
	leased := client.Link{Lease: &client.Lease{NextServer: netip.MustParseAddr("192.0.2.2")}}
	for _, l := range []link{{"static", client.Link{}}, {"leased", leased}} {
		if got := sourced(t, l.ipconfig(&client.Status{}, netip.MustParseAddr("203.0.113.1")), "$ROOTSERVER"); got != "203.0.113.1" {
			t.Errorf("%s: got %q", l.name, got)
		}
	}
}

func TestOnePortalIsEnough(t *testing.T) {
	for want, boot := range map[string]model.Boot{
		"a route to a and c":      {Targets: []string{"a", "c"}, Portals: []string{"a"}},
		"a route to a or b":       {Targets: []string{"a", "b"}, Portals: []string{"a", "b"}},
		"a route to c and a or b": {Targets: []string{"a", "b", "c"}, Portals: []string{"a", "b"}},
	} {
		if got := (goal{Boot: boot}).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPauseCountsFromTheEndOfAnAttempt(t *testing.T) {
	var r retries
	now := clock.Instant(time.Minute)
	for i, step := range []struct {
		after time.Duration
		count int
	}{{0, 0}, {retryPause - 1, 0}, {1, 1}, {2 * time.Minute, 1}, {retryPause, 2}} {
		now = now.Add(step.after)
		if r = r.at(now); r.Count != step.count {
			t.Errorf("step %d: %d retries, want %d", i, r.Count, step.count)
		}
	}
}

func TestRootDisk(t *testing.T) {
	dir := t.TempDir()
	disk := filepath.Join(dir, "disk")
	if err := os.WriteFile(disk, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("gone", filepath.Join(dir, "dangling")); err != nil {
		t.Fatal(err)
	}
	for device, want := range map[string]diskState{
		"nfs": diskUnknown, "": diskUnknown, "block:" + disk: diskPresent, "block:" + dir + "/dangling": diskAbsent,
	} {
		if got := (Root{Device: device}).disk(); got != want {
			t.Errorf("%q: got %v, want %v", device, got, want)
		}
	}
}

func TestDownloadsAreNotStartedAgain(t *testing.T) {
	for _, netroot := range []string{"", "livenet:http://example.test/a", "anaconda-net:http://example.test/a"} {
		if (Root{Network: netroot}).missing(tree(), nil) {
			t.Errorf("%q would be tried again", netroot)
		}
	}
}

func TestOtherStorageDoesNotEndTheRetries(t *testing.T) {
	const (
		sessionA, sessionB = "sys/class/iscsi_session/session1/targetname=iqn.x:a\n", "sys/class/iscsi_session/session2/targetname=iqn.x:b\n"
		pathA, secondPathA = " netroot=iscsi:192.0.2.1::::iqn.x:a", " netroot=iscsi:198.51.100.1::::iqn.x:a"
		pathB              = " netroot=iscsi:192.0.2.1::::iqn.x:b"
	)
	for name, c := range map[string]struct {
		netroot, args string
		system        fs.FS
		missing       bool
	}{
		"one of two targets":    {"iscsi:", pathA + pathB, tree(sessionA), true},
		"both targets":          {"iscsi:", pathA + pathB, tree(sessionA, sessionB), false},
		"one of two paths":      {"iscsi:", pathA + secondPathA, tree(sessionA), false},
		"firmware":              {"iscsi:", "rd.iscsi.firmware", tree(sessionA), false},
		"firmware, no session":  {"iscsi:", "rd.iscsi.firmware", tree(), true},
		"NFS beside an adapter": {"nfs4:192.0.2.1:/a", "", tree(sessionA), true},
		"NFS":                   {"nfs4:192.0.2.1:/a", "", tree("proc/mounts=192.0.2.1:/a /sysroot nfs4 rw 0 0\n"), false},
	} {
		if got := (Root{Network: c.netroot}).missing(c.system, strings.Fields(c.args)); got != c.missing {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
