package engine

import (
	"path"
	"slices"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
)

// isPort reports whether a link is hardware, or what stands in for it in a container.
func isPort(l *observed.Link) bool {
	return l.Ethernet && slices.Contains([]string{"", "dsa", "veth", "macvlan", "ipvlan", "netkit"}, l.Kind)
}

func isNIC(l *observed.Link) bool {
	return isPort(l) && (l.Kind == "" || l.Kind == "dsa" || strings.HasPrefix(l.Name, "eth") || strings.HasPrefix(l.Name, "en"))
}

func ownMAC(l *observed.Link) model.MAC {
	if l.PermanentMAC.IsZero() {
		return l.MAC
	}
	return l.PermanentMAC
}

func matches(m model.Match, l *observed.Link) bool {
	glob := func(pattern, text string) bool {
		ok, _ := path.Match(pattern, text) // a malformed pattern matches nothing
		return ok || pattern == ""
	}
	// Links above a NIC share its address.
	return glob(m.Name, l.Name) && (m.MAC == "" || (isPort(l) && glob(m.MAC, ownMAC(l).String())))
}

func (e *Engine) picks(m model.Match, l *observed.Link) bool {
	if !matches(m, l) || m.Nth == 0 {
		return matches(m, l)
	}
	nth := 0
	for _, index := range e.seen.Indexes() {
		if index <= l.Index && matches(m, e.seen.Link(index)) {
			nth++
		}
	}
	return nth == m.Nth
}
