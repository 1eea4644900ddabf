package rehearse

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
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
		inContainer := l.Kind == "veth" && (strings.HasPrefix(l.Name, "eth") || strings.HasPrefix(l.Name, "en"))
		if l.Ethernet && (l.Kind == "" || inContainer) {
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

// checkBonding refuses to make the kernel load the bonding driver, if that would create bond0 on the real machine.
func checkBonding(links []*model.Link) error {
	if !slices.ContainsFunc(links, func(l *model.Link) bool { return l.Kind == kindBond }) {
		return nil
	}
	if _, err := os.Stat("/proc/net/bonding"); err == nil {
		return nil
	}
	harmless := regexp.MustCompile(`(?m)^options\s+bonding\s.*\bmax_bonds=0\b`)
	for _, dir := range []string{"/etc", "/lib"} {
		files, _ := filepath.Glob(dir + "/modprobe.d/*.conf")
		for _, file := range files {
			if text, _ := os.ReadFile(file); harmless.Match(text) {
				return nil
			}
		}
	}
	return errors.New(`the configuration has a bond, and the kernel's bonding driver is not loaded.
Loading it as it is would leave a stray bond0 on this machine. First run:
  sudo modprobe bonding max_bonds=0
If this kernel has no such driver, rehearse on the server itself, or use 'netup check'`)
}
