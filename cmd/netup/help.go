package main

import (
	"cmp"
	"flag"
	"fmt"
	"strings"

	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/value"
)

var helpCommand = command{
	name: "help", args: "[COMMAND]",
	summary:  "show the commands, or the help of one",
	about:    "Every command also takes --help.",
	examples: []example{{"netup help wait", "show the flags of wait, with examples"}},
	setup:    func(*flag.FlagSet) func([]string) error { return help },
}

func help(words []string) error {
	if len(words) == 0 {
		return show(overview())
	}
	c, err := lookup(words[0])
	if err = cmp.Or(err, atMost(1, words)); err != nil {
		return err
	}
	return show(c.help())
}

func lookup(name string) (*command, error) {
	if c := named(name); c != nil {
		return c, nil
	}
	if strings.HasPrefix(name, "-") {
		return nil, usagef("the command comes before its flags, as in 'netup status --json'")
	}
	var names []string
	for _, c := range listed() {
		names = append(names, c.name)
	}
	return nil, usagef("unknown command %q%s", name, value.Hint(name, names...))
}

// listed returns the commands for people.
func listed() (all []*command) {
	for _, c := range commands {
		if !c.hidden {
			all = append(all, c)
		}
	}
	return all
}

func overview() string {
	var b strings.Builder
	b.WriteString("netup brings the network up, and says \"online\" only when a packet can leave.\n\n")
	b.WriteString("Usage: netup COMMAND [FLAGS]\n\nCommands:\n")
	for _, c := range listed() {
		b.WriteString(render.Hanging(fmt.Sprintf("  %-10s", c.name), c.summary))
	}
	b.WriteString(`
Examples:
  netup rehearse                 watch a bring-up in a sandbox; changes nothing
  netup status                   see what is up, and why the rest is not
  netup wait --timeout 90s       return the moment the machine is online

Exit codes: 0 success or online, 1 not online or bad configuration, 2 usage,
3 no daemon. 'netup help COMMAND' and netup(8) say more.
`)
	return b.String()
}

// invocation is how people call the command.
func (c *command) invocation() string {
	if c.ifupdown {
		return c.name
	}
	return "netup " + c.name
}

func (c *command) help() string {
	const column = 26
	var b strings.Builder
	b.WriteString(render.Synopsis("Usage: "+c.invocation()+" ", c.args))
	fmt.Fprintf(&b, "\n%s\n", strings.TrimSpace(c.about))
	if options := c.options(); len(options) > 0 {
		b.WriteString("\nFlags:\n")
		for _, o := range options {
			b.WriteString(render.Hanging(fmt.Sprintf("  %-*s ", column-3, o), o.usage))
		}
	}
	b.WriteString("\nExamples:\n")
	for _, e := range c.examples {
		b.WriteString("  " + e.line + "\n" + render.Hanging("      ", e.does))
	}
	return b.String()
}
