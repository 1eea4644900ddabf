// Command netup brings a Linux network up, and says "online" only when a packet can leave.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
)

// command is one word after "netup".
type command struct {
	name string
	// args is the synopsis after the name. It names every flag.
	args string
	// summary is one short line, and about the rest of the help, in lines of up to 78 columns.
	summary, about string
	examples       []example
	// hidden keeps a command that only netup's own scripts call out of the overview.
	hidden bool
	// ifupdown marks a command that is also a name for the program. It takes
	// bundled short flags, and all its failures have exit code 1.
	ifupdown bool
	// setup declares the flags, and returns what to run with the other words once they are parsed.
	setup func(flags *flag.FlagSet) func(words []string) error
}

type example struct{ line, does string }

// commands are in the order of the help, the everyday ones first. init sets them, since help lists itself.
var commands []*command

func init() {
	commands = []*command{
		&statusCommand, &waitCommand, &blameCommand, &checkCommand, &rehearseCommand,
		&upCommand, &downCommand, &renewCommand, &reloadCommand, &confirmCommand,
		&runCommand, &takeoverCommand, &leaveCommand,
		&ifupCommand, &ifdownCommand, &ifqueryCommand, &ifreloadCommand,
		&helpCommand, &versionCommand, &initramfsCommand, &stageCommand,
	}
}

// named returns the command of that name, or nil.
func named(name string) *command {
	for _, c := range commands {
		if c.name == name {
			return c
		}
	}
	return nil
}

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

func main() { os.Exit(int(dispatch(filepath.Base(os.Args[0]), os.Args[1:]))) }

// dispatch runs the command that the program's name or its first argument asks for.
func dispatch(program string, args []string) exitCode {
	if c := named(program); c != nil && c.ifupdown {
		return c.execute(program, args)
	}
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, overview())
		return exitUsage
	}
	name := args[0]
	switch name {
	case "-h", "-help", "--help":
		name = "help"
	case "-V", "--version":
		name = "version"
	}
	c, err := lookup(name)
	if err != nil {
		return report("netup", err)
	}
	return c.execute("netup "+name, args[1:])
}

func (c *command) execute(program string, args []string) exitCode {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	run := c.setup(flags)
	if c.ifupdown {
		args = unbundle(flags, args)
	}
	words, err := parse(flags, args)
	if errors.Is(err, flag.ErrHelp) {
		err = show(c.help())
	} else if err == nil {
		err = run(words)
	}
	code := report(program, err)
	if c.ifupdown {
		return min(code, exitFailure)
	}
	return code
}

// show writes to standard output. A full disk must not pass for success.
func show(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

// report prints an error, and returns the exit code that it stands for.
func report(program string, err error) exitCode {
	if code, silent := errors.AsType[exitCode](err); silent || err == nil {
		return code
	}
	for _, line := range strings.Split(program+": "+err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, model.Printable(line))
	}
	if _, usage := errors.AsType[usageError](err); usage {
		fmt.Fprintf(os.Stderr, "Try '%s --help'.\n", program)
		return exitUsage
	}
	if errors.Is(err, client.ErrNoDaemon) {
		fmt.Fprintln(os.Stderr, startAdvice())
		return exitNoDaemon
	}
	return exitFailure
}
