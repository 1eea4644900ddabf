package chaos

import (
	"syscall"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// watchHook counts the arrival of the hook's route or rule as a fault, where netup may rightly have
// said online by another link just before. The route then takes the traffic, and may lead nowhere.
func (r *run) watchHook() {
	var events *nl.NetlinkSocket
	must(r.t, r.machine.Do(func() (err error) {
		events, err = nl.Subscribe(unix.NETLINK_ROUTE,
			unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV6_ROUTE, unix.RTNLGRP_IPV4_RULE, unix.RTNLGRP_IPV6_RULE)
		return err
	}))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			messages, _, err := events.Receive()
			if err != nil {
				return // The socket is closed.
			}
			for _, m := range messages {
				if fromHook(m) {
					r.hookActed()
				}
			}
		}
	}()
	r.t.Cleanup(func() {
		events.Close()
		<-done
	})
}

// fromHook knows the hook's route by the protocol that ip route add gives it.
func fromHook(m syscall.NetlinkMessage) bool {
	return m.Header.Type == unix.RTM_NEWRULE ||
		m.Header.Type == unix.RTM_NEWROUTE && nl.DeserializeRtMsg(m.Data).Protocol == unix.RTPROT_BOOT
}

func (r *run) hookActed() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.note("the hook's route or rule appears")
	// A required link holds back the first signal until its hook has ended.
	awaited := !r.truth.links[r.truth.hook.link].optional && len(r.claims) == 0
	if len(r.truth.links) > 1 && r.truth.hook.rank != lastResort && !awaited {
		r.faults = append(r.faults, span{r.now() - inFlight, r.now() + inFlight})
	}
}
