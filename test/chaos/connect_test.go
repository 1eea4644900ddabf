package chaos

import (
	"fmt"
	"net/netip"
	"sync"

	"github.com/netup/netup/test/internal/lab"
)

// An attempt is one new connection in each family, all at once.
type attempt struct {
	span
	errs [2]error
}

func (a attempt) works() bool { return a.errs[ipv4] == nil || a.errs[ipv6] == nil }

func (a attempt) String() string {
	var texts [2]string
	for f, err := range a.errs {
		if texts[f] = "connects"; err != nil {
			texts[f] = err.Error()
		}
	}
	return fmt.Sprintf("IPv4 %s, IPv6 %s", texts[ipv4], texts[ipv6])
}

func (r *run) connect() attempt {
	a := attempt{span: span{from: r.now()}}
	var both sync.WaitGroup
	for f, server := range []netip.AddrPort{lab.Server4, lab.Server6} {
		both.Go(func() { a.errs[f] = r.machine.FirstSYN(server) })
	}
	both.Wait()
	a.to = r.now()
	return a
}
