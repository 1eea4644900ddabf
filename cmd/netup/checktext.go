package main

import (
	"fmt"
	"io"
	"net/netip"
	"path/filepath"
	"strings"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/pattern"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/hooks"
)

// planSheet writes labelled rows. Its writer is buffered, and keeps the first error for the caller.
type planSheet struct {
	w      io.Writer
	indent string
}

func (s planSheet) line(text string) { fmt.Fprintln(s.w, model.Printable(s.indent+text)) }

// row writes nothing without words, and wraps between words to fit 80 columns.
func (s planSheet) row(label string, words ...string) {
	const labelWidth, width = 10, 80
	text := ""
	for _, word := range words {
		if text != "" && len(s.indent)+labelWidth+len(text)+1+len(word) >= width {
			s.line(fmt.Sprintf("%-*s %s", labelWidth, label, text))
			label, text = "", ""
		}
		text = strings.TrimPrefix(text+" "+word, " ")
	}
	if text != "" {
		s.line(fmt.Sprintf("%-*s %s", labelWidth, label, text))
	}
}

func (c *checked) writeText(w io.Writer) error {
	top := planSheet{w: w}
	var required []string
	for _, l := range c.Links {
		if l.Name != model.Loopback || len(l.Addresses)+len(l.Routes)+len(l.Rules) > 0 || l.HasCommands() {
			top.line(fmt.Sprintf("%s: %s; %s", l.Name, c.describeKind(l), c.describeStart(l)))
			c.writeLink(planSheet{w, "  "}, l)
			top.line("")
		}
		if c.required[l.Name] {
			required = append(required, l.Name)
		}
	}
	for _, m := range c.Unmanaged {
		top.row("unmanaged", strings.Fields(describeMatch(m))...)
	}
	for _, r := range c.Renames {
		top.row("rename", describeMatch(r.From), "to", r.To)
	}
	servers, search := c.dns()
	top.row("dns", mapList(servers, netip.Addr.String)...)
	top.row("search", search...)
	top.row("ntp", mapList(c.NTP, netip.Addr.String)...)
	top.row("hostname", c.Hostname)
	top.row("boot link", c.BootDevice)
	top.row("awaits", c.Awaited)
	c.writeScripts(top)
	if slices.Contains(c.sources, model.Keyfiles.String()) || slices.Contains(c.sources, model.Networkd.String()) {
		top.row("sources", c.sources...)
	}
	top.row("read", c.files...)
	if len(required) == 0 {
		required = []string{"none; any link that works makes the machine online"}
	}
	top.row("required", required...)
	top.row("result", countOf(c.count(model.Error), "error")+", "+countOf(c.count(model.Warning), "warning"))
	return nil
}

func countOf(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (c *checked) describeKind(l *model.Link) string {
	switch {
	case l.Select == model.EveryNIC:
		return "every NIC that nothing else claims"
	case l.Select == model.FirstFit:
		return "the first NIC that fits and works"
	case l.Select == model.ByPattern && len(l.Match.Conditions) > 0:
		return "each device that fits"
	case l.Select != model.ByName && len(l.Match.Conditions) == 0:
		return "device with " + describeMatch(l.Match)
	case l.MadeByHook:
		return "device made by its pre-up commands"
	}
	text := kindOfLink(l)
	for _, fact := range c.summary(l) {
		name := strings.ReplaceAll(fact.Name, "_", " ")
		if on, isFlag := fact.Value.(kind.Flag); !isFlag {
			text += fmt.Sprintf(", %s %v", name, fact.Value)
		} else if on {
			text += ", " + name
		}
	}
	return text
}

func describeMatch(m model.Match) string {
	var parts []string
	if m.Name != "" {
		parts = append(parts, "name "+m.Name)
	}
	if m.MAC != "" {
		parts = append(parts, "MAC "+m.MAC)
	}
	for _, c := range m.Conditions {
		if c.Unless == nil {
			parts = append(parts, c.String())
		}
	}
	if m.Nth > 0 {
		parts = append(parts, fmt.Sprint("match ", m.Nth))
	}
	return strings.Join(parts, ", ")
}

func (c *checked) describeStart(l *model.Link) string {
	switch {
	case l.Broken:
		return "BROKEN, left alone"
	case l.KeepDown:
		return "kept down"
	}
	text := map[string]string{
		"auto":    "starts at boot",
		"hotplug": "starts when it appears",
		"needed":  "starts for a link above it",
		"request": `starts on "netup up"`,
	}[c.start(l)]
	if l.Start == model.Needed {
		text = "starts for a link that requires it"
	}
	switch {
	case !c.required[l.Name]:
		return text
	case l.Need == model.NeedForever:
		return text + ", required with no time limit"
	}
	return text + ", required"
}

func (c *checked) writeLink(s planSheet, l *model.Link) {
	if l.Source == model.Keyfiles || l.Source == model.Networkd {
		s.row("from", l.Pos.String(), "("+l.Source.String()+")")
		s.row("match", strings.Fields(describeMatch(l.Match))...)
	} else if len(l.Ifupdown.Stanzas) > 0 || l.Pos.Arg != "" {
		s.row("from", l.Pos.String())
	}
	s.row("parent", l.Parent)
	s.row("members", slices.Concat(l.Members, mapList(l.MemberPatterns, (*pattern.Pattern).String))...)
	for _, peer := range c.peers(l) {
		s.row("peer", peer.Words()...)
	}
	s.row("asks for", strings.Join(addressMethods(l), ", "))
	writeAddresses(s, l)
	if l.CheckInterval == model.NoChecks {
		s.row("checks", "off")
	} else if l.CheckInterval != 0 {
		s.row("checks", fmt.Sprintf("every %g s", l.CheckInterval.Seconds()))
	}
	if l.MTU != 0 {
		s.row("mtu", fmt.Sprint(l.MTU))
	}
	if l.RandomMAC {
		s.row("mac", "random")
	} else if !l.MAC.IsZero() {
		s.row("mac", l.MAC.String())
	}
	s.row("alias", l.Description)
	s.row("sysctl", mapList(l.Sysctls, func(k model.Sysctl) string {
		return strings.ToLower(k.Family.String()) + "." + k.Key + "=" + k.Value
	})...)
	for _, stanza := range l.Ifupdown.Stanzas {
		for _, command := range stanza.Commands {
			s.row(command.Phase.String(), command.Text)
			if option := asOption(l, stanza, command); option != "" {
				s.row("", "better as the option: "+option)
			}
		}
	}
	if slices.ContainsFunc(l.Ifupdown.Stanzas, func(stanza *model.Stanza) bool { return stanza.NoScripts }) {
		s.row("scripts", "none")
	}
}

func (c *checked) peers(l *model.Link) []kind.Peer {
	if spec, ok := c.Specs[l.Name].(kind.Peered); ok {
		return spec.Peers()
	}
	return nil
}

func addressMethods(l *model.Link) []string {
	var methods []string
	if l.DHCP4 {
		methods = append(methods, "DHCPv4")
	}
	if l.IPv6 != model.IPv6Unasked {
		methods = append(methods, ipv6Methods[l.IPv6].text)
	}
	if l.EitherFamily {
		methods = append(methods, "one family is enough")
	}
	return methods
}

func writeAddresses(s planSheet, l *model.Link) {
	row := func(name, text, label string) {
		if label != "" {
			text += " on " + label
		}
		if l.Idle(label) {
			text += fmt.Sprintf(`, after "netup up %s"`, label)
		}
		s.row(name, text)
	}
	for _, a := range l.Addresses {
		text := a.Prefix.String()
		if a.Peer.IsValid() {
			text += " peer " + a.Peer.String()
		}
		row("address", text, a.Label)
	}
	for _, r := range l.Gateways {
		row("gateway", strings.Join(append([]string{r.Via.String()}, r.Details()...), " "), r.Label)
	}
	for _, r := range l.Routes {
		row("route", r.String(), r.Label)
	}
	for _, r := range l.LeaseRoutes {
		row("route", r.String()+", by the lease's router", "")
	}
	for _, r := range l.Rules {
		row("rule", r.String(), r.Label)
	}
	for family, use := range l.Leases {
		if ignored := use.Ignored(); ignored != nil {
			s.row("lease", fmt.Sprintf("%s: ignores %s", model.Family(family), strings.Join(ignored, " ")))
		}
		if use.Table != model.TableMain {
			s.row("lease", fmt.Sprintf("%s: routes go in table %d", model.Family(family), use.Table))
		}
	}
}

// writeScripts lists the if-*.d scripts, which run for each stanza.
func (c *checked) writeScripts(s planSheet) {
	if !slices.ContainsFunc(c.Links, func(l *model.Link) bool { return len(l.Ifupdown.Stanzas) > 0 }) {
		return
	}
	runner := hooks.New(c.scripts, "")
	inFolder := func(path string) string { return filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path)) }
	var run, skipped []string
	for _, phase := range []model.Phase{model.PreUp, model.PostUp, model.PreDown, model.PostDown} {
		yes, no := runner.Scripts(phase)
		run, skipped = append(run, mapList(yes, inFolder)...), append(skipped, mapList(no, inFolder)...)
	}
	s.row("scripts", run...)
	if len(skipped) > 0 {
		s.row("skipped", append(skipped, "(netup does their job)")...)
	}
}
