package daemon

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/reason"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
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

// nameServers has sorted lists, since a change of their order is no reason to ask again.
type nameServers struct {
	addrs []netip.Addr
	// vrfs are those of the links that gave the servers, which may be within reach only there.
	vrfs []string
}

func newNameServers(addrs []netip.Addr, sources []world.LinkDNS) nameServers {
	var vrfs []string
	for _, source := range sources {
		if source.VRF != "" && len(source.Servers) > 0 {
			vrfs = list.Add(vrfs, source.VRF)
		}
	}
	list.Sort(vrfs, strings.Compare)
	return nameServers{addrs, vrfs}
}

// dnsCheck is the state behind the alert dns-silent. Only the loop touches it.
type dnsCheck struct {
	online  bool
	servers nameServers
	// cancel ends the goroutine that asks those servers. It is nil before the first.
	cancel context.CancelFunc
}

// checkDNS asks the servers anew if they or the machine's state have changed. It runs on the loop.
// While the machine is offline nothing can be learnt of them, so the alert stays as it is.
func (d *daemon) checkDNS(online bool, servers nameServers) {
	c := &d.dnsCheck
	if online == c.online && slices.Equal(servers.addrs, c.servers.addrs) && slices.Equal(servers.vrfs, c.servers.vrfs) {
		return
	}
	if c.online, c.servers = online, servers; c.cancel != nil {
		c.cancel()
	}
	if len(servers.addrs) == 0 {
		d.engine.SetAlert(clock.Now(), reason.DNSSilent, "")
	} else if online {
		var ctx context.Context
		ctx, c.cancel = context.WithCancel(d.ctx)
		go d.askUntilAnswered(ctx, servers)
	}
}

func (d *daemon) askUntilAnswered(ctx context.Context, servers nameServers) {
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
		setAlert("no name server answers: " + strings.Trim(fmt.Sprint(servers.addrs), "[]"))
	}
}

func answered(ctx context.Context, servers nameServers) bool {
	for range dnsTries {
		try, cancel := context.WithTimeout(ctx, dnsTimeout)
		ok := resolve.System.AnyAnswers(try, servers.addrs, servers.vrfs...)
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
