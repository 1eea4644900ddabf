package initramfs

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/clock"
)

const (
	// tellAfter keeps the steps of a network that works off the console, where each line delays the boot.
	tellAfter = time.Second
	// repeatAfter is how soon a reason is shown again for a mere change of its text, such as a count.
	repeatAfter = 15 * time.Second
)

// narrator tells the console what the boot waits for.
type narrator struct {
	out  io.Writer
	goal string

	mu sync.Mutex
	// chain holds the latest reasons, and timer runs until they are told. Both are nil in between.
	chain []client.Reason
	timer *time.Timer

	shape, text string
	shown       clock.Instant
}

// awaitAloud is await, with the reasons on the console.
func (g goal) awaitAloud(ctx context.Context, deadline clock.Instant, console io.Writer) error {
	n := &narrator{out: console, goal: g.String()}
	err := g.await(ctx, deadline, n.waiting)
	if err != nil {
		n.tell()
	}
	n.waiting(nil)
	return err
}

func (n *narrator) waiting(chain []client.Reason) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.chain = chain; chain != nil && n.timer == nil {
		n.timer = time.AfterFunc(tellAfter, n.tell)
	}
}

func (n *narrator) tell() {
	n.mu.Lock()
	defer n.mu.Unlock()
	chain := n.chain
	if n.chain, n.timer = nil, nil; chain == nil {
		return
	}
	var shape string
	for _, reason := range chain {
		shape += reason.Link + " " + reason.Code + " "
	}
	text, now := render.Chain(chain), clock.Now()
	if text == n.text || (shape == n.shape && now.Sub(n.shown) < repeatAfter) {
		return
	}
	n.shape, n.text, n.shown = shape, text, now
	fmt.Fprintf(n.out, "netup: waiting for %s: %s\n", n.goal, text)
}
