package takeover

import (
	"encoding/json"
	"fmt"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/netup/netup/internal/core/clock"
)

const leases4 = `default-duid "\000\001\"\\\$;";
lease {
  interface "eth0";
  fixed-address 192.0.2.7;
  expire 4 2026/01/01 11:00:00;
}
lease {
  interface "eth0";
  fixed-address 192.0.2.5;
  option subnet-mask 255.255.255.0;
  option routers 192.0.2.254;
  option dhcp-server-identifier 192.0.2.1;
  option domain-name-servers 192.0.2.53,192.0.2.54;
  option domain-search "a.example.", "\012\$(id)";
  option rfc3442-classless-static-routes 0,192,0,2,1,8,10,0,0,0,0;
  expire 4 2026/01/01 12:10:00;
}
lease {
  interface "eth1";
  fixed-address 198.51.100.5;
}
lease {
  interface "eth0";
  fixed-address 192.0.2.9;`

func files(leases, conf string) clientFiles {
	return clientFiles{
		link: "eth0", mac: net.HardwareAddr{2, 0, 0x5e, 0, 0x53, 1}, sendsDUID: true,
		leases: parseStatements(leases), conf: parseStatements(conf),
		wall: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC), now: 7,
	}
}

func wantJSON(t *testing.T, v any, err error, want string) {
	t.Helper()
	if got, _ := json.Marshal(v); string(got) != want || err != nil {
		t.Errorf("got  %s, %v\nwant %s", got, err, want)
	}
}

func TestLease4(t *testing.T) {
	f := files(leases4, "")
	lease, err := f.lease4()
	wantJSON(t, lease, err, `{"addresses":[{"prefix":"192.0.2.5/24","preferred_ns":600000000007,"valid_ns":600000000007}],`+
		`"routes":[{"to":"10.0.0.0/8"},{"to":"0.0.0.0/0","via":"192.0.2.1"}],"dns":["192.0.2.53","192.0.2.54"],"search":["a.example"],`+
		`"server":"192.0.2.1","client_id":"/14AUwEAASJcJDs=","acquired_ns":7,"renew_ns":7,"rebind_ns":300000000007,"expires_ns":600000000007}`)

	back, err := files(leaseText("eth0", lease, f.wall, f.now), "").lease4()
	if err != nil || !reflect.DeepEqual(back.Addresses, lease.Addresses) || !reflect.DeepEqual(back.ClientID, lease.ClientID) {
		t.Errorf("the lease that is handed back reads as %+v, %v", back, err)
	}
}

func TestLease6(t *testing.T) {
	lease, err := files(`lease6 { interface "eth0";
		ia-na 00:00:01:02 { starts 1; iaaddr 2001:db8::5 { starts 1767268800; preferred-life 90; max-life 120; } }
		option dhcp6.client-id 0:1:a; option dhcp6.server-id 0:3; option dhcp6.name-servers 2001:db8::53; }`, "").lease6()
	wantJSON(t, lease, err, `{"addresses":[{"prefix":"2001:db8::5/128","preferred_ns":120000000007,"valid_ns":120000000007}],`+
		`"dns":["2001:db8::53"],"server_duid":"AAM=","client_id":"AAEK","iaid":258,"acquired_ns":7,"renew_ns":7,"rebind_ns":60000000007,"expires_ns":120000000007}`)
}

func TestExpiry(t *testing.T) {
	for date, want := range map[string]clock.Instant{
		"never":                       clock.Never,
		"epoch 1767272400; # a date":  clock.Instant(7).Add(time.Hour),
		"4 1970/01/01 01:00:00":       clock.Instant(7).Add(leastLife),
		"some form of a later client": clock.Instant(7).Add(leastLife),
	} {
		lease, _ := files(fmt.Sprintf("lease { interface \"eth0\"; fixed-address 192.0.2.5; expire %s\n; }", date), "").lease4()
		if lease.Expires != want {
			t.Errorf("%s gives %v, want %v", date, lease.Expires, want)
		}
	}
}

func TestClientID(t *testing.T) {
	for conf, want := range map[string]string{
		`# send dhcp-client-identifier 1:2;`:                                                     "ff5e0053010001225c243b",
		`send dhcp-client-identifier = hardware;`:                                                "0102005e005301",
		`interface "eth0" { send dhcp-client-identifier "a"; } send dhcp-client-identifier 1:2;`: "61",
		`send dhcp-client-identifier 1:2; interface "eth1" { send dhcp-client-identifier "a"; }`: "0102",
		`send dhcp-client-identifier = gethostname();`:                                           "",
	} {
		if id, err := files(leases4, conf).clientID(); fmt.Sprintf("%x", id) != want || (err != nil) != (want == "") {
			t.Errorf("%s gives %x, %v, want %s", conf, id, err, want)
		}
	}
	f := files(leases4, "")
	f.sendsDUID = false
	if lease, err := f.lease4(); err != nil || !lease.NoClientID {
		t.Errorf("without -i: %+v, %v", lease, err)
	}
}
