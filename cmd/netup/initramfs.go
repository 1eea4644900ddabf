package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/netup/netup/internal/app/initramfs"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

var initramfsCommand = command{
	name:    "initramfs",
	args:    "[--neednet] [--netroot] [--keep] [--leftover] STEP [ARGUMENT...]",
	summary: "do a step for the scripts of dracut or initramfs-tools",
	about: `The steps are:
  start             start the network if the kernel arguments ask for one
  need              start the network in any case, and wait until it works
  online            wait until it works, and print why it does not
  step              print what dracut's queue should do next
  configure SCRIPT  be configure_networking, as called by that script
  leave ROOT        hand the network to the system that is mounted on ROOT
  install ROOT SOURCE...
                    give an image this machine's interfaces, keyfiles or
                    networkd files, and list the kernel modules that they need
  protect IMAGE SOURCE...
                    keep other users from an image that gets those files`,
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
	case name == "install" && sourcesIn(words) != nil:
		modules, err := initramfs.Install(words[1], sourcesIn(words))
		return strings.Join(modules, " "), err
	case name == "protect" && sourcesIn(words) != nil:
		return "", initramfs.Protect(words[1], sourcesIn(words))
	case len(words) == 2 && name == "configure":
		call := initramfs.Call{Script: words[1], IP: os.Getenv("IP"), Device: os.Getenv("DEVICE"), Boot: os.Getenv("BOOT")}
		return initramfs.Configure(ctx, call, os.Stderr)
	case len(words) == 2 && name == "leave":
		how, err := initramfs.Leave(ctx, words[1], s.keeping(), os.Stderr)
		return string(how), err
	}
	return "", usagef("%q is not a step with its argument", strings.Join(words, " "))
}

// sourcesIn returns the sources that follow a step and its path, or nil if a word there is none.
func sourcesIn(words []string) (sources []model.Source) {
	for _, word := range words[min(2, len(words)):] {
		i := slices.Index([]string{model.Interfaces.String(), model.Keyfiles.String(), model.Networkd.String()}, word)
		if i < 0 {
			return nil
		}
		sources = append(sources, model.Source(i))
	}
	return sources
}
