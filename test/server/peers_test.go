package server_test

import (
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/netup/netup/test/internal/lab"
)

func TestEqualRulesAndRoutesKeepTheFilesOrder(t *testing.T) {
	t.Parallel()
	const (
		first  = " rule pref 10 from 192.0.2.10 table main\n route 10.1.0.0/16 via 192.0.2.1\n"
		second = " rule pref 10 from 192.0.2.10 prohibit\n route 10.1.0.0/16 via 192.0.2.2\n"
		third  = spare + " rule pref 10 from 192.0.2.10 blackhole\n"
		inFile = `lookup main.*prohibit.*blackhole.*via 192.0.2.1 .*via 192.0.2.2 `
	)
	s := newServer(t, static+first+second+third)
	// A route through a silent gateway would rank last, wherever it stood.
	s.network.AddAddress(lab.Bridge, netip.MustParsePrefix("192.0.2.2/24"))
	s.start()
	want := func(order string) {
		t.Helper()
		s.eventually(order, func() bool {
			return regexp.MustCompile("(?s)" + order).MatchString(s.Sh("ip rule show pref 10; ip route show 10.1.0.0/16"))
		})
	}
	want(inFile)
	s.reload(static + second + third)
	s.reload(static + first + second + third)
	want(inFile)
	s.Sh("ip rule del pref 10 table main; ip route del 10.1.0.0/16 via 192.0.2.1")
	want(inFile)
	s.reload(static+second+third, "--revert-after", "1s")
	want(inFile)
	s.crash()
	wantText(t, s.reload(static+first+second+third, "--dry-run"), "Nothing to change")
	s.reload(static + second + first + third)
	want(`prohibit.*lookup main.*blackhole.*via 192.0.2.2 .*via 192.0.2.1 `)
	lab.Never(t, 2*time.Second, "a fight over the order", func() bool { return strings.Contains(s.Netup("status").Stdout, "waits to add") })
}
