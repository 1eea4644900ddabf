// Package nics compares the devices that a configuration waits for with those that the machine has.
package nics

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
	"github.com/netup/netup/internal/linux/rtnl"
)

// Read returns the links of the caller's network namespace.
func Read() ([]kernel.Link, error) {
	conn, err := rtnl.Open()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return In(conn.Poll()), nil
}

// In returns the links that events tell of.
func In(events []kernel.Event) (links []kernel.Link) {
	for _, event := range events {
		switch event := event.(type) {
		case kernel.Dump:
			links = In(event.Events)
		case kernel.LinkSeen:
			links = append(links, event.Link)
		}
	}
	return links
}

// Names returns the names of the NICs among the links, in order.
func Names(links []kernel.Link) (names []string) {
	for _, l := range links {
		if l.IsNIC() {
			names = append(names, l.Name)
		}
	}
	list.Sort(names, render.CompareNames)
	return slices.Compact(names)
}

// IsDevice reports whether netup waits for a link, and does not make it.
func IsDevice(l *model.Link) bool { return l.Kind == "" && l.Peer == "" && l.Name != model.Loopback }

// Missing returns the configuration's devices that none of the links can be.
func Missing(c *model.Config, links []kernel.Link) (missing []*model.Link) {
	named := map[string]bool{}
	for _, l := range links {
		named[l.Name] = true
	}
	for _, l := range c.Links {
		if !IsDevice(l) || l.MadeByHook || l.Select == model.EveryNIC || named[l.Name] {
			continue
		}
		m := MatchOf(c, l)
		fits := func(real kernel.Link) bool { return matches(m, real) }
		if len(m.Conditions) > 0 {
			fits = func(real kernel.Link) bool { return mayFit(l, &real) }
		}
		if !slices.ContainsFunc(links, fits) {
			missing = append(missing, l)
		}
	}
	return missing
}

// Warnings has one for each missing device that is expected at boot. One that only allow-hotplug starts may be away.
func Warnings(c *model.Config, links []kernel.Link) (warnings []model.Problem) {
	const mostWarnings, mostNamed = 100, 8
	expected, names := expectedAtBoot(c), Names(links)
	unused := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return expected[name] })
	advice := ", nor any other NIC"
	if len(names) > mostNamed {
		advice = fmt.Sprintf("; its NICs are %s and %d more", strings.Join(names[:mostNamed], " "), len(names)-mostNamed)
	} else if len(names) > 0 {
		advice = "; its NICs are " + strings.Join(names, " ")
	}
	for _, l := range Missing(c, links) {
		if expected[l.Name] && !l.Broken && !mayBeNone(l) && len(warnings) < mostWarnings {
			text := "this machine has no " + l.Name + cmp.Or(value.Hint(l.Name, unused...), advice)
			warnings = append(warnings, model.Problem{Severity: model.Warning, Pos: l.Pos, Link: l.Name, Text: text})
		}
	}
	return warnings
}

// mayBeNone reports whether a link is for whatever NICs fit its pattern, as the files are that systemd ships.
func mayBeNone(l *model.Link) bool { return l.Select == model.ByPattern && len(l.Match.Conditions) > 0 }

// expectedAtBoot returns the auto links, and what they stand on unless that is allow-hotplug itself.
func expectedAtBoot(c *model.Config) map[string]bool {
	byName, expected := map[string]*model.Link{}, map[string]bool{}
	for _, l := range c.Links {
		byName[l.Name] = l
	}
	var expect func(*model.Link)
	expect = func(l *model.Link) {
		if expected[l.Name] || l.Start == model.Hotplug {
			return
		}
		expected[l.Name] = true
		for _, name := range l.Lower() {
			expect(byName[name])
		}
	}
	for _, l := range c.Links {
		if l.Start != model.OnRequest {
			expect(l)
		}
	}
	return expected
}

// MatchOf describes a device as it is when it appears, before any rename.
func MatchOf(c *model.Config, l *model.Link) model.Match {
	if l.Select != model.ByName {
		return l.Match
	}
	for _, r := range c.Renames {
		if r.To == l.Name {
			return r.From
		}
	}
	return model.Match{Name: l.Name}
}

func matches(m model.Match, l kernel.Link) bool {
	fits := func(pattern, text string) bool {
		ok, _ := path.Match(pattern, text) // the reader has checked it
		return ok || pattern == ""
	}
	return !l.Loopback && (fits(m.Name, l.Name) || slices.Contains(l.AltNames, m.Name)) && fits(m.MAC, l.OwnMAC().String())
}

// mayFit looks only at names and addresses, which need no udev.
func mayFit(l *model.Link, real *kernel.Link) bool {
	shown := model.Link{Select: l.Select, MAC: l.MAC}
	for _, c := range l.Match.Conditions {
		if c.Unless == nil && c.Trait <= model.CurrentMAC {
			shown.Match.Conditions = append(shown.Match.Conditions, c)
		}
	}
	subject := match.Subject{Link: real, Inspect: func() *match.Hardware { return &match.Hardware{} }}
	return subject.Fits(&shown)
}
