package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netup/netup/internal/core/model"
)

// item is one thing that a link's configuration asks for, with the verbs for its coming and going.
type item struct{ add, remove, text string }

func describe(l *model.Link) []item {
	var items []item
	for _, a := range l.Addresses {
		if !l.Idle(a.Label) {
			items = append(items, item{"add", "remove", "address " + a.Prefix.String() + after(" as ", a.Label)})
		}
	}
	for _, r := range slices.Concat(l.Gateways, l.Routes) {
		text := "route " + strings.NewReplacer("0.0.0.0/0", "default", "::/0", "default").Replace(r.To.String())
		if r.Via.IsValid() {
			text += " via " + r.Via.String()
		}
		if r.Metric != nil {
			text += fmt.Sprint(" metric ", *r.Metric)
		}
		items = append(items, item{"add", "remove", text})
	}
	if l.DHCP4 {
		items = append(items, item{"start", "stop", "DHCP"})
	}
	if l.IPv6 != model.IPv6Unasked {
		items = append(items, item{"start", "stop", [...]string{"", "SLAAC", "SLAAC with stateless DHCPv6", "DHCPv6", "SLAAC or DHCPv6", "link-local IPv6"}[l.IPv6]})
	}
	for _, s := range l.Sysctls {
		items = append(items, item{"set", "", fmt.Sprintf("%s %s to %s", s.Family, s.Key, s.Value)})
	}
	for _, s := range l.Ifupdown.Stanzas {
		for _, c := range s.Commands {
			command := item{"run", "forget", fmt.Sprintf("%s command %q", c.Phase, c.Text)}
			if c.Phase >= model.PreDown {
				command.add, command.remove = "note", "undo, if its up command goes too, with"
			}
			items = append(items, command)
		}
	}
	return items
}
