package main

import (
	"flag"
	"strings"
)

// unbundle rewrites what getopt_long takes and package flag does not: -av, -iFILE, and --verb for --verbose.
func unbundle(flags *flag.FlagSet, args []string) (plain []string) {
	for i := 0; i < len(args); i++ {
		arg, needsValue := args[i], false
		switch {
		case arg == "--":
			return append(plain, args[i:]...)
		case strings.HasPrefix(arg, "--"):
			name, _, attached := strings.Cut(arg[2:], "=")
			full := complete(flags, name)
			plain = append(plain, "--"+full+arg[2+len(name):])
			needsValue = !attached && takesValue(flags, full)
		case len(arg) > 1 && arg[0] == '-':
			for rest := arg[1:]; rest != ""; {
				name := rest[:1]
				plain, rest = append(plain, "-"+name), rest[1:]
				if needsValue = takesValue(flags, name); needsValue && rest != "" {
					plain, rest, needsValue = append(plain, rest), "", false
				}
			}
		default:
			plain = append(plain, arg)
		}
		if needsValue && i+1 < len(args) {
			i++
			plain = append(plain, args[i])
		}
	}
	return plain
}

// complete returns the only flag that begins with prefix, or else prefix.
func complete(flags *flag.FlagSet, prefix string) string {
	var matches []string
	flags.VisitAll(func(f *flag.Flag) {
		if strings.HasPrefix(f.Name, prefix) {
			matches = append(matches, f.Name)
		}
	})
	if len(matches) == 1 {
		return matches[0]
	}
	return prefix
}

func takesValue(flags *flag.FlagSet, name string) bool {
	f := flags.Lookup(name)
	if f == nil {
		return false
	}
	value, ok := f.Value.(interface{ IsBoolFlag() bool })
	return !ok || !value.IsBoolFlag()
}

// shorten gives a flag a second name of one letter.
func shorten(flags *flag.FlagSet, letter, name string) {
	f := flags.Lookup(name)
	flags.Var(f.Value, letter, f.Usage)
}
