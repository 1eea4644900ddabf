package server_test

import (
	"strings"
	"testing"
)

func TestAHookRunsAgainWhenItsVariableChanges(t *testing.T) {
	t.Parallel()
	const hooks = ` up ip rule add from $IF_ADDRESS table 9 pref 9
 up echo up >>/run/ran
 down ip rule del from ${IF_ADDRESS} table 9 pref 9
 down echo down >>/run/ran
`
	file := func(host string) string { return strings.Replace(static, ".10/", host+"/", 1) + hooks }
	s := online(t, file(".10"))
	want := func(host string, reruns int) {
		t.Helper()
		s.eventually("only the rule from "+host, func() bool {
			return s.Sh("ip rule show pref 9 | xargs") == "9: from 192.0.2"+host+" lookup 9\n" &&
				s.ReadFile("/run/ran") == "up\n"+strings.Repeat("down\nup\n", reruns)
		})
	}
	s.reload(file(".10") + " mtu 1400\n")
	want(".10", 0)
	wantText(t, s.reload(file(".11"), "--dry-run"), "ip rule del", "ip rule add")
	s.reload(file(".11"))
	want(".11", 1)
	s.crash()
	wantText(t, s.reload(file(".11")), "Nothing to change")
	want(".11", 1)
	s.daemon.Stop()
	s.Configure(file(".12"))
	s.start()
	want(".12", 2)
}
