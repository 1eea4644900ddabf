package main

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"syscall"

	"github.com/netup/netup/internal/app/takeover"
)

var takeoverCommand = command{
	name:    "takeover",
	args:    "[--next-boot | --undo]",
	summary: "switch this machine from ifupdown or systemd-networkd to netup, or back",
	about: `No link goes down and no address changes, so it is safe over SSH. It imports
the leases and identity of dhclient, dhcpcd or networkd, and enables and starts
netup. It puts netup behind the names networking.service, ifup, ifdown, ifquery
and ifreload, or masks networkd and turns its files on as a source. No hook runs
again. If "netup check" finds errors, it changes nothing.`,
	examples: []example{
		{"netup takeover", "switch now"},
		{"netup takeover --undo", "go back, also without a break"},
	},
	setup: func(flags *flag.FlagSet) func([]string) error {
		undo := flags.Bool("undo", false, "give the network back to ifupdown or networkd")
		nextBoot := flags.Bool("next-boot", false, "leave the running network alone, and start netup at the next boot")
		return func(words []string) error {
			if err := atMost(0, words); err != nil {
				return err
			}
			if *undo && *nextBoot {
				return usagef("give only one of --undo and --next-boot")
			}
			// A connection that drops must not stop the switch halfway. Signals that
			// are caught, unlike ignored ones, are not passed on to the DHCP client.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			if *undo {
				return takeover.Undo(context.Background(), os.Stdout)
			}
			return takeover.Do(context.Background(), os.Stdout, *nextBoot)
		}
	},
}
