package iproute

import (
	"path"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// AsOption returns the route or rule option that does what a shell command of a stanza does, or ""
// unless the command is a plain "ip route add" or "ip rule add". family is the stanza's.
func AsOption(command string, link *model.Link, family model.Family) string {
	object, words, asked := splitCommand(command)
	// The command has found its table, so any name will do.
	ofCommand := Context{Link: link.Name, Family: asked, Table: func(string) (uint32, error) { return 1, nil }}
	ofStanza := ofCommand
	ofStanza.Family = family
	switch {
	case object == "":
	case strings.HasPrefix("route", object):
		r, err := ofCommand.Route(words)
		same, _ := ofStanza.Route(words)
		dev := slices.Index(words, "dev")
		if err == nil && r.To == same.To && (dev >= 0 || r.Type != model.Unicast || leavesBy(r, link)) {
			if dev >= 0 {
				words = slices.Delete(words, dev, dev+2)
			}
			return "route " + strings.Join(words, " ")
		}
	case strings.HasPrefix("rule", object):
		r, _, err := ofCommand.Rule(words)
		if same, _, _ := ofStanza.Rule(words); err == nil && r == same {
			return "rule " + strings.Join(words, " ")
		}
	}
	return ""
}

// leavesBy reports whether the kernel would pick this link for a route that names none.
func leavesBy(r model.Route, link *model.Link) bool {
	leased := link.DHCP4 && r.Via.Is4()
	return leased || slices.ContainsFunc(link.Addresses, func(a model.Address) bool { return a.Prefix.Contains(r.Via) || r.Via.IsValid() && a.Peer == r.Via })
}

// splitCommand takes apart "ip [-4|-6] OBJECT add WORDS [|| true]". The object is "" for any other command.
func splitCommand(command string) (object string, words []string, family model.Family) {
	command, fallback, _ := strings.Cut(command, "||")
	words = strings.Fields(command)
	plain := !strings.ContainsAny(strings.NewReplacer("$IFACE", "", "${IFACE}", "").Replace(command), "$`;&|<>()\"'\\#*?")
	if !plain || !slices.Contains([]string{"", "true", ":", "/bin/true"}, strings.TrimSpace(fallback)) || len(words) < 4 || path.Base(words[0]) != "ip" {
		return "", nil, family
	}
	if words[1] == "-6" {
		family = model.IPv6
	}
	if words[1] == "-4" || words[1] == "-6" {
		words = words[1:]
	}
	if verb := words[2]; !strings.HasPrefix("add", verb) && verb != "replace" {
		return "", nil, family
	}
	return words[1], words[3:], family
}
