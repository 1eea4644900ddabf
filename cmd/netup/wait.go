package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// A wait says what it waits for after progressTick, and when the cause changes.
	// A cause whose text alone changes, such as by a count, is repeated each progressRepeat.
	progressTick   = time.Second
	progressRepeat = 15 * time.Second
)

var waitCommand = command{
	name: "wait", args: "[--timeout D] [--link NAME]... [--any] [--configured] [--route-to HOST]... [--connect HOST:PORT] [--vrf NAME] [--quiet]",
	summary: "wait until the machine is online, or for just what you need",
	about: `Returns the moment that the machine is online. With conditions, it waits for
all of those instead. It outlasts a daemon that has not started yet or
restarts, and any user may run it.

After a second it says what it waits for. At the timeout it prints the chain
of reasons and exits 1, or 3 if there is no daemon.`,
	examples: []example{
		{"netup wait --timeout 90s && curl -O https://example.org/config", "fetch once a fetch can work"},
		{"netup wait --link bond0 --link eth2", "wait for two links, whatever the rest do"},
		{"netup wait --connect db.example.org:5432", "wait until a name resolves and its server accepts"},
		{"netup wait --vrf mgmt", "wait until the gateway of a VRF has answered"},
	},
	setup: setupWait,
}

func setupWait(flags *flag.FlagSet) func([]string) error {
	var cond client.Condition
	timeout := durationFlag(flags, "timeout", "give up after `D`, such as 90s or 5m; 0, the default, is never")
	listFlag(flags, &cond.Links, "link", "wait until link `NAME` is usable, or up if it needs no address")
	flags.BoolVar(&cond.Any, "any", false, "wait for any usable link, as a program that only listens would")
	flags.BoolVar(&cond.Configured, "configured", false, "wait only until the links that exist have their static addresses")
	listFlag(flags, &cond.RouteTo, "route-to", "wait until the next hop toward `HOST` has answered")
	flags.StringVar(&cond.Connect, "connect", "", "wait until `HOST:PORT` accepts a TCP connection")
	flags.StringVar(&cond.VRF, "vrf", "", "wait for a way out of VRF `NAME`, or try --route-to and --connect there")
	quiet := flags.Bool("quiet", false, "say nothing while waiting")
	return func(words []string) error {
		if len(words) > 0 {
			return usagef("unexpected argument %q; name a link with --link, or a host with --route-to", words[0])
		}
		if given(flags, "connect") && cond.Connect == "" {
			return usagef("--connect needs a HOST:PORT")
		}
		if given(flags, "vrf") && cond.VRF == "" {
			return usagef("--vrf needs a NAME")
		}
		return waitFor(cond, *timeout, *quiet)
	}
}

func waitFor(cond client.Condition, timeout time.Duration, quiet bool) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if timeout > 0 {
		defer time.AfterFunc(timeout, cancel).Stop()
	}
	p := &progress{goal: goal(cond)}
	if !quiet {
		go p.narrate(ctx, "netup wait")
	}
	err := client.Client{}.Wait(ctx, cond, p.set)
	switch {
	case errors.Is(err, client.ErrBadCondition):
		return usageError(err.Error())
	case errors.Is(err, client.ErrNoDaemon):
		return fmt.Errorf("timed out after %s: %w", timeout, client.ErrNoDaemon)
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("timed out after %s waiting for %s", timeout, p.describe(p.get()))
	}
	return err
}

func goal(cond client.Condition) string {
	parts := slices.Clone(cond.Links)
	if cond.Any {
		parts = append(parts, "a usable link")
	}
	if cond.Configured {
		parts = append(parts, "the static addresses")
	}
	for _, host := range cond.RouteTo {
		parts = append(parts, "a route to "+host)
	}
	if cond.Connect != "" {
		parts = append(parts, "a connection to "+cond.Connect)
	}
	if cond.VRF != "" && len(cond.RouteTo) == 0 && cond.Connect == "" {
		parts = append(parts, "a way out of "+cond.VRF)
	} else if cond.VRF != "" {
		parts[len(parts)-1] += " in " + cond.VRF
	}
	if len(parts) == 0 {
		return "the network"
	}
	return strings.Join(parts, " and ")
}

// progress holds the latest reasons of a wait.
type progress struct {
	goal  string
	mu    sync.Mutex
	chain []client.Reason
}

func (p *progress) set(chain []client.Reason) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.chain = chain
}

func (p *progress) get() []client.Reason {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.chain
}

func (p *progress) describe(chain []client.Reason) string {
	if len(chain) == 0 {
		chain = []client.Reason{{Text: "the daemon has not answered"}}
	}
	return render.Chain([]client.Reason{{Text: p.goal}}) + ": " + render.Chain(chain)
}

func (p *progress) narrate(ctx context.Context, program string) {
	var said []client.Reason
	var saidAt time.Time
	sameCause := func(a, b client.Reason) bool { return a.Code == b.Code && a.Link == b.Link }
	for tick := time.Tick(progressTick); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		chain := p.get()
		stale := !slices.Equal(chain, said) && time.Since(saidAt) >= progressRepeat
		if ctx.Err() == nil && (saidAt.IsZero() || stale || !slices.EqualFunc(chain, said, sameCause)) {
			fmt.Fprintf(os.Stderr, "%s: waiting for %s\n", program, p.describe(chain))
			said, saidAt = chain, time.Now()
		}
	}
}
