// Package remake decides when the pre-up commands of a link run again, because they should have
// made it and have not. What they need cannot be known, so anything new may be it.
package remake

import (
	"net/netip"
	"time"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/status"
)

// longestPause is the most that a new try is put off. Commands that have succeeded always get
// that long, since they may have started a daemon that is about to make the link.
const longestPause = 5 * time.Second

// Stock is all that the machine has and a command may need. Nothing changes it once it is taken.
type Stock map[item]bool

// item has no index, so that a link which the commands themselves make anew each time counts once.
type item struct {
	link, state string
	address     netip.Prefix
}

// Take returns the stock of a machine.
func Take(seen *observed.State, online bool) Stock {
	s := Stock{}
	add := func(has bool, i item) {
		if has {
			s[i] = true
		}
	}
	add(online, item{state: "online"})
	for _, index := range seen.Indexes() {
		l := seen.Link(index)
		add(true, item{link: l.Name})
		add(l.Up, item{link: l.Name, state: "up"})
		add(l.Carrier, item{link: l.Name, state: "carrier"})
		for _, f := range model.Families {
			add(len(l.Defaults(f)) > 0, item{link: l.Name, state: "routed", address: f.Default()})
		}
		for _, a := range l.Addrs {
			add(!a.Prefix.Addr().IsLinkLocalUnicast(), item{link: l.Name, address: a.Prefix})
		}
	}
	return s
}

// Tries belongs to one role. Its zero value is for a link that exists, or has not been tried.
type Tries struct {
	count int
	last  clock.Instant
	// had is the stock as the last try began. What comes while it runs is thus new too.
	had Stock
}

// Facts describe a link whose pre-up commands have all ended, and that does not exist.
type Facts struct {
	Now   clock.Instant
	Stock Stock
	// Failed is set when one of the commands has failed.
	Failed bool
}

// Tried reports whether Begin has been called.
func (t *Tries) Tried() bool { return t.count > 0 }

// Begin notes the start of a try.
func (t *Tries) Begin(now clock.Instant, s Stock) { *t = Tries{t.count + 1, now, s} }

// Due reports whether to try again now. Begin must follow. After a restart all counts as new.
func (t *Tries) Due(f Facts) (again bool, r part.Result) {
	if !t.hasNews(f.Stock) {
		return false, r
	}
	if !t.Tried() {
		t.count, t.last = 1, f.Now
	}
	pause := longestPause
	if f.Failed {
		pause = min(part.BackOff(t.count), longestPause)
	}
	if at := t.last.Add(pause); f.Now < at {
		r.WakeAt(at)
		return false, r
	}
	r.Say(status.LevelInfo, "does not exist yet, and the network has changed; running its pre-up commands again")
	return true, r
}

func (t *Tries) hasNews(s Stock) bool {
	for i := range s {
		if !t.had[i] {
			return true
		}
	}
	return false
}
