package interfaces

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/kinds"
)

// memory is a file system whose main file is "/n/f".
type memory map[string]string

func (m memory) Read(path string, limit int) (string, string, error) {
	text, ok := m[path]
	if !ok || len(text) > limit {
		return "", "", errors.New("absent or too large")
	}
	return text, path, nil
}

func (m memory) ReadHidden(path string, limit int) (string, error) {
	text, _, err := m.Read(path, limit)
	return text, err
}

func (m memory) Glob(pattern string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(path string) bool {
		ok, _ := filepath.Match(pattern, path)
		return !ok
	})
}

func (m memory) parse() *model.Config { return Parse("/n/f", m, kinds.All()) }

func parse(text string) *model.Config { return memory{"/n/f": text}.parse() }

// example is a file, with "; " for a line break, and what it reads as.
type example struct {
	name, text string
	// links are the briefs of all links, joined by " | ".
	links string
	// problems each hold "LINE: SEVERITY: " and the start of a text.
	problems []string
}

func run(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			expect(t, parse(strings.ReplaceAll(e.text, "; ", "\n")), e.links, e.problems...)
		})
	}
}

func expect(t *testing.T, c *model.Config, links string, problems ...string) {
	t.Helper()
	if got := briefs(c); got != links {
		t.Errorf("links:\ngot  %s\nwant %s", got, links)
	}
	var got []string
	for i, p := range c.Problems {
		text := fmt.Sprintf("%d: %s: %s", p.Pos.Line, p.Severity, p.Text)
		if i < len(problems) && strings.HasPrefix(text, problems[i]) {
			text = problems[i]
		}
		got = append(got, text)
	}
	if diff := cmp.Diff(problems, got); diff != "" {
		t.Errorf("problems (-want +got):\n%s", diff)
	}
}

func briefs(c *model.Config) string {
	var all []string
	for _, l := range c.Links {
		all = append(all, brief(l))
	}
	return strings.Join(all, " | ")
}

// words collects the parts of a brief.
type words []string

func (w *words) add(when bool, format string, args ...any) {
	if when {
		*w = append(*w, fmt.Sprintf(format, args...))
	}
}

// brief is one line with all that is set on a link, but for its stanzas.
func brief(l *model.Link) string {
	w := words{l.Name}
	w.add(l.Select == model.ByPattern, "match{%s %s %d}", l.Match.Name, l.Match.MAC, l.Match.Nth)
	w.add(l.Kind != "", "%s", l.Kind)
	w.add(l.Parent != "", "on:%s", l.Parent)
	w.add(len(l.Members) > 0, "%v", l.Members)
	w.add(len(l.MemberPatterns) > 0, "%v", l.MemberPatterns)
	w.add(l.Start == model.Auto, "auto")
	w.add(l.Start == model.Needed, "needed")
	w.add(l.Start == model.Hotplug, "hotplug")
	w.add(l.Need != model.NeedByRule, "need:%s", []string{"", "no", "yes", "forever"}[l.Need])
	w.add(l.Broken, "BROKEN")
	w.add(l.KeepDown, "down")
	w.add(l.Ifupdown.NoAutoDown, "stays")
	w.add(l.MadeByHook, "hooked")
	w.add(l.MTU != 0, "mtu:%d", l.MTU)
	w.add(!l.MAC.IsZero(), "%s", l.MAC)
	w.add(l.RandomMAC, "random")
	w.add(l.Description != "", "%q", l.Description)
	w.add(l.DHCP4, "dhcp4")
	w.add(l.IPv6 != model.IPv6Unasked, "v6:%s", []string{"", "auto", "stateless", "dhcp"}[l.IPv6])
	for _, a := range l.Addresses {
		w.address(a)
	}
	for _, g := range l.Gateways {
		w.add(true, "gw:%s%s", g.Via, strings.TrimSuffix("@"+g.Label, "@"))
		if g.Metric != nil {
			w.add(true, "metric:%d", *g.Metric)
		}
		w.add(g.Source.IsValid(), "src:%s", g.Source)
	}
	for _, r := range l.Routes {
		w.add(true, "route(%s)%s", r, strings.TrimSuffix("@"+r.Label, "@"))
	}
	for _, r := range l.Rules {
		w.add(true, "rule(%s)%s", r, strings.TrimSuffix("@"+r.Label, "@"))
	}
	for family, use := range l.Leases {
		w.add(use.Ignored() != nil, "%s.ignore%v", model.Family(family), use.Ignored())
		w.add(use.Table != model.TableMain, "%s.table:%d", model.Family(family), use.Table)
	}
	for _, s := range l.Sysctls {
		w.add(true, "%s.%s=%s", s.Family, s.Key, s.Value)
	}
	w.add(len(l.Ifupdown.IdleAliases) > 0, "idle%v", l.Ifupdown.IdleAliases)
	w.add(!l.DNS.Empty(), "dns%v", l.DNS)
	return strings.Join(w, " ")
}

func (w *words) address(a model.Address) {
	w.add(true, "%s%s", a.Prefix, strings.TrimSuffix("@"+a.Label, "@"))
	w.add(a.Peer.IsValid(), "peer:%s", a.Peer)
	w.add(a.Broadcast != model.DefaultBroadcast(a.Prefix), "brd:%s", strings.Replace(a.Broadcast.String(), "invalid IP", "none", 1))
	w.add(a.Scope != model.ScopeGlobal, "scope:%d", a.Scope)
	w.add(a.NoDAD, "nodad")
	if a.Preferred != nil {
		w.add(true, "preferred:%s", *a.Preferred)
	}
}
