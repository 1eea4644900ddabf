package reload_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A state is what ip says of a machine, in sorted lines.
type state []string

// ipLink is an entry of "ip -json -details address".
type ipLink struct {
	Ifname, Link, Master, Address, Ifalias string
	MTU                                    int
	Flags                                  []string
	Linkinfo                               struct {
		Kind string `json:"info_kind"`
		Data struct {
			ID   json.Number
			Mode string
		} `json:"info_data"`
	}
	Addresses []struct {
		Local, Broadcast, Scope, Label string
		Prefixlen                      int
		Secondary, Dynamic             bool
	} `json:"addr_info"`
}

// The kernel makes link-local addresses and the routes to local addresses in its own time, and reports carrier so too.
var (
	byKernel  = regexp.MustCompile(`^fe80::/64 .*proto kernel|table local proto kernel`)
	transient = regexp.MustCompile(` linkdown| expires \S+`)
)

func (m *machine) state() (s state) {
	m.t.Helper()
	out := m.Sh("ip -json -details address; ip -oneline route show table all; ip -4 rule; ip -6 rule | sed 's/^/IPv6 /'")
	first, rest, _ := strings.Cut(out, "\n")
	var links []ipLink
	if err := json.Unmarshal([]byte(first), &links); err != nil {
		m.t.Fatal(err)
	}
	for _, l := range links {
		flags := slices.DeleteFunc(l.Flags, func(f string) bool { return f == "LOWER_UP" || f == "NO-CARRIER" || f == "M-DOWN" })
		s = append(s, fmt.Sprintf("link %s %v on %q master %q mac %s mtu %d alias %q %v", l.Ifname, l.Linkinfo, l.Link, l.Master, l.Address, l.MTU, l.Ifalias, flags))
		for _, a := range l.Addresses {
			if !strings.HasPrefix(a.Local, "fe80:") {
				s = append(s, fmt.Sprintf("address %s %+v", l.Ifname, a))
			}
		}
	}
	for line := range strings.Lines(rest) {
		if !byKernel.MatchString(line) {
			s = append(s, strings.Join(strings.Fields(transient.ReplaceAllString(line, "")), " "))
		}
	}
	slices.Sort(s)
	return s
}

var anyMAC = regexp.MustCompile(`mac \S+`)

// acrossMachines hides the MACs that the kernel draws at random. Those of the NICs and the files all begin alike.
func (s state) acrossMachines() (hidden state) {
	for _, line := range s {
		if !strings.Contains(line, "mac 02:00:00:77:") {
			line = anyMAC.ReplaceAllString(line, "mac random")
		}
		hidden = append(hidden, line)
	}
	return hidden
}

// minus returns the lines that s has more often than other, each behind a mark.
func (s state) minus(other state, mark string) (text string) {
	other = slices.Clone(other)
	for _, line := range s {
		if i := slices.Index(other, line); i >= 0 {
			other = slices.Delete(other, i, i+1)
		} else {
			text += mark + line + "\n"
		}
	}
	return text
}
