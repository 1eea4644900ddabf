package server_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/netup/netup/client"
)

var record = flag.String("record", "", "record what $NETUP_BINARY stores, in this new folder of testdata")

const (
	loggedHooks = " pre-up echo $IFACE pre-up >>/run/ran\n up echo $IFACE up >>/run/ran\n down echo $IFACE down >>/run/ran\n"
	// The bridge comes last, so that an option can be added to it.
	recordedFile = `auto eth2 eth2:1 eth3 br0
iface eth2 inet static
 hwaddress random
 address 198.51.100.20/32
` + loggedHooks + `iface eth2:1 inet static
 address 198.51.100.21/32
iface eth2:2 inet static
 address 198.51.100.22/32
iface eth3 inet static
 address 198.51.100.30/32
` + loggedHooks + `iface eth4 inet static
 address 198.51.100.40/32
` + loggedHooks + `iface br0 inet6 dhcp
iface br0 inet dhcp
 bridge-ports eth1 eth0
 bridge-fd 0
` + loggedHooks
)

// TestRecordStoredFiles leads a daemon to choices that another could not make again from the configuration alone.
func TestRecordStoredFiles(t *testing.T) {
	if *record == "" {
		t.Skip("needs -record")
	}
	if os.Getenv("NETUP_BINARY") == "" {
		t.Fatal("NETUP_BINARY must name the release to record")
	}
	s := newServerWithNICs(t)
	s.network.Dnsmasq("--dhcp-range=192.0.2.177,192.0.2.177,1h", "--dhcp-range=2001:db8:a::177,2001:db8:a::177,64,1h")
	hasLeases := func(status client.Status) bool {
		return status.Links["br0"].Lease != nil && status.Links["br0"].Lease6 != nil
	}

	// The bridge takes its second port's MAC, since the first is late. Both identities are then left to the leases alone.
	s.Run("ip", "link", "set", "eth1", "name", "late")
	s.Configure(recordedFile + " client recorded\n")
	s.WriteFile("/var/lib/netup/duid.json", `{"version":1,"data":"AAMAAQIAXgBT/w=="}`)
	s.start()
	s.WaitStatus("both leases", hasLeases)
	s.daemon.Stop()
	s.Sh("rm /var/lib/netup/duid.json; ip link set late name eth1")
	s.Configure(recordedFile)
	s.start()

	s.Sh("netup down eth3; netup up eth4; netup down eth2:1; netup up eth2:2")
	s.reload(recordedFile+spare, "--revert-after", "1h")
	r := recording{Links: map[string]recordedLink{}}
	r.Status = s.WaitStatus("both leases and both ports", func(status client.Status) bool {
		return hasLeases(status) && status.Links["eth1"].State == client.StateUp
	})
	s.daemon.Stop()

	r.BootClock, r.Kernel, r.Granted = bootClock(t), s.kernelCommands(), s.grantedLeases()
	if len(r.Granted) != 2 || s.mac("br0") != nicMAC(0).String() {
		t.Fatalf("br0 has the MAC %s and the leases %q", s.mac("br0"), r.Granted)
	}
	for name := range r.Status.Links {
		r.Links[name] = recordedLink{s.carrierChanges(name), s.Addresses(name)}
	}
	machine, err := json.MarshalIndent(r, "", "\t")
	must(t, err)
	dir := filepath.Join("testdata", *record)
	must(t, os.MkdirAll("testdata", 0o755))
	must(t, os.Mkdir(dir, 0o755)) // An earlier release's files are never replaced.
	must(t, os.WriteFile(dir+"/machine.json", append(machine, '\n'), 0o644))
	for _, path := range strings.Fields(s.Sh("find /etc/network/interfaces /run/netup /var/lib/netup -name interfaces -o -name '*.json'")) {
		file := dir + strings.ReplaceAll(path, ":", "%3A")
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(t, os.WriteFile(file, []byte(s.ReadFile(path)), 0o644))
	}
}

// kernelCommands leaves out what the kernel adds by itself. It takes a link whose name starts with br for a bridge.
func (s *server) kernelCommands() []string {
	var links []struct {
		Ifname, Address, Master string
		Flags                   []string
		Addresses               []struct {
			Local, Scope, Broadcast, Label string
			Prefixlen                      int
			Noprefixroute                  bool
			Valid                          uint32 `json:"valid_life_time"`
			Preferred                      uint32 `json:"preferred_life_time"`
		} `json:"addr_info"`
	}
	must(s.t, json.Unmarshal([]byte(s.Run("ip", "-json", "address")), &links))
	var bridges, rest []string
	for _, l := range links {
		set := "ip link set " + l.Ifname
		if strings.HasPrefix(l.Ifname, "br") {
			bridges = append(bridges, "ip link add "+l.Ifname+" type bridge forward_delay 0")
		}
		if l.Ifname != "lo" {
			set += " address " + l.Address
		}
		if l.Master != "" {
			set += " master " + l.Master
		}
		if slices.Contains(l.Flags, "UP") {
			set += " up"
		}
		rest = append(rest, set)
		for _, a := range l.Addresses {
			if a.Scope != "global" {
				continue
			}
			add := fmt.Sprintf("ip address add %s/%d dev %s valid_lft %d preferred_lft %d", a.Local, a.Prefixlen, l.Ifname, a.Valid, a.Preferred)
			if a.Broadcast != "" {
				add += " broadcast " + a.Broadcast
			}
			if a.Label != "" {
				add += " label " + a.Label
			} else {
				add += " nodad" // An IPv6 address, which has long passed duplicate detection.
			}
			if a.Noprefixroute {
				add += " noprefixroute"
			}
			rest = append(rest, add)
		}
	}
	for route := range strings.Lines(s.Routes()) {
		if !strings.Contains(route, "proto kernel") {
			rest = append(rest, "ip route add "+strings.TrimSpace(route))
		}
	}
	return append(bridges, rest...)
}
