package main

import (
	"flag"

	"github.com/netup/netup/config"
)

// sourceFlags declares --config and --cmdline, which mean the same in every command.
// The Options are filled in once the flags are parsed.
func sourceFlags(flags *flag.FlagSet) *config.Options {
	options := &config.Options{Initramfs: config.InInitramfs()}
	flags.StringVar(&options.File, "config", "", "read the interfaces from `FILE`, not from "+config.DefaultFile)
	flags.Func("cmdline", "use `ARGS` in place of the system's kernel arguments", func(args string) error {
		options.Cmdline = &args
		return nil
	})
	return options
}
