package daemon

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/linux/store"
)

// The file in these sources is "auto eth0\niface eth0 inet dhcp\n", and the arguments are "ip=eth1:dhcp".
const sourcesV1 = `{"path":"L2V0Yy9uZXR3b3JrL2ludGVyZmFjZXM=","cmdline":"aXA9ZXRoMTpkaGNw","files":[` +
	`{"path":"L2V0Yy9uZXR3b3JrL2ludGVyZmFjZXM=","identity":"MTo3","text":"YXV0byBldGgwCmlmYWNlIGV0aDAgaW5ldCBkaGNwCg=="}]}`

// Every later netup must read these. Add cases for a new format, and leave these as they are.
func storeV1(t *testing.T) *store.Store {
	t.Helper()
	dir := t.TempDir()
	for name, data := range map[string]string{
		"running.json":  `{"sources":` + sourcesV1 + `,"former":[` + sourcesV1 + `],"file":"/etc/network/interfaces","initramfs":true}`,
		"fallback.json": `{"good":` + sourcesV1 + `,"suspect":"00ff","deadline_ns":60000000000}`,
		"history.json": `{"online_ns":3000000000,"decided_by":"eth0","links":{"eth0":{"carrier":2.5}},` +
			`"started_ns":1000000000,"initramfs_until_ns":4000000000,"online_with":"00ff"}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(`{"version":1,"data":`+data+`}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := store.Open(dir, t.TempDir())
	t.Cleanup(s.Close)
	return s
}

func second(n int) clock.Instant { return clock.Instant(time.Duration(n) * time.Second) }

func TestRunningVersion1(t *testing.T) {
	var r running
	if !storeV1(t).Get(runningDocument, &r) || r.File != "/etc/network/interfaces" || !r.Initramfs || len(r.Former) != 1 {
		t.Fatalf("read %+v", r)
	}
	plan, leased := r.Sources.Plan(), map[string]bool{}
	for _, l := range plan.Links {
		leased[l.Name] = l.DHCP4
	}
	if !leased["eth0"] || !leased["eth1"] || len(plan.Problems) > 0 {
		t.Errorf("DHCP is on %v, with problems %v; want it on eth0 and eth1", leased, plan.Problems)
	}
}

// A digest that changed would let an upgraded daemon apply a file that was reverted.
func TestFallbackVersion1(t *testing.T) {
	var f fallback
	if !storeV1(t).Get(fallbackDocument, &f) || f.Suspect != "00ff" || f.Deadline != second(60) {
		t.Fatalf("read %+v", f)
	}
	if got, want := f.Good.FileDigest(), "5f325cfee7ba7b69c41c28569f0bc0e9"; got != want {
		t.Errorf("the file's digest is %s, want %s", got, want)
	}
}

func TestHistoryVersion1(t *testing.T) {
	var h history
	found := storeV1(t).Get(historyDocument, &h)
	if !found || h.Started != second(1) || h.OnlineAt != second(3) || h.InitramfsUntil != second(4) ||
		h.DecidedBy != "eth0" || h.OnlineWith != "00ff" || h.Links["eth0"].Carrier != 2.5 {
		t.Errorf("read %+v", h)
	}
}
