package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/netup/netup/internal/app/initramfs"
)

func init() {
	register(command{
		name:    "initramfs",
		args:    "[--neednet] [--netroot] [--keep] [--leftover] STEP [ARGUMENT]",
		summary: "do a step for the scripts of dracut or initramfs-tools",
		about: `The steps are:
  start             start the network if the kernel arguments ask for one
  need              start the network in any case, and wait until it works
  online            wait until it works, and print why it does not
  step              print what dracut's queue should do next
  configure SCRIPT  be configure_networking, as called by that script
  leave ROOT        hand the network to the system that is mounted on ROOT
  files             list the files of this machine's network, for an image
  protect IMAGE     keep other users from an image that gets those files`,
		examples: []example{{"netup initramfs need", "get a network in dracut's emergency shell"}},
		hidden:   true,
		setup: func(flags *flag.FlagSet) func([]string) error {
			var step initramfsStep
			flags.BoolVar(&step.demand.NeedNet, "neednet", false, "with start: as if rd.neednet were set")
			flags.BoolVar(&step.demand.NetRoot, "netroot", false, "with start: the root is on the network")
			flags.BoolVar(&step.keep, "keep", false, "with leave: as if rd.netup.keep were set")
			flags.BoolVar(&step.leftover, "leftover", false, "with leave: the same, unless the system has other plans for a link")
			return func(words []string) error {
				answer, err := step.run(context.Background(), words)
				if answer != "" {
					fmt.Println(answer)
				}
				return err
			}
		},
	})
}

type initramfsStep struct {
	demand         initramfs.Demand
	keep, leftover bool
}

func (s initramfsStep) keeping() initramfs.Keep {
	switch {
	case s.keep:
		return initramfs.KeepAsked
	case s.leftover:
		return initramfs.KeepLeftover
	}
	return initramfs.KeepUnasked
}

// run returns what the calling script reads.
func (s initramfsStep) run(ctx context.Context, words []string) (string, error) {
	switch name := append(words, "")[0]; {
	case (s.keep || s.leftover) && name != "leave", s.demand != initramfs.Demand{} && name != "start":
		return "", usagef("--keep and --leftover go with leave, and --neednet and --netroot with start")
	case len(words) == 1 && name == "start":
		return "", initramfs.Start(ctx, s.demand)
	case len(words) == 1 && name == "need":
		return "", initramfs.Need(ctx)
	case len(words) == 1 && name == "online":
		return "", initramfs.Online(ctx, os.Stderr)
	case len(words) == 1 && name == "step":
		step, err := initramfs.Next(ctx, initramfs.Root{Device: os.Getenv("root"), Network: os.Getenv("netroot")})
		return string(step), err
	case len(words) == 1 && name == "files":
		files, err := initramfs.Files()
		return strings.Join(files, "\n"), err
	case len(words) == 2 && name == "protect":
		return "", initramfs.Protect(words[1])
	case len(words) == 2 && name == "configure":
		call := initramfs.Call{Script: words[1], IP: os.Getenv("IP"), Device: os.Getenv("DEVICE"), Boot: os.Getenv("BOOT")}
		return initramfs.Configure(ctx, call, os.Stderr)
	case len(words) == 2 && name == "leave":
		how, err := initramfs.Leave(ctx, words[1], s.keeping(), os.Stderr)
		return string(how), err
	}
	return "", usagef("%q is not a step with its argument", strings.Join(words, " "))
}
