// Package match tests a kernel link against the conditions of a configured one.
package match

import (
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

const (
	// DriverProperty is udev's record of the driver.
	DriverProperty = "ID_NET_DRIVER"
	// StandInProperty marks a virtual link that plays a NIC in a rehearsal, and so has no kind.
	StandInProperty = "NETUP_STAND_IN"
)

// Hardware is what netlink does not show of a link.
type Hardware struct {
	// Ready is set once udev has finished with the link, or if no udev runs. Until then Properties are not known.
	Ready    bool
	Wireless bool
	Driver   string
	// Properties are udev's, each as KEY=VALUE.
	Properties []string
}

// Property returns the value of one, or "".
func (h *Hardware) Property(key string) string {
	for _, p := range h.Properties {
		if k, value, _ := strings.Cut(p, "="); k == key {
			return value
		}
	}
	return ""
}

// Subject is a link under test.
type Subject struct {
	Link *kernel.Link
	// Inspect is called only for a condition that needs it, and at most once.
	Inspect func() *Hardware
	// FormerMAC is the address that the link had before netup touched it, if that is known.
	FormerMAC model.MAC
	// Undecided is set when a result has depended on what udev has yet to say.
	Undecided bool

	hardware *Hardware
	ownMACs  []string
}

// Fits reports whether the link is one that cfg describes by its Conditions.
func (s *Subject) Fits(cfg *model.Link) bool {
	// A NIC that has no permanent address shows only the one that cfg has given it.
	readdressed := !cfg.MAC.IsZero() && s.Link.MAC == cfg.MAC && s.Link.PermanentMAC.IsZero()
	reach := reachOf(cfg)
	return (reach == anyLink || reach == ports && s.Link.IsPort() || s.Link.IsNIC()) &&
		s.holds(cfg.Match.Conditions, readdressed) && (reach != wiredNICs || !s.inspect().Wireless)
}

// reach is how far beyond the plain NICs a match goes. Other links are some other program's, unless the match asks for them.
type reach uint8

const (
	wiredNICs reach = iota
	ports
	anyLink
)

func reachOf(cfg *model.Link) (r reach) {
	if cfg.Select == model.ByName {
		return anyLink
	}
	if cfg.Select == model.EveryNIC {
		return wiredNICs
	}
	for i := range cfg.Match.Conditions {
		switch c := &cfg.Match.Conditions[i]; {
		case c.Not || c.Unless != nil || slices.Contains(c.Patterns, "*"):
		case c.Trait == model.LinkName, c.Trait == model.AnyName, c.Trait == model.LinkKind, c.Trait == model.LinkType && !c.Fits("ether"):
			return anyLink
		case isMAC(c.Trait):
			r = ports
		}
	}
	return r
}

func isMAC(t model.Trait) bool { return t == model.PermanentMAC || t == model.CurrentMAC }

func (s *Subject) holds(conditions []model.Condition, readdressed bool) bool {
	// What netlink shows comes first, so that most links need no inspection and no wait for udev.
	for _, shown := range []bool{true, false} {
		for i := range conditions {
			c := &conditions[i]
			if (c.Unless == nil && c.Trait <= model.CurrentMAC) != shown || readdressed && isMAC(c.Trait) && !c.Not {
				continue
			}
			if !s.holdsOne(c) {
				return false
			}
		}
	}
	return true
}

func (s *Subject) holdsOne(c *model.Condition) bool {
	if c.Unless == nil {
		return c.Fits(s.values(c)...)
	}
	for i := range c.Unless {
		if s.holds(c.Unless[i].Conditions, false) {
			return false
		}
	}
	return true
}

func (s *Subject) values(c *model.Condition) []string {
	l := s.Link
	switch c.Trait {
	case model.LinkName:
		return []string{l.Name}
	case model.AnyName:
		return append([]string{l.Name}, l.AltNames...)
	case model.PermanentMAC:
		return s.own()
	case model.CurrentMAC:
		if l.Master != 0 && l.IsPort() {
			return s.own() // A bond gives its members one address.
		}
		return append([]string{l.MAC.String(), s.FormerMAC.String()}, s.own()...)
	case model.LinkType:
		return []string{s.linkType()}
	case model.LinkKind:
		if s.inspect().Property(StandInProperty) != "" {
			return nil
		}
		return []string{l.Kind}
	case model.Driver:
		return []string{s.inspect().Driver}
	case model.UdevProperty:
		s.Undecided = s.Undecided || !s.inspect().Ready
		return []string{s.inspect().Property(c.Property)}
	}
	return nil
}

func (s *Subject) own() []string {
	if l := s.Link; s.ownMACs == nil && l.IsPort() {
		s.ownMACs = []string{l.OwnMAC().String()}
		if l.PermanentMAC.IsZero() && !s.FormerMAC.IsZero() {
			s.ownMACs = append(s.ownMACs, s.FormerMAC.String())
		}
	}
	return s.ownMACs
}

// linkType follows systemd: the kernel's DEVTYPE where there is one, and otherwise the hardware type.
func (s *Subject) linkType() string {
	switch l := s.Link; {
	case l.Loopback:
		return "loopback"
	case slices.Contains([]string{"bond", "bridge", "vlan", "vxlan", "geneve", "wireguard", "dsa", "ppp", "sit", "ipip"}, l.Kind):
		return l.Kind
	case l.Kind == "" && s.inspect().Wireless:
		return "wlan"
	case l.Ethernet:
		return "ether"
	}
	return "none"
}

func (s *Subject) inspect() *Hardware {
	if s.hardware == nil {
		s.hardware = s.Inspect()
	}
	return s.hardware
}
