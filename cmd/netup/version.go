package main

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by the linker: -X main.version=1.2.3.
var version string

var versionCommand = command{
	name:     "version",
	summary:  "name this build",
	about:    "Prints the version, the Go release that built it, and the architecture.",
	examples: []example{{"netup version", "name the build, as for a bug report"}},
	setup: func(*flag.FlagSet) func([]string) error {
		return func(words []string) error {
			if err := atMost(0, words); err != nil {
				return err
			}
			return show(versionLine())
		}
	},
}

func versionLine() string {
	var built string
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		built = info.Main.Version
	}
	return fmt.Sprintf("netup %s (%s, %s)\n", cmp.Or(version, built, "devel"), runtime.Version(), runtime.GOARCH)
}
