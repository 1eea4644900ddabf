package revert

import (
	"path"
	"strings"

	"github.com/netup/netup/internal/core/slices"
)

// withoutDiscards drops the redirections that write no file, such as 2>/dev/null and >&2.
func withoutDiscards(command string) (kept string) {
	for {
		before, after, found := strings.Cut(command, ">")
		if !found {
			return kept + command
		}
		after = strings.TrimLeft(strings.TrimPrefix(after, ">"), " \t")
		targets := []string{"/dev/null", "&1", "&2", "&-"}
		i := slices.IndexFunc(targets, func(target string) bool { return strings.HasPrefix(after, target) })
		if i < 0 {
			return kept + command
		}
		if strings.HasSuffix(before, "1") || strings.HasSuffix(before, "2") {
			before = before[:len(before)-1]
		}
		kept, command = kept+before, after[len(targets[i]):]
	}
}

// Undoes reports whether a revert takes back all that a shell command does. In doubt it says no.
func Undoes(command string) bool {
	command = strings.NewReplacer("&&", ";", "||", ";", "\n", ";").Replace(withoutDiscards(command))
	for _, simple := range strings.Split(command, ";") {
		words := strings.Fields(simple)
		switch {
		case strings.ContainsAny(simple, "`&|<>()"):
			return false
		case len(words) == 0 || slices.Contains([]string{"true", ":", "false", "sleep", "echo", "exit", "test", "["}, path.Base(words[0])):
		case path.Base(words[0]) != "ip" || !undoesIP(words[1:]):
			return false
		}
	}
	return true
}

// The words of "ip link set" that a snapshot covers: those that take a value, and those that stand alone.
var (
	linkSettings = []string{"dev", "name", "address", "mtu", "master", "alias", "txqueuelen", "txqlen", "qlen", "promisc", "allmulticast", "arp", "multicast"}
	linkSwitches = []string{"up", "down", "nomaster"}
)

func undoesIP(words []string) bool {
	for len(words) > 0 && (words[0] == "-4" || words[0] == "-6") {
		words = words[1:]
	}
	if len(words) < 2 {
		return false
	}
	// ip takes any abbreviation, and tries its objects in this order.
	is := func(word string, names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, word) })
	}
	switch object, verb := words[0], words[1]; {
	case is(object, "address", "route", "rule"):
		return true
	case is(object, "link") && is(verb, "set", "change"):
		return coversSettings(words[2:])
	case is(object, "link"):
		return is(verb, "add", "delete", "show") && !slices.Contains(words, "netns")
	default:
		return is(object, "tunnel", "tuntap") && is(verb, "add")
	}
}

func coversSettings(words []string) bool {
	named := false
	for i := 0; i < len(words); i++ {
		switch {
		case slices.Contains(linkSettings, words[i]):
			named = named || words[i] == "dev"
			i++
		case slices.Contains(linkSwitches, words[i]):
		case named:
			return false
		default:
			named = true
		}
	}
	return true
}
