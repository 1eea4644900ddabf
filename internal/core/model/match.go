package model

import (
	"cmp"
	"path"
	"strings"

	"github.com/netup/netup/internal/core/slices"
)

// Match picks links. All that it states must hold.
type Match struct {
	// Name and MAC are shell patterns, in the syntax of path.Match. An empty one takes any.
	// MAC is compared with the permanent address, in lower case with colons.
	Name, MAC string
	// Nth keeps only that match, counting from 1 in order of link index. Zero keeps all.
	Nth        int
	Conditions []Condition
}

// Condition holds for a link whose trait fits one of the patterns or, with Not, none of them.
// A trait that the link does not have fits no pattern.
type Condition struct {
	Trait Trait
	// Property is the key that goes with UdevProperty.
	Property string
	// Patterns are the shell's. A MAC is in lower case with colons.
	Patterns []string
	Not      bool
	// Unless, if it is not empty, is the whole condition: the link fits none of these.
	Unless []Match
}

// Trait is something that tells links apart.
type Trait uint8

// The traits.
const (
	// LinkName is the name alone, and AnyName the name or an alternative one.
	LinkName Trait = iota
	AnyName
	// PermanentMAC is the address of a NIC from before anything changed it. The links above a NIC have none.
	PermanentMAC
	// CurrentMAC is the address that any link has now. A NIC keeps its role when its role or its master changes that.
	CurrentMAC
	// LinkType is systemd's: ether, wlan, loopback, bond, bridge, vlan and so on.
	LinkType
	// LinkKind is the kernel's, such as veth. Hardware has none.
	LinkKind
	// Driver is ethtool's.
	Driver
	// UdevProperty is one of udev's, such as ID_PATH.
	UdevProperty
)

func (t Trait) String() string {
	return [...]string{"name", "name", "MAC", "current MAC", "type", "kind", "driver", "property"}[t]
}

func (c Condition) String() string {
	text := cmp.Or(c.Property, c.Trait.String()) + " "
	if c.Not {
		text += "not "
	}
	return text + strings.Join(c.Patterns, " or ")
}

// Fits reports whether the condition holds for a link that has these values of its trait.
func (c Condition) Fits(values ...string) bool {
	return c.Not != slices.ContainsFunc(values, func(value string) bool {
		return value != "" && slices.ContainsFunc(c.Patterns, func(pattern string) bool { return ShellMatch(pattern, value) })
	})
}

// ShellMatch is fnmatch(3): [!a] negates, and a slash is a character like any other. A malformed pattern fits only itself.
func ShellMatch(pattern, text string) bool {
	if !strings.ContainsAny(pattern, `*?[\`) {
		return pattern == text
	}
	unslash := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	fits, err := path.Match(unslash(strings.ReplaceAll(pattern, "[!", "[^")), unslash(text))
	return fits || err != nil && pattern == text
}
