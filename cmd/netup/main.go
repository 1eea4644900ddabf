// Command netup brings a Linux network up, and says "online" only when a packet can leave.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/model"
)

// command is one word after "netup". Its file registers it from an init function.
type command struct {
	name string
	// args is the synopsis after the name. It names every flag.
	args string
	// summary is one short line, and about the rest of the help, in lines of up to 78 columns.
	summary, about string
	examples       []example
	// hidden keeps a command that only netup's own scripts call out of the overview.
	hidden bool
	// setup declares the flags, and returns what to run with the other words once they are parsed.
	setup func(flags *flag.FlagSet) func(words []string) error
}

type example struct{ line, does string }

var commands = map[string]command{}

func register(c command) { commands[c.name] = c }

// exitCode is an error that ends the program with no further message.
type exitCode int

const (
	exitOK exitCode = iota
	exitFailure
	exitUsage
	exitNoDaemon
)

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

// usageError is a fault in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error { return usageError(fmt.Sprintf(format, args...)) }

// atMost refuses the words after the first n.
func atMost(n int, words []string) error {
	if len(words) > n {
		return usagef("unexpected argument %q", words[n])
	}
	return nil
}

func main() { os.Exit(int(dispatch(os.Args[1:]))) }

func dispatch(args []string) exitCode {
	c, known := commands[append(args, "")[0]]
	if !known {
		return report("netup", usagef("unknown command"))
	}
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	run := c.setup(flags)
	words, err := parse(flags, args[1:])
	if err == nil {
		err = run(words)
	}
	return report("netup "+c.name, err)
}

// parse takes flags before and after the other words, up to a "--".
func parse(flags *flag.FlagSet, args []string) (words []string, err error) {
	flags.SetOutput(io.Discard)
	for {
		if err := flags.Parse(args); err != nil {
			return nil, usageError(err.Error())
		}
		rest := flags.Args()
		if taken := len(args) - len(rest); len(rest) == 0 || (taken > 0 && args[taken-1] == "--") {
			return append(words, rest...), nil
		}
		words, args = append(words, rest[0]), rest[1:]
	}
}

// report prints an error, and returns the exit code that it stands for.
func report(program string, err error) exitCode {
	if code, silent := errors.AsType[exitCode](err); silent || err == nil {
		return code
	}
	for line := range strings.SplitSeq(program+": "+err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, model.Printable(line))
	}
	if _, usage := errors.AsType[usageError](err); usage {
		fmt.Fprintf(os.Stderr, "Try '%s --help'.\n", program)
		return exitUsage
	}
	if errors.Is(err, client.ErrNoDaemon) {
		return exitNoDaemon
	}
	return exitFailure
}
