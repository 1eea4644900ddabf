package rehearse

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/netup/netup/internal/app/render"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/rtnl"
)

// readLinks returns the links of the caller's network namespace.
func readLinks() (links []kernel.Link, err error) {
	conn, err := rtnl.Open()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return linksIn(conn.Poll()), nil
}

func linksIn(events []kernel.Event) (links []kernel.Link) {
	for _, event := range events {
		switch event := event.(type) {
		case kernel.Dump:
			links = linksIn(event.Events)
		case kernel.LinkSeen:
			links = append(links, event.Link)
		}
	}
	return links
}

func nicNames(links []kernel.Link) (names []string) {
	for _, l := range links {
		if l.IsNIC() {
			names = append(names, l.Name)
		}
	}
	slices.SortFunc(names, render.CompareNames)
	return slices.Compact(names)
}

// missingNICs warns of each device that only the rehearsal has.
func missingNICs(c *model.Config, links []kernel.Link) (warnings []string) {
	for _, l := range c.Links {
		if !isDevice(l) || l.MadeByHook || l.Select == model.EveryNIC {
			continue
		}
		fits := func(real kernel.Link) bool { return matches(matchOf(c, l), real) || real.Name == l.Name }
		if !slices.ContainsFunc(links, fits) {
			warnings = append(warnings, fmt.Sprintf("warning: this machine has no %s (%s)", l.Name, l.Pos))
		}
	}
	if len(warnings) > 0 {
		warnings = append(warnings, "This machine's NICs: "+cmp.Or(strings.Join(nicNames(links), " "), "none"))
	}
	return warnings
}

func isDevice(l *model.Link) bool { return l.Kind == "" && l.Name != model.Loopback }

// matchOf describes a device as it is when it appears, before any rename.
func matchOf(c *model.Config, l *model.Link) model.Match {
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
		ok, _ := path.Match(cmp.Or(pattern, "*"), text) // the reader has checked it
		return ok
	}
	return !l.Loopback && fits(m.MAC, cmp.Or(l.PermanentMAC, l.MAC).String()) &&
		(fits(m.Name, l.Name) || slices.Contains(l.AltNames, m.Name))
}
