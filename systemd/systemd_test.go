package systemd

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

func TestNotifierNeverBlocksAndSendsTheLastOfEachKind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	manager, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	t.Setenv("NOTIFY_SOCKET", path)

	n := NewNotifier()
	defer n.Close()
	for i := range 10000 { // far more than the socket holds
		n.Status(fmt.Sprint(i))
		n.Watchdog()
	}
	n.Status("online\nREADY=1")
	n.Ready()

	var got []string
	_ = manager.SetReadDeadline(time.Now().Add(time.Minute))
	for buffer := make([]byte, 100); !slices.Contains(got, "READY=1") || !slices.Contains(got, "STATUS=online READY=1"); {
		size, _, err := manager.ReadFrom(buffer)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, string(buffer[:size]))
	}
	if !slices.Contains(got, "WATCHDOG=1") {
		t.Errorf("the messages are %q", got)
	}
}

func TestWatchdogInterval(t *testing.T) {
	t.Setenv("WATCHDOG_PID", "")
	for setting, want := range map[string]time.Duration{"": 0, "junk": 0, "4000000": 2 * time.Second} {
		t.Setenv("WATCHDOG_USEC", setting)
		if got := NewNotifier().WatchdogInterval(); got != want {
			t.Errorf("%q gives %v, want %v", setting, got, want)
		}
	}
}

func TestExportLeases(t *testing.T) {
	dir, router := filepath.Join(t.TempDir(), "leases"), netip.MustParseAddr("192.0.2.1")
	export := func(leases map[int]*proto.Lease) {
		t.Helper()
		if err := exportLeases(dir, leases); err != nil {
			t.Fatal(err)
		}
	}
	export(map[int]*proto.Lease{2: {
		Addresses: []proto.LeasedAddress{{Prefix: netip.MustParsePrefix("192.0.2.5/24")}},
		Routes:    []model.Route{{To: model.IPv4.Default(), Via: router}},
		Server:    router, AzureEndpoint: netip.MustParseAddr("203.0.113.16"), Hostname: "node1", RootPath: "$(id)",
	}})
	const want = leaseHeader + "ADDRESS=192.0.2.5\nNETMASK=255.255.255.0\nROUTER=192.0.2.1\nSERVER_ADDRESS=192.0.2.1\nHOSTNAME=node1\nOPTION_245=cb007110\n"
	if got, _ := os.ReadFile(dir + "/2"); string(got) != want {
		t.Errorf("got\n%s", got)
	}

	if err := os.WriteFile(dir+"/3", []byte("# systemd-networkd's\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	export(nil)
	if left, _ := filepath.Glob(dir + "/*"); !slices.Equal(left, []string{dir + "/3"}) {
		t.Errorf("left %q, want only the other manager's file", left)
	}
}
