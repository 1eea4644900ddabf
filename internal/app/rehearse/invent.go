package rehearse

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/netup/netup/internal/app/nics"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/linux/udev"
)

// inventedNIC is a NIC that has been made up to fit a link's conditions.
type inventedNIC struct {
	link     kernel.Link
	hardware match.Hardware
}

func (s *inventedNIC) fits(l *model.Link) bool {
	subject := match.Subject{Link: &s.link, Inspect: func() *match.Hardware { return &s.hardware }}
	return subject.Fits(l)
}

func isMatched(l *model.Link) bool { return len(l.Match.Conditions) > 0 || l.Select == model.FirstFit }

// plugMatched gives the machine a NIC that the link will take, and returns its far end. That is 0 if no such NIC can be made up.
func (n *network) plugMatched(l *model.Link) int {
	s := &inventedNIC{link: kernel.Link{Kind: "veth", Ethernet: true, MAC: model.MAC{0x02, 0x5e, 0, 0, byte(n.made >> 8), byte(n.made)}}}
	if mac, stated := macFor(valueFor(l, "", model.PermanentMAC, model.CurrentMAC)); stated {
		s.link.MAC = mac
	}
	s.hardware = match.Hardware{Ready: true, Driver: valueFor(l, "", model.Driver)}
	if s.hardware.Driver == "" {
		s.hardware.Driver = "stand-in"
	}
	s.hardware.Properties = []string{match.StandInProperty + "=1", match.DriverProperty + "=" + s.hardware.Driver}
	names := []string{l.Name}
	if l.Select != model.ByName {
		names = n.candidates()
	}
	for _, c := range l.Match.Conditions {
		if c.Trait == model.UdevProperty && !c.Not {
			s.hardware.Properties = append(s.hardware.Properties, c.Property+"="+valueFor(l, c.Property, c.Trait))
		}
		for _, pattern := range c.Patterns {
			if c.Trait <= model.AnyName && !c.Not && l.Select != model.ByName {
				names = append(names, instance(pattern, "0"), instance(pattern, "1"), instance(pattern, fmt.Sprint(n.made+2)))
			}
		}
	}
	for _, s.link.Name = range append(names, fmt.Sprint("eth", len(n.plan.Links)+n.made)) {
		if n.isFree(s, l) && s.fits(l) {
			n.invented[s.link.Name] = s
			return n.cable(s.link.Name, s.link.MAC)
		}
	}
	// Another link may have the very NIC that this one asks for, and those above it then stand on that.
	for _, other := range n.plan.Links {
		if other != l && l.Select == model.ByName && isMatched(other) && other.Select != model.ByName && !n.nics[l.Name] {
			if s.link.Name = l.Name; s.fits(other) {
				n.invented[l.Name] = s
				return n.cable(l.Name, s.link.MAC)
			}
		}
	}
	n.cast = append(n.cast, "No stand-in is left that fits "+l.Name+" ("+l.Pos.String()+"), so that link is not tried.")
	return 0
}

// isFree reports whether a NIC is new, and no other link would take it first. The links for one NIC have theirs by now.
func (n *network) isFree(s *inventedNIC, l *model.Link) bool {
	earlier := true
	for _, other := range n.plan.Links {
		if earlier = earlier && other != l; other == l {
			continue
		}
		named := other.Name == s.link.Name
		if named || earlier && isMatched(other) && other.IsTemplate() && s.fits(other) {
			return false
		}
	}
	return !n.nics[s.link.Name]
}

// valueFor returns a value that meets all that a link asks of these traits, or "" if it asks for none in particular.
func valueFor(l *model.Link, property string, traits ...model.Trait) string {
	about := func(c *model.Condition) bool { return slices.Contains(traits, c.Trait) && c.Property == property }
	meetsAll := func(value string) bool {
		for i := range l.Match.Conditions {
			if c := &l.Match.Conditions[i]; about(c) && !c.Fits(value) {
				return false
			}
		}
		return true
	}
	for i := range l.Match.Conditions {
		c := &l.Match.Conditions[i]
		for _, pattern := range c.Patterns {
			if value := instance(pattern, "0"); about(c) && !c.Not && meetsAll(value) {
				return value
			}
		}
	}
	return ""
}

// describeInvented writes their entries in udev's database, where the daemon looks for a driver or a path.
func (n *network) describeInvented() error {
	if len(n.invented) == 0 {
		return nil
	}
	links, err := nics.Read()
	for i := range links {
		if s := n.invented[links[i].Name]; s != nil {
			path, entry := udev.Entry(links[i].Index), "E:"+strings.Join(s.hardware.Properties, "\nE:")+"\n"
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(entry), 0o644))
		}
	}
	return err
}
