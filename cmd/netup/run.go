package main

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"syscall"

	"github.com/netup/netup/internal/app/daemon"
)

var runCommand = command{
	name:    "run",
	args:    sourceArgs + " [--no-hooks]",
	summary: "run the daemon, in the foreground",
	about: `Builds the configured links as their devices appear, and runs DHCP on every
NIC when nothing is configured. It never gives up. READY=1 goes to
NOTIFY_SOCKET when the machine is first online. SIGHUP reloads. SIGTERM ends
the daemon and leaves the network as it is, for the next one to adopt.`,
	examples: []example{
		{"netup run", "read /etc/network/interfaces and the kernel arguments"},
		{"netup run --networkd /run/systemd/network", "read netplan's output in place of that file"},
		{"netup run --config /dev/null --cmdline ip=eth0:dhcp", "run DHCP on eth0 alone"},
	},
	setup: func(flags *flag.FlagSet) func([]string) error {
		sources := sourceFlags(flags)
		noHooks := flags.Bool("no-hooks", false, "run no up or down command, and no script")
		return func(words []string) error {
			if err := atMost(0, words); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
			defer stop()
			reloads := make(chan os.Signal, 1)
			signal.Notify(reloads, syscall.SIGHUP)
			// A log that nobody reads any more must not end the daemon. Ignoring the signal would pass on to hooks.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return daemon.Run(ctx, daemon.Options{Config: *sources, NoHooks: *noHooks, Log: os.Stderr, Reloads: reloads})
		}
	},
}
