package takeover

import (
	"fmt"
	"strings"
	"testing"

	"github.com/netup/netup/internal/core/model"
)

func TestDhcpcdIdentity(t *testing.T) {
	for _, c := range []struct {
		conf string
		vlan uint16
		want string
	}{
		{"duid\n", 0, "ff5e0053010001aabb 0001aabb 5e005301"},
		{"\ufeffduid\t# a comment\r\nslaac private", 0, "ff5e0053010001aabb 0001aabb 5e005301"},
		{"duid\n", 1005, "ffff0003ed0001aabb 0001aabb ff0003ed"},
		{"duid 00:03:cc\ninterface eth0\niaid 0x10\n", 5, "ff000000100003cc 0003cc 10"},
		{"duid\ninterface eth0\niaid 01:02:03:04\n", 0, "ff010203040001aabb 0001aabb 1020304"},
		{"duid\ninterface eth1\nclientid\nstatic routers=192.0.2.1\n", 0, "ff5e0053010001aabb 0001aabb 5e005301"},
		{"duid\nclientid\n", 0, "0102005e005301 0001aabb 5e005301"},
		{"clientid \"ab\"\n", 0, "006162 0001aabb 5e005301"},
		{"", 0, " 0001aabb 5e005301"},
	} {
		conf, err := parseDhcpcdConf(c.conf, "eth0")
		id := conf.identity(model.MAC{2, 0, 0x5e, 0, 0x53, 1}, c.vlan, "00:01:aa:bb\n")
		if got := fmt.Sprintf("%x %x %x", id.clientID, id.duid, id.iaid); got != c.want || err != nil {
			t.Errorf("%q gives %q and %v, want %q", c.conf, got, err, c.want)
		}
	}
}

func TestDhcpcdSettingsThatWouldBeLost(t *testing.T) {
	for _, line := range []string{"static routers=192.0.2.1", "fallback spare", "ia_pd 1 eth1", "metric 5", "hostname web", "nohook resolv.conf", "nohook timesyncd.conf"} {
		if _, err := parseDhcpcdConf("hostname\ninterface eth0\n"+line, "eth0"); err == nil || !strings.Contains(err.Error(), "dhcpcd.conf:3:") {
			t.Errorf("%q gives %v", line, err)
		}
	}
}
