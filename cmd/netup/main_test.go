package main

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func flagsOf(c *command) *flag.FlagSet {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	c.setup(flags)
	return flags
}

func TestFlagsGoAnywhere(t *testing.T) {
	for line, want := range map[string][]string{
		"--json a": {"a"}, "a --json b": {"a", "b"}, "a b -json": {"a", "b"}, "--json -- --watch a": {"--watch", "a"},
	} {
		flags := flagsOf(&statusCommand)
		words, err := parse(flags, strings.Fields(line))
		if err != nil || !slices.Equal(words, want) || !given(flags, "json") || given(flags, "watch") {
			t.Errorf("%s: got %q, %v", line, words, err)
		}
	}
}

func TestFlagErrorsUseTheNamesOfTheHelp(t *testing.T) {
	for line, want := range map[string]string{
		"--jsn":          "unknown flag --jsn",
		"-x":             "unknown flag -x",
		"--link":         "flag needs an argument: --link",
		"--timeout soon": `invalid value "soon" for flag --timeout: write a time such as 500ms, 90s or 5m`,
	} {
		if _, err := parse(flagsOf(&waitCommand), strings.Fields(line)); err == nil || err.Error() != want {
			t.Errorf("%s: want %s, got %v", line, want, err)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"90": 90 * time.Second, "0.5": time.Second / 2, "1m30s": 90 * time.Second, "0": 0, "": -1, "-1s": -1, "1d": -1} {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		got := durationFlag(flags, "d", "")
		if err := flags.Set("d", text); (err != nil) != (want < 0) || err == nil && *got != want {
			t.Errorf("%q: got %v, %v", text, *got, err)
		}
	}
}

func TestUnbundle(t *testing.T) {
	for line, want := range map[string]string{
		"-av": "-a -v", "-vifile a": "-v -i file a", "-vi -file": "-v -i -file", "--verb --allow -x": "--verbose --allow -x",
		"--excl=-av": "--exclude=-av", "--no": "--no", "-- -av": "-- -av", "-": "-",
	} {
		if got := strings.Join(unbundle(flagsOf(&ifupCommand), strings.Fields(line)), " "); got != want {
			t.Errorf("%s: want %s, got %s", line, want, got)
		}
	}
}

func TestScreenCutsWhatWouldScroll(t *testing.T) {
	text := strings.Repeat("line\n", 30)
	if got := screen(text, 24); strings.Count(got, "\n") != 23 || !strings.Contains(got, "(8 more lines") {
		t.Errorf("%q", got)
	}
	if got := screen(text, 0); strings.Count(got, "\n") != 30 {
		t.Errorf("%q", got)
	}
}

func TestHelpMatchesTheFlags(t *testing.T) {
	flagWord := regexp.MustCompile(`(?:^|[ \[])(--?[\w-]+)`)
	for _, c := range listed() {
		flags, named := flagsOf(c), map[string]bool{}
		for _, match := range flagWord.FindAllStringSubmatch(c.args, -1) {
			for _, word := range unbundle(flags, match[1:]) {
				if named[word] = true; flags.Lookup(strings.TrimLeft(word, "-")) == nil {
					t.Errorf("the synopsis of %s has %s, which is no flag", c.name, word)
				}
			}
		}
		for _, o := range c.options() {
			if !slices.ContainsFunc(o.names, func(name string) bool { return named[name] }) {
				t.Errorf("the synopsis of %s lacks %s", c.name, o)
			}
		}
		if c.summary == "" || c.about == "" || len(c.examples) == 0 {
			t.Errorf("%s lacks a summary, a description or an example", c.name)
		}
		for line := range strings.SplitSeq(c.help()+overview(), "\n") {
			if len(line) > 80 {
				t.Errorf("%s: too wide: %s", c.name, line)
			}
		}
	}
}

func TestExamplesParse(t *testing.T) {
	for _, owner := range listed() {
		for _, e := range owner.examples {
			for _, part := range regexp.MustCompile(` (&&|\||>) `).Split(e.line, -1) {
				_, call, found := strings.Cut(part, "netup ")
				if !found && !strings.HasPrefix(part, "if") {
					continue
				} else if !found {
					call = part
				}
				words := strings.Fields(call)
				c, err := lookup(words[0])
				if err == nil {
					flags := flagsOf(c)
					_, err = parse(flags, unbundle(flags, words[1:]))
				}
				if err != nil {
					t.Errorf("%s: %v", e.line, err)
				}
			}
		}
	}
}
