package control

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/netup/netup/internal/linux/rpc"
)

// The limits on users other than root.
const (
	maxPerUser  = 64
	maxAllUsers = 256
	maxRequest  = 16 << 10
	// A user's requests are served one each requestGap, after a burst of requestBurst.
	requestGap   = 10 * time.Millisecond
	requestBurst = 100
	// After a user's status, the next one waits restFactor times as long as it took.
	restFactor = 9
)

// The limits on everybody.
const (
	maxRootRequest = 1 << 20
	maxTargets     = 64
	readLimit      = 5 * time.Second
	writeLimit     = 10 * time.Second
)

type limits struct {
	mu    sync.Mutex
	users map[uint32]user
	open  int
	// turn is held while a user's status is made, and for the rest that follows.
	turn chan struct{}
}

type user struct {
	open int
	// busyUntil is when the user's requests so far would end, if each took requestGap.
	busyUntil time.Time
}

func newLimits() *limits { return &limits{users: map[uint32]user{}, turn: make(chan struct{}, 1)} }

// enter counts a connection, and says how long its request must wait.
func (l *limits) enter(uid uint32, now time.Time) (time.Duration, error) {
	if uid == 0 {
		return 0, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	u := l.users[uid]
	if u.open >= maxPerUser || l.open >= maxAllUsers {
		return 0, &rpc.Error{Code: rpc.CodeBusy, Text: "too many connections to the netup daemon; close some and try again"}
	}
	if len(l.users) > 2*maxAllUsers {
		maps.DeleteFunc(l.users, func(_ uint32, u user) bool { return u.open == 0 })
	}
	if u.busyUntil.Before(now) {
		u.busyUntil = now
	}
	u.busyUntil = u.busyUntil.Add(requestGap)
	u.open++
	l.open++
	l.users[uid] = u
	return max(0, u.busyUntil.Sub(now)-requestBurst*requestGap), nil
}

func (l *limits) leave(uid uint32) {
	if uid == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	u := l.users[uid]
	u.open--
	l.open--
	l.users[uid] = u
}

// inTurn runs work whose cost grows with the number of links, so that all users together
// take at most a tenth of the daemon's time.
func (l *limits) inTurn(ctx context.Context, work func() error) error {
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	start := time.Now()
	err := work()
	time.AfterFunc(min(restFactor*time.Since(start), time.Second), func() { <-l.turn })
	return err
}
