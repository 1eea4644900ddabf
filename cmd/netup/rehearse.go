package main

import (
	"cmp"
	"errors"
	"flag"
	"time"

	"github.com/netup/netup/internal/app/rehearse"
)

// rehearsalLimit leaves room for spanning tree at its slowest.
const rehearsalLimit = 90 * time.Second

var rehearseCommand = command{
	name: "rehearse", args: sourceArgs + " [--timeout D]",
	summary: "try a configuration in a sandbox, on the real kernel",
	about: `Runs the real daemon in throwaway namespaces, with a stand-in for each NIC, and
a gateway and DHCP server behind them. It shows the bring-up as it happens and
then the status, and exits 0 if the machine came online. It warns of each NIC
that this machine does not have.

It runs no hooks, changes nothing outside, and needs no privilege. With no
source named it plays a built-in example.`,
	examples: []example{
		{"netup rehearse", "watch netup deal with a late NIC and a slow switch port"},
		{"netup rehearse --config /etc/network/interfaces", "try a file before rebooting into it"},
		{"netup rehearse --keyfiles ./node1", "try a machine's keyfiles before it is installed"},
		{"netup rehearse --config /dev/null --cmdline 'ip=eth0:dhcp6'", "try kernel arguments alone"},
	},
	setup: func(flags *flag.FlagSet) func([]string) error {
		options := sourceFlags(flags)
		timeout := durationFlag(flags, "timeout", "give up after `D`; the default is 90s")
		return func(words []string) error {
			if len(words) > 0 {
				return usagef("unexpected argument %q; name a file with --config", words[0])
			}
			if given(flags, "timeout") && *timeout == 0 {
				return usagef("a rehearsal must end, so --timeout must be more than 0")
			}
			if !given(flags, "config") && !given(flags, "cmdline") && options.Keyfiles == nil && options.Networkd == nil {
				options = nil
			}
			return rehearsed(rehearse.Run(options, cmp.Or(*timeout, rehearsalLimit)))
		}
	},
}

var stageCommand = command{
	name: rehearse.StageCommand, hidden: true,
	about: "The inside of 'netup rehearse'. Nothing else may run it.",
	setup: func(*flag.FlagSet) func([]string) error {
		return func([]string) error { return report("netup rehearse", rehearsed(rehearse.Stage())) }
	},
}

func rehearsed(err error) error {
	if errors.Is(err, rehearse.ErrFailed) {
		return exitFailure
	}
	return err
}
