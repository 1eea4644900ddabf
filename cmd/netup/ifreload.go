package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/netup/netup/config"
)

func init() {
	register(command{
		name: "ifreload", args: "[-nsvV] [-i FILE] -a", ifupdown: true,
		summary:  "'reload', with ifupdown2's flags",
		about:    "Applies what has changed, as 'netup reload' does, but says nothing.",
		examples: []example{{"ifreload -a", "apply the file as it is now"}},
		setup:    setupIfreload,
	})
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
			return show(versionLine())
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
			return reload(*noAct, 0)
		}
		_, err := admin.Reload(context.Background(), false, 0)
		return err
	}
}

func checkSyntax(file string) error {
	plan, _ := config.Load(config.Options{File: file, Cmdline: new("")})
	for _, p := range plan.Problems {
		fmt.Fprintln(os.Stderr, p)
	}
	return succeedIf(len(plan.Blockers(nil)) == 0)
}
