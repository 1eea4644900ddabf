package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/control"
	"github.com/netup/netup/internal/core/model"
)

// ifupdown2Version is for Proxmox, which applies a change only if this line names a build of its own from 1.2.8 on.
const ifupdown2Version = "ifupdown2:3.0.0-netup+proxmox\n"

var ifreloadCommand = command{
	name: "ifreload", args: "[-nsvV] [-i FILE] -a", ifupdown: true,
	summary:  "'reload', with ifupdown2's flags",
	about:    "Applies what has changed, as 'netup reload' does, but says nothing. A hook that\nfails is only a warning, as with ifupdown2.",
	examples: []example{{"ifreload -a", "apply the file as it is now"}},
	setup:    setupIfreload,
}

func setupIfreload(flags *flag.FlagSet) func([]string) error {
	all := flags.Bool("all", false, "reload all links")
	file := flags.String("interfaces", "", "read `FILE`, which except with -s must be the daemon's")
	noAct := flags.Bool("no-act", false, "print the changes, and make none")
	syntax := flags.Bool("syntax-check", false, "only check the file; needs no daemon")
	verbose := flags.Bool("verbose", false, "print the changes")
	version := flags.Bool("version", false, "name this build")
	for letter, name := range map[string]string{"a": "all", "i": "interfaces", "n": "no-act", "s": "syntax-check", "v": "verbose", "V": "version"} {
		shorten(flags, letter, name)
	}
	for letter, name := range map[string]string{"c": "currently-up", "X": "exclude", "": "allow"} {
		if refuseFlag(flags, name, letter != "c", "a reload applies the whole file; for one link, use ifdown and ifup"); letter != "" {
			shorten(flags, letter, name)
		}
	}
	refuseFlag(flags, "force", false, "netup applies only the difference, and never a file with errors")
	shorten(flags, "f", "force")
	return func(words []string) error {
		switch {
		case *version:
			return show(ifupdown2Version + versionLine())
		case !*all || len(words) > 0:
			return usagef("a reload applies the whole file: use 'ifreload -a'")
		case *syntax:
			return checkSyntax(*file)
		}
		if *file != "" {
			status, err := fetchStatus()
			if err != nil {
				return err
			}
			if err := daemonReads(status, *file); err != nil {
				return err
			}
		}
		if *noAct || *verbose {
			return forgivingHooks(reload(*noAct, 0))
		}
		_, err := admin.Reload(context.Background(), false, 0)
		return forgivingHooks(err)
	}
}

// forgivingHooks prints the failures of hooks as ifupdown2 does. Proxmox writes commands that fail
// by design, and stops halfway through a change if ifreload fails.
func forgivingHooks(err error) error {
	if err == nil {
		return nil
	}
	failures, onlyHooks := strings.CutPrefix(err.Error(), control.OnlyHooksFailed)
	if !onlyHooks {
		return err
	}
	for _, line := range strings.Split(failures, "\n") {
		fmt.Fprintln(os.Stderr, model.Printable("warning: "+line))
	}
	return nil
}

func checkSyntax(file string) error {
	plan, _ := config.Load(config.Options{File: file, Cmdline: new("")})
	for _, p := range plan.Problems {
		fmt.Fprintln(os.Stderr, p)
	}
	return succeedIf(len(plan.Blockers(nil)) == 0)
}
