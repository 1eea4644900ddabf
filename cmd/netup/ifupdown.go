package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/netup/netup/client"
	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// selection holds the flags that ifup, ifdown and ifquery share.
type selection struct {
	program                                   string
	all, verbose, version, noLoopback, useEnv bool
	file                                      string
	allow, exclude                            []string
	// faults are the errors that load found in the file.
	faults []string
	// faulty is set unless each only says that a link is left to another tool.
	faulty bool
}

func selectionFlags(flags *flag.FlagSet, all string) *selection {
	s := &selection{program: flags.Name()}
	flags.BoolVar(&s.all, "all", false, all)
	listFlag(flags, &s.allow, "allow", "take only the links of an allow-`CLASS` line")
	listFlag(flags, &s.exclude, "exclude", "leave out the links that match `PATTERN`")
	flags.BoolVar(&s.noLoopback, "no-loopback", false, "leave out lo, unless the file has a stanza for it")
	flags.Bool("no-mappings", false, "run no mappings; netup never does")
	flags.BoolVar(&s.useEnv, "read-environment", false, "obey CONFIGURE_INTERFACES, EXCLUDE_INTERFACES and VERBOSE")
	flags.BoolVar(&s.verbose, "verbose", false, "say what is being done")
	flags.BoolVar(&s.version, "version", false, "name this build")
	for letter, name := range map[string]string{"a": "all", "X": "exclude", "v": "verbose", "V": "version"} {
		shorten(flags, letter, name)
	}
	refuseFlag(flags, "state-dir", true, "the daemon holds the state, in /run/netup")
	return s
}

// refuseFlag declares one of ifupdown's flags that netup cannot obey, so that its use gets a reason.
func refuseFlag(flags *flag.FlagSet, name string, takesValue bool, why string) {
	refuse := func(string) error { return errors.New(refusedPrefix + why) }
	if takesValue {
		flags.Func(name, refusedPrefix+why, refuse)
	} else {
		flags.BoolFunc(name, refusedPrefix+why, refuse)
	}
}

// prepare checks the command line. It reports false if there is nothing more to do.
func (s *selection) prepare(words []string, wordsOptional bool) (bool, error) {
	if s.version {
		return false, show(versionLine())
	}
	if s.all && len(words) > 0 {
		return false, usagef("either use the --all option, or specify interface(s), but not both")
	}
	if !s.all && len(words) == 0 && !wordsOptional {
		return false, usagef("no interface(s) specified")
	}
	if s.useEnv {
		s.exclude = append(s.exclude, strings.Fields(os.Getenv("EXCLUDE_INTERFACES"))...)
		s.verbose = s.verbose || os.Getenv("VERBOSE") == "yes"
	}
	for _, pattern := range s.exclude {
		if _, err := path.Match(pattern, ""); err != nil {
			return false, usagef("%q is not a shell pattern", pattern)
		}
	}
	return !s.useEnv || os.Getenv("CONFIGURE_INTERFACES") != "no", nil
}

func (s *selection) complain(format string, args ...any) {
	fmt.Fprintln(os.Stderr, model.Printable(s.program+": "+fmt.Sprintf(format, args...)))
}

// iface is a link or an alias, as ifupdown sees it.
type iface struct {
	name    string
	classes []string
	stanzas []*model.Stanza
	link    *model.Link
}

// load returns the file's interfaces in order, and then those that only the daemon knows, if status is not nil.
// Errors in the file are printed.
func (s *selection) load(status *client.Status) (all []iface) {
	options := config.Options{File: s.file, Cmdline: new("")}
	if status != nil && s.file == "" && status.ConfigFile != config.DefaultFile {
		options.File = status.ConfigFile
	}
	plan, _ := config.Load(options)
	s.faults, s.faulty = plan.Errors(), len(plan.Blockers(nil)) > 0
	for _, fault := range s.faults {
		s.complain("%s", fault)
	}
	for _, l := range plan.Links {
		if l.Select == model.ByName {
			all = append(all, ifacesOf(l)...)
		}
	}
	if status != nil {
		all = append(all, foreignIfaces(status, all, plan.Links)...)
	}
	return all
}

func ifacesOf(l *model.Link) []iface {
	all := []iface{{name: l.Name, classes: l.Ifupdown.Classes, link: l}}
	for _, stanza := range l.Ifupdown.Stanzas {
		name := cmp.Or(stanza.Iface, l.Name)
		at := slices.IndexFunc(all, func(i iface) bool { return i.name == name })
		if at < 0 {
			at, all = len(all), append(all, iface{name: name, classes: []string{stanza.Class}, link: l})
		} else if at == 0 && name != model.Loopback {
			// A link's classes include its aliases'. None of its own ranks above its stanza's.
			all[0].classes = slices.DeleteFunc(slices.Clone(l.Ifupdown.Classes), func(c string) bool { return rank(c) > rank(stanza.Class) })
		}
		all[at].stanzas = append(all[at].stanzas, stanza)
	}
	return all
}

// rank orders classes by how readily they start a link: auto, hotplug, any other, and none.
func rank(class string) int {
	switch class {
	case "auto":
		return 3
	case "hotplug":
		return 2
	}
	return min(len(class), 1)
}

// foreignIfaces returns the daemon's links that the file does not name: those from the kernel
// arguments, those that a pattern matched, and those whose stanza has since been removed.
func foreignIfaces(status *client.Status, known []iface, links []*model.Link) (more []iface) {
	named := map[string]bool{}
	for _, i := range known {
		named[i.name] = true
	}
	for _, name := range linkNames(status) {
		if named[name] {
			continue
		}
		i := iface{name: name, link: &model.Link{Name: name}}
		for _, l := range links {
			if fits, _ := path.Match(l.Match.Name, name); fits && l.Select == model.ByPattern {
				i = iface{name: name, classes: l.Ifupdown.Classes, stanzas: l.Ifupdown.Stanzas, link: l}
				break
			}
		}
		more = append(more, i)
	}
	return more
}

// choose returns the interfaces that the words name, or with no words those in defaultClass (any, if
// it is empty) or --allow's. It reports an unknown name, and then returns ok false with the rest.
func (s *selection) choose(all []iface, words []string, defaultClass string) (chosen []iface, ok bool) {
	classes := s.allow
	if len(words) == 0 && len(classes) == 0 && defaultClass != "" {
		classes = []string{defaultClass}
	}
	if len(words) == 0 {
		return slices.DeleteFunc(slices.Clone(all), func(i iface) bool { return !s.takes(i, classes) }), true
	}
	ok = true
	for _, word := range words {
		name, logical, mapped := strings.Cut(word, "=")
		at := slices.IndexFunc(all, func(i iface) bool { return i.name == name })
		switch {
		case mapped && logical != name:
			s.complain("%s: netup has no logical interfaces; give %s a stanza of its own", word, name)
			ok = false
		case at >= 0 && s.takes(all[at], classes):
			chosen = append(chosen, all[at])
		case at < 0 && len(classes) == 0 && !s.excludes(name):
			s.complain("unknown interface %s", name)
			ok = false
		}
	}
	return chosen, ok
}

func (s *selection) takes(i iface, classes []string) bool {
	inClass := len(classes) == 0 || slices.ContainsFunc(classes, func(c string) bool { return slices.Contains(i.classes, c) })
	implicitLoopback := i.name == model.Loopback && len(i.stanzas) == 0
	return inClass && !s.excludes(i.name) && (!s.noLoopback || !implicitLoopback)
}

func (s *selection) excludes(name string) bool {
	return slices.ContainsFunc(s.exclude, func(pattern string) bool {
		fits, _ := path.Match(pattern, name) // prepare has checked it
		return fits
	})
}

// configured is ifupdown's "up": started, with its device there.
func configured(status *client.Status, name string) bool {
	if status == nil {
		return false
	}
	if l, known := status.Links[name]; known {
		return l.State == client.StateWaiting || l.State == client.StateUp || l.State == client.StateUsable
	}
	base, _, isAlias := strings.Cut(name, ":")
	return isAlias && configured(status, base) && slices.Contains(status.Links[base].Aliases, name)
}

func succeedIf(ok bool) error {
	if ok {
		return nil
	}
	return exitFailure
}
