// Package control is the daemon's socket: the protocol, and a server that no client can slow down.
package control

import (
	"context"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/world"
)

// Backend is the daemon, as the server sees it. Its methods may be called from any goroutine,
// and return when ctx ends. Callbacks run on the caller's goroutine, and may block.
type Backend interface {
	// Status quotes a private file, or the output of its hooks, only for root.
	Status(ctx context.Context, forRoot bool) (*client.Status, error)
	// Wait returns nil as soon as the condition holds. Until then it reports each new chain of reasons.
	Wait(ctx context.Context, c world.Condition, waiting func([]client.Reason) error) error
	// Watch reports the machine's state and then each event. It fails if the watcher falls far behind.
	Watch(ctx context.Context, event func(client.Event) error) error

	// Up starts links or aliases. It returns when the links that exist have their static addresses,
	// and their hooks have ended or wait for a lease.
	Up(ctx context.Context, links []string) error
	// Down takes links or aliases down and holds them so. It returns when that is done.
	Down(ctx context.Context, links []string) error
	// Renew renews the links' DHCP leases. It returns when the servers have answered, or have had their time.
	Renew(ctx context.Context, links []string) error
	// Reload reads the configuration again. A file with errors is refused with all of them.
	// If a change or a hook fails, it returns the differences with the error.
	Reload(ctx context.Context, dryRun bool, revertAfter time.Duration) ([]world.Difference, error)
	// Confirm keeps a reload that would otherwise be taken back.
	Confirm(ctx context.Context) error
	// Leave hands the network over and writes the state. The daemon then exits.
	Leave(ctx context.Context, how world.Handover) error
}
