package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/app/rehearse"
)

// sourceArgs is the synopsis of sourceFlags.
const sourceArgs = "[--config FILE] [--keyfiles DIR] [--networkd DIR] [--cmdline ARGS]"

// sourceFlags declares the flags that name the sources, which mean the same in every command.
// The Options are filled in once the flags are parsed.
func sourceFlags(flags *flag.FlagSet) *config.Options {
	options := &config.Options{Initramfs: config.InInitramfs()}
	flags.StringVar(&options.File, "config", "", "read the interfaces from `FILE`, not from "+config.DefaultFile)
	folder := func(list *[]string) func(string) error {
		return func(dir string) error {
			if dir == "" {
				return errors.New("name a folder")
			}
			*list = append(*list, dir)
			return nil
		}
	}
	flags.Func("keyfiles", "read NetworkManager's keyfiles from `DIR`; may be repeated", folder(&options.Keyfiles))
	flags.Func("networkd", "read .network and .netdev files from `DIR`; may be repeated", folder(&options.Networkd))
	flags.Func("cmdline", "use `ARGS` in place of the system's kernel arguments", func(args string) error {
		options.Cmdline = &args
		return nil
	})
	options.Replay = rehearsedSources()
	return options
}

// rehearsedSources returns, inside a rehearsal, the configuration that was read outside.
func rehearsedSources() *config.Sources {
	var sources *config.Sources
	if file := os.Getenv(rehearse.SourcesVariable); file != "" {
		text, err := os.ReadFile(file)
		if err = cmp.Or(err, json.Unmarshal(text, &sources)); err != nil {
			os.Exit(int(report("netup", fmt.Errorf("%s: %w", rehearse.SourcesVariable, err))))
		}
	}
	return sources
}
