package interfaces

import (
	"path"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

func phaseOf(option string) (model.Phase, bool) {
	switch option {
	case "pre-up":
		return model.PreUp, true
	case "up", "post-up":
		return model.PostUp, true
	case "down", "pre-down":
		return model.PreDown, true
	case "post-down":
		return model.PostDown, true
	}
	return 0, false
}

// softwareNames begin the names that no driver gives to hardware.
var softwareNames = []string{
	"bond", "br", "dummy", "gre", "ifb", "ipip", "ipvlan", "lxcbr", "macvlan", "macvtap", "sit",
	"tap", "tun", "veth", "virbr", "vlan", "vmbr", "vrf", "vti", "vxlan", "wg", "xenbr",
}

// madeByHook reports whether a device would never appear unless its pre-up commands ran first.
func madeByHook(link *model.Link) bool {
	if link.Kind != "" || link.Select != model.ByName {
		return false
	}
	software := slices.ContainsFunc(softwareNames, func(prefix string) bool { return strings.HasPrefix(link.Name, prefix) })
	for _, s := range link.Ifupdown.Stanzas {
		for _, c := range s.Commands {
			partition := isPartition(link.Name) && strings.Contains(c.Text, "create_child")
			if c.Phase == model.PreUp && !usesEthtool(c) && (software || partition || creates(c.Text, link.Name)) {
				return true
			}
		}
	}
	return false
}

// creates reports whether a shell line evidently makes the link of that name, and not merely one on top of it.
func creates(script, name string) bool {
	for command := range strings.FieldsFuncSeq(script, func(r rune) bool { return strings.ContainsRune(";&|()", r) }) {
		words := strings.Fields(command)
		for i, word := range words {
			if word = unquoted(word); word == "$IFACE" || word == "${IFACE}" || word == "$LOGICAL" {
				word = name
			}
			words[i] = word
		}
		tool := slices.IndexFunc(words, func(word string) bool {
			return slices.Contains([]string{"ip", "iw", "brctl", "tunctl", "openvpn", "wg-quick"}, path.Base(word))
		})
		if tool >= 0 && toolCreates(path.Base(words[tool]), words[tool+1:], name) {
			return true
		}
	}
	return false
}

func toolCreates(tool string, args []string, name string) bool {
	after := func(word string) []string {
		if i := slices.Index(args, word); i >= 0 {
			return args[i+1:]
		}
		return nil
	}
	switch tool {
	case "ip":
		return ipCreates(slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") }), name)
	case "iw":
		return slices.Contains(after("add"), name)
	case "brctl":
		return slices.Contains(after("addbr"), name)
	case "tunctl":
		return slices.Contains(after("-t"), name)
	case "openvpn":
		return slices.Contains(args, "--mktun") && slices.Contains(args, name)
	}
	return slices.Contains(after("up"), name)
}

// ipCreates reads the arguments of ip(8), whose keywords may be cut short.
func ipCreates(args []string, name string) bool {
	if len(args) < 3 {
		return false
	}
	object, verb, args := args[0], args[1], args[2:]
	isLink := strings.HasPrefix("link", object)
	if isLink && verb == "set" {
		i := slices.Index(args, "name")
		return i >= 0 && i+1 < len(args) && args[i+1] == name
	}
	if !strings.HasPrefix("add", verb) {
		return false
	}
	if !isLink && !strings.HasPrefix("tunnel", object) {
		return object == "tuntap" && slices.Contains(args, name)
	}
	// "dev" names the new link at the start, and a link below it after the type or mode.
	lower := []string{"link", "master"}
	for i, arg := range args {
		if arg == "type" || arg == "mode" {
			lower = []string{"link", "master", "dev"}
		}
		if arg == name && (i == 0 || !slices.Contains(lower, args[i-1])) {
			return true
		}
	}
	return false
}
