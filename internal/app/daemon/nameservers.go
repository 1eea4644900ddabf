package daemon

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/resolve"
)

const (
	// dnsDelay keeps the question out of the way of the boot's first fetch, and off a link that flaps.
	dnsDelay = time.Second
	// One lost datagram is no alert, so it takes dnsTries, each of which has dnsTimeout.
	dnsTries, dnsTimeout = 3, 2 * time.Second
	// The pause between rounds doubles, so that a dead server costs an idle machine next to nothing.
	dnsFirstPause, dnsLongestPause = 10 * time.Second, 10 * time.Minute
)

// dnsCheck is the state behind the alert dns-silent. Only the loop touches it.
type dnsCheck struct {
	online bool
	// servers are sorted, since a change of their order is no reason to ask again.
	servers []netip.Addr
	// cancel ends the goroutine that asks those servers. It is nil before the first.
	cancel context.CancelFunc
}

// checkDNS asks the servers anew if they or the machine's state have changed. It runs on the loop.
// While the machine is offline nothing can be learnt of them, so the alert stays as it is.
func (d *daemon) checkDNS(online bool, servers []netip.Addr) {
	c := &d.dnsCheck
	if online == c.online && slices.Equal(servers, c.servers) {
		return
	}
	if c.online, c.servers = online, servers; c.cancel != nil {
		c.cancel()
	}
	if len(servers) == 0 {
		d.engine.SetAlert(clock.Now(), reason.DNSSilent, "")
	} else if online {
		var ctx context.Context
		ctx, c.cancel = context.WithCancel(d.ctx)
		go d.askUntilAnswered(ctx, servers)
	}
}

func (d *daemon) askUntilAnswered(ctx context.Context, servers []netip.Addr) {
	setAlert := func(text string) {
		d.post(func() {
			// The loop may have moved on to other servers since the question went out.
			if ctx.Err() == nil {
				d.engine.SetAlert(clock.Now(), reason.DNSSilent, text)
			}
		})
	}
	for pause := dnsDelay; sleep(ctx, pause); pause = min(max(2*pause, dnsFirstPause), dnsLongestPause) {
		if answered(ctx, servers) {
			setAlert("")
			return
		}
		setAlert("no name server answers: " + strings.Trim(fmt.Sprint(servers), "[]"))
	}
}

func answered(ctx context.Context, servers []netip.Addr) bool {
	for range dnsTries {
		try, cancel := context.WithTimeout(ctx, dnsTimeout)
		ok := resolve.System.AnyAnswers(try, servers)
		if !ok {
			<-try.Done() // A closed port fails at once, but its server may be about to start.
		}
		if cancel(); ok {
			return true
		}
	}
	return false
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
