package chaos

import (
	"fmt"
	"slices"
	"strings"
)

// interfaces returns the text of /etc/network/interfaces.
func (t *topology) interfaces() string {
	var stanzas []string
	for i := range t.links {
		stanzas = append(stanzas, t.stanzas(i))
	}
	if t.reversed {
		slices.Reverse(stanzas)
	}
	return strings.Join(stanzas, "")
}

func (t *topology) stanzas(i int) string {
	l, name := t.links[i], nicName(i)
	var once []string // options of the link, which go in its first stanza
	if l.bridged {
		once = append(once, "bridge-ports "+name, "bridge-stp off", "bridge-fd 0")
		name = fmt.Sprint("br", i)
	}
	if l.optional {
		once = append(once, "netup-required no")
	}
	// Otherwise the kernel would find a way out that nobody asked netup for.
	if l.methods[ipv6] == unused && t.networks[l.home].advertises || t.hooked(i, ipv6) {
		once = append(once, "accept-ra 0")
	}
	text := "auto " + name + "\n"
	for _, f := range families {
		if l.methods[f] == unused {
			continue
		}
		header, options := [...]string{"inet dhcp", "inet6 auto"}[f], []string(nil)
		if l.methods[f] == static {
			header, options = [...]string{"inet static", "inet6 static"}[f], t.staticOptions(i, f)
		}
		if t.hooked(i, f) {
			options = append(options, t.hookOptions()...)
		}
		text += strings.Join(slices.Concat([]string{"iface " + name + " " + header}, once, options), "\n    ") + "\n"
		once = nil
	}
	return text
}

func (t *topology) staticOptions(i int, f family) []string {
	l, host := t.links[i], 10+i
	if l.renumbered {
		host += 10
	}
	options := []string{fmt.Sprint("address ", address(l.home, f, host))}
	if t.hooked(i, f) {
		return options
	}
	options = append(options, fmt.Sprint("gateway ", routerAddress(l.home, f, 0).Addr()))
	if t.hook != nil && t.hook.family == ipv4 && f == ipv4 {
		// The first static gateway would take metric 0, which the hook may need.
		options = append(options, fmt.Sprint("metric ", 100+i))
	}
	return options
}

func (t *topology) hookOptions() []string {
	h := t.hook
	ip := [...]string{"ip -4", "ip -6"}[h.family]
	route := fmt.Sprintf("%s route add default via %v dev $IFACE", ip, routerAddress(t.links[h.link].home, h.family, 0).Addr())
	if h.delay > 0 {
		route = fmt.Sprintf("sleep %v; %s", h.delay.Seconds(), route)
	}
	switch h.rank {
	case preferred:
		return []string{"up " + route + [...]string{"", " metric 1"}[h.family]}
	case lastResort:
		return []string{"up " + route + " metric 50000"}
	default:
		return []string{"up " + route + " table 100", "up " + ip + " rule add lookup 100"}
	}
}
