package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/slices"
)

// answerLimit keeps a rescue console from hanging on a daemon that is stopped or stuck.
const answerLimit = 20 * time.Second

var statusCommand = command{
	name: "status", args: "[--json] [--watch] [LINK] | --prometheus",
	summary: "show the links, and why any is not ready",
	about: `Shows each link above those that it stands on, with its addresses, gateway,
lease and DNS servers. For what is not ready, it gives the chain of reasons
down to the cause. Alerts name what is wrong but not fatal. Any user may run
it.

It exits 0 if the machine is online, and 1 if not. With LINK, it shows only
that link and those below it, and exits 0 if that link is usable or up.

With --prometheus it exits 0 whenever it has printed the metrics. If no daemon
answers, they are just "netup_up 0".`,
	examples: []example{
		{"netup status", "show all links"},
		{"netup status --json eth0", "show one link, for a program"},
		{"netup status --watch --json", "stream the changes, one JSON object a line"},
		{"netup status --prometheus", "print metrics for node_exporter"},
	},
	setup: func(flags *flag.FlagSet) func([]string) error {
		asJSON := flags.Bool("json", false, "print JSON")
		watch := flags.Bool("watch", false, "redraw on a terminal; otherwise, or with --json, print each change as a line")
		metrics := flags.Bool("prometheus", false, "print metrics in Prometheus's text format")
		return func(words []string) error {
			if *metrics && (*asJSON || *watch || len(words) > 0) {
				return usagef("--prometheus goes with no other flag and no link")
			} else if *metrics {
				return showMetrics()
			}
			if err := atMost(1, words); err != nil {
				return err
			}
			link := strings.Join(words, "")
			if *watch {
				return watchStatus(link, *asJSON)
			}
			return showStatus(link, *asJSON)
		}
	},
}

var blameCommand = command{
	name:    "blame",
	summary: "show where the time to online went",
	about: `Draws a timeline for each link, and names the chain of steps that decided when
the machine was first online in this boot, the initramfs included. The same
moments are in 'netup status --json'. It exits 1 if it has not been online.`,
	examples: []example{{"netup blame", "find what held the boot back"}},
	setup:    func(*flag.FlagSet) func([]string) error { return blame },
}

func fetchStatus() (*client.Status, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerLimit)
	defer cancel()
	s, err := client.Client{}.Status(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the daemon has not answered in %s; is it stopped?", answerLimit)
	}
	return s, err
}

func showStatus(link string, asJSON bool) error {
	s, err := fetchStatus()
	if err != nil {
		return err
	}
	good := s.Online
	if link != "" {
		if link, err = narrow(s, link); err != nil {
			return err
		}
		good = s.Links[link].State == client.StateUsable || s.Links[link].State == client.StateUp
	}
	if asJSON {
		err = writeJSON(os.Stdout, s, "  ")
	} else {
		err = show(render.Status(s))
	}
	if err == nil && !good {
		return exitFailure
	}
	return err
}

// showMetrics succeeds without a daemon too, so that a script replaces the file that says "online".
func showMetrics() error {
	s, err := fetchStatus()
	if err != nil {
		if s = nil; !errors.Is(err, client.ErrNoDaemon) {
			_ = report("netup status", err) // the metrics say that the daemon did not answer
		}
	}
	return show(render.Prometheus(s, time.Now()))
}

// narrow leaves only one link and those below it. It returns the link's name, which an alias is not.
func narrow(s *client.Status, name string) (string, error) {
	if base, _, _ := strings.Cut(name, ":"); slices.Contains(s.Links[base].Aliases, name) {
		name = base
	}
	if _, known := s.Links[name]; !known {
		return "", fmt.Errorf("netup manages no link named %q; 'netup status' lists those that it does", name)
	}
	kept := map[string]client.Link{}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		_, seen := kept[queue[0]]
		if l, known := s.Links[queue[0]]; known && !seen {
			kept[queue[0]], queue = l, append(queue, l.Lower...)
		}
	}
	s.Links = kept
	s.Alerts = slices.DeleteFunc(s.Alerts, func(a client.Alert) bool {
		_, shown := kept[a.Link]
		return a.Link != "" && !shown
	})
	return name, nil
}

func blame(words []string) error {
	if err := atMost(0, words); err != nil {
		return err
	}
	s, err := fetchStatus()
	if err != nil {
		return err
	}
	if err := show(render.Blame(s)); err != nil || s.OnlineAt > 0 {
		return err
	}
	return exitFailure
}
