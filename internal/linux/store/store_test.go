package store

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

var (
	mac    = model.MAC{2, 0, 0x5e, 0, 0x53, 1}
	router = netip.MustParseAddr("192.0.2.1")
)

func leased(name string) world.Record {
	return world.Record{Name: name, LeaseMAC: mac, Hold: world.HoldUp, DHCP4: &proto.Lease{
		Addresses: []proto.LeasedAddress{{Prefix: netip.MustParsePrefix("192.0.2.5/24"), Preferred: 9, Valid: 9}},
		ClientID:  []byte{1, 2}, Expires: 9,
	}}
}

func folders(t *testing.T) (run, lib string) {
	dir := t.TempDir()
	return filepath.Join(dir, "run"), filepath.Join(dir, "lib")
}

func open(t *testing.T, run, lib string) *Store {
	s := Open(run, lib)
	t.Cleanup(s.Close)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func plant(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func wantRecords(t *testing.T, s *Store, want ...world.Record) {
	t.Helper()
	if got := s.Records(); !reflect.DeepEqual(got, want) {
		t.Errorf("records are %+v, want %+v", got, want)
	}
}

// version1 must read the same in every later netup, and is what this one writes.
const version1 = `{"version":1,"data":{"name":"br0","lease_mac":"02:00:5e:00:53:01",` +
	`"dhcp4":{"addresses":[{"prefix":"192.0.2.5/24","preferred_ns":40,"valid_ns":40}],` +
	`"routes":[{"to":"0.0.0.0/0","via":"192.0.2.1"}],"dns":["192.0.2.1"],"search":["example.org"],"mtu":1400,` +
	`"server":"192.0.2.1","client_id":"AQI=","acquired_ns":10,"renew_ns":20,"rebind_ns":30,"expires_ns":40},` +
	`"dhcp6":{"server_duid":"Aw==","iaid":7,"expires_ns":9223372036854775807},` +
	`"mac":"02:00:5e:00:53:01","mac_from":"eth0","hold":"down","index":3,"hooks":["ab"],` +
	`"hook_failures":[{"phase":"post-up","command":"false","error":"exit status 1"}],"inherited":true}}` + "\n"

func TestVersion1(t *testing.T) {
	want := world.Record{
		Name: "br0", LeaseMAC: mac, MAC: mac, MACFrom: "eth0", Hold: world.HoldDown, Index: 3, Hooks: []string{"ab"}, Inherited: true,
		HookFailures: []world.HookFailure{{Phase: "post-up", Command: "false", Error: "exit status 1"}},
		DHCP6:        &proto.Lease{ServerDUID: []byte{3}, IAID: 7, Expires: clock.Never},
		DHCP4: &proto.Lease{
			Addresses: []proto.LeasedAddress{{Prefix: netip.MustParsePrefix("192.0.2.5/24"), Preferred: 40, Valid: 40}},
			Routes:    []model.Route{{To: model.IPv4.Default(), Via: router}},
			DNS:       []netip.Addr{router}, Search: []string{"example.org"}, MTU: 1400,
			Server: router, ClientID: []byte{1, 2}, Acquired: 10, Renew: 20, Rebind: 30, Expires: 40,
		},
	}
	run, lib := folders(t)
	plant(t, run+"/links/br0.json", version1)
	plant(t, lib+"/duid.json", `{"version":1,"data":"AAEC","later":true}`)
	s := open(t, run, lib)
	wantRecords(t, s, want)
	if got := string(encodeRecord(want)); got != version1 {
		t.Errorf("writes %s", got)
	}
	if got := s.DUID(mac); !bytes.Equal(got, []byte{0, 1, 2}) {
		t.Errorf("DUID is %x", got)
	}
}

func TestRestartAndReboot(t *testing.T) {
	run, lib := folders(t)
	s := open(t, run, lib)
	s.Save(leased("gone"))
	s.Save(world.Record{Name: "eth0", Hold: world.HoldDown})
	s.Save(leased("eth0"))
	s.Save(world.Record{Name: "held", Hold: world.HoldDown})
	s.Close()
	s.Save(world.Record{Name: "gone"})
	s.Close()

	wantRecords(t, open(t, run, lib), leased("eth0"), world.Record{Name: "held", Hold: world.HoldDown})
	wantRecords(t, open(t, t.TempDir(), lib), leased("eth0").Lasting())
	for _, path := range []string{run + "/links", run + "/links/eth0.json", lib + "/links/eth0.json"} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s is not private: %v", path, err)
		}
	}
}

func TestAnyNameIsOneFile(t *testing.T) {
	for _, name := range []string{"..", "../x", "*", "eth0:1", "%2F", "a\xff", ".x.json"} {
		run, lib := folders(t)
		s := open(t, run, lib)
		s.Save(leased(name))
		s.Flush()
		wantRecords(t, open(t, run, t.TempDir()), leased(name))
	}
}

func TestRenewalLeavesLibAlone(t *testing.T) {
	run, lib := folders(t)
	s, r := open(t, run, lib), leased("eth0")
	s.Save(r)
	s.Close()
	before, err := os.Stat(lib + "/links/eth0.json")
	must(t, err)

	s = open(t, run, lib)
	r.DHCP4.Expires = 99
	s.Save(r)
	s.Close()
	if after, _ := os.Stat(lib + "/links/eth0.json"); !os.SameFile(before, after) {
		t.Error("the lasting record was written again")
	}
}

func TestUnusableFileIsSetAside(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "truncated",
		version1[:90]:             "truncated",
		`{"version":2,"data":{}}`: "newer",
		`{"name":"br0"}`:          "no format version",
		`{"version":1,"data":[]}`: "damaged",
	} {
		run, lib := folders(t)
		plant(t, run+"/links/br0.json", text)
		plant(t, run+"/links/br0.json.bad", "earlier")
		s := open(t, run, lib)
		s.Save(leased("br0"))
		s.Flush()
		if p := s.Problems(); !s.Damaged() || len(p) != 1 || !strings.Contains(p[0], want) {
			t.Errorf("%q: damaged is %v, problems are %q", text, s.Damaged(), p)
		}
		if kept, err := os.ReadFile(run + "/links/br0.json.bad2"); err != nil || string(kept) != text {
			t.Errorf("%q was kept as %q, %v", text, kept, err)
		}
	}
}

func TestDamageFromAnEarlierBootIsOnlyReported(t *testing.T) {
	run, lib := folders(t)
	plant(t, lib+"/links/br0.json", "{")
	if s := open(t, run, lib); s.Damaged() || len(s.Problems()) != 1 {
		t.Errorf("damaged is %v, problems are %q", s.Damaged(), s.Problems())
	}
}

func TestLibCatchesUpOnceWritable(t *testing.T) {
	run, lib := folders(t)
	plant(t, lib, "a file where the folder should be")
	s := open(t, run, lib)
	s.Save(leased("eth0"))
	s.Close()
	if p := s.Problems(); len(p) != 1 || !strings.Contains(p[0], lib) {
		t.Errorf("problems are %q", p)
	}

	must(t, os.Remove(lib))
	s.Close()
	if p := s.Problems(); p != nil {
		t.Errorf("problems are still %q", p)
	}
	wantRecords(t, open(t, t.TempDir(), lib), leased("eth0").Lasting())
}

func TestSwitchToTheRealRoot(t *testing.T) {
	run, lib := folders(t)
	lastBoot := open(t, t.TempDir(), lib)
	lastBoot.Save(leased("eth1"))
	lastBoot.Close()

	initramfs := open(t, run, t.TempDir())
	initramfs.Save(leased("eth0"))
	initramfs.Save(world.Record{Name: "eth1", Inherited: true})
	initramfs.Close()

	root, eth1 := open(t, run, lib), leased("eth1").Lasting()
	eth1.Inherited = true
	wantRecords(t, root, leased("eth0"), eth1)
	root.Close()
	wantRecords(t, open(t, t.TempDir(), lib), leased("eth0").Lasting(), leased("eth1").Lasting())

	initramfs.DUID(model.MAC{2})
	if want := append([]byte{0, 3, 0, 1}, mac[:]...); !bytes.Equal(initramfs.DUID(mac), want) || !bytes.Equal(root.DUID(mac), want) {
		t.Errorf("DUIDs are %x and %x, want %x", initramfs.DUID(mac), root.DUID(mac), want)
	}
}

func TestDocuments(t *testing.T) {
	run, lib := folders(t)
	s := open(t, run, lib)
	want := func(run, text string) {
		t.Helper()
		var got string
		if found := open(t, run, lib).Get("doc", &got); got != text || found != (text != "") {
			t.Errorf("got %q, %v, want %q", got, found, text)
		}
	}
	must(t, s.Put("doc", "lasting", true))
	want(t.TempDir(), "lasting")
	must(t, s.Put("doc", "this boot", false))
	want(run, "this boot")
	want(t.TempDir(), "")
	must(t, s.Put("doc", "lasting", true))
	s.Delete("doc")
	want(run, "")
}
