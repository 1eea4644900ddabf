package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/list"
)

// refusedPrefix begins the usage of a flag that exists only to be refused with a reason.
const refusedPrefix = "refused: "

// parse takes flags before and after the other words, up to a "--".
func parse(flags *flag.FlagSet, args []string) (words []string, err error) {
	flags.SetOutput(io.Discard)
	for {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return nil, err
		} else if err != nil {
			return nil, usageError(reword(err))
		}
		rest := flags.Args()
		if taken := len(args) - len(rest); len(rest) == 0 || (taken > 0 && args[taken-1] == "--") {
			return append(words, rest...), nil
		}
		words, args = append(words, rest[0]), rest[1:]
	}
}

// reword gives package flag's messages the two dashes that the help shows.
func reword(err error) string {
	text := strings.Replace(err.Error(), "flag provided but not defined:", "unknown flag", 1)
	if head, why, refused := strings.Cut(text, ": "+refusedPrefix); refused {
		text = "cannot obey flag -" + strings.TrimPrefix(head[strings.LastIndex(head, " ")+1:], "-") + ": " + why
	}
	words := strings.Split(text, " ")
	for i := 1; i < len(words); i++ {
		name, isFlag := strings.CutPrefix(strings.TrimSuffix(words[i], ":"), "-")
		if before := words[i-1]; isFlag && len(name) > 1 && name[0] != '-' && (before == "flag" || before == "argument:" || before == "for") {
			words[i] = "-" + words[i]
		}
	}
	return strings.Join(words, " ")
}

// durationFlag takes a time with its unit, or a bare number of seconds.
func durationFlag(flags *flag.FlagSet, name, usage string) *time.Duration {
	d := new(time.Duration)
	flags.Func(name, usage, func(text string) (err error) {
		if strings.Trim(text, "0123456789.") == "" {
			text += "s"
		}
		if *d, err = time.ParseDuration(text); err != nil || *d < 0 {
			return errors.New("write a time such as 500ms, 90s or 5m")
		}
		return nil
	})
	return d
}

// listFlag is a flag that may be given more than once.
func listFlag(flags *flag.FlagSet, list *[]string, name, usage string) {
	flags.Func(name, usage, func(value string) error {
		*list = append(*list, value)
		return nil
	})
}

// given reports whether a flag was on the command line.
func given(flags *flag.FlagSet, name string) (found bool) {
	flags.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

// option is a flag with all its names, as the help shows it.
type option struct {
	names        []string
	value, usage string
}

func (o option) String() string {
	return strings.TrimSpace(strings.Join(o.names, ", ") + " " + o.value)
}

func (o option) long() string { return o.names[len(o.names)-1] }

// options lists a command's flags. Flags with the same usage are names for one option.
func (c *command) options() (all []option) {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	c.setup(flags)
	index := map[string]int{}
	flags.VisitAll(func(f *flag.Flag) {
		if strings.HasPrefix(f.Usage, refusedPrefix) {
			return
		}
		if _, known := index[f.Usage]; !known {
			value, usage := flag.UnquoteUsage(f)
			index[f.Usage], all = len(all), append(all, option{value: value, usage: usage})
		}
		o := &all[index[f.Usage]]
		if len(f.Name) == 1 {
			o.names = append([]string{"-" + f.Name}, o.names...)
		} else {
			o.names = append(o.names, fmt.Sprint("--", f.Name))
		}
	})
	list.Sort(all, func(a, b option) int { return strings.Compare(a.long(), b.long()) })
	return all
}
