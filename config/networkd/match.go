package networkd

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// match is the [Match] section of a .network file.
type match struct {
	// names and macs are the items that a link must have one of. rest are the other conditions.
	names, macs []string
	rest        []model.Condition
	// virtual is set when a kind, a type or a driver asks for links that are no hardware.
	virtual bool
	// hasPattern is set when one of the names is.
	hasPattern bool
	// size is the number of its items.
	size int
}

// The types and drivers that only software gives a link.
const (
	virtualTypes   = "bond bridge vlan vxlan wireguard sit ipip ipgre ip6gre tunnel6 gretap geneve none"
	virtualDrivers = "veth tun bridge bonding dummy macvlan ipvlan vxlan wireguard"
)

// readMatch returns nil for a file that takes nothing.
func (v *view) readMatch() *match {
	s, m := v.merged("Match"), &match{}
	if s.last("SSID BSSID WLANInterfaceType").Name != "" || !s.fitsHost() {
		return nil
	}
	s.condition(m, "Name", model.Condition{Trait: model.AnyName})
	s.condition(m, "Type", model.Condition{Trait: model.LinkType})
	s.condition(m, "Kind", model.Condition{Trait: model.LinkKind})
	s.condition(m, "Driver", model.Condition{Trait: model.Driver})
	s.condition(m, "Path", model.Condition{Trait: model.UdevProperty, Property: "ID_PATH"})
	s.properties(m)
	s.addresses(m, "PermanentMACAddress")
	s.addresses(m, "MACAddress")
	s.checkSpelling("Match")
	for _, e := range s.entries {
		m.size += 1 + strings.Count(e.Value, " ")
	}
	switch {
	case s.failed:
	case m.names == nil && m.macs == nil && m.rest == nil && s.last(hostKeys).Name == "":
		v.warnf(&model.Pos{File: v.unit.path, Line: max(s.pos.Line, 1)}, "the file has no condition under [Match], and takes no link; write Name=* there for every NIC")
	default:
		return m
	}
	v.finishGroups("Match")
	v.reportFaults()
	return nil
}

// condition reads a list of patterns. A line that begins with ! has those that must not fit.
func (s *section) condition(m *match, key string, wanted model.Condition) {
	refused := wanted
	refused.Not = true
	for _, o := range s.lines(key) {
		text, not := strings.CutPrefix(o.Value, "!")
		words, err := patterns(text, key == "Name")
		if err != nil {
			s.fail(&o, err)
		} else if not {
			refused.Patterns = append(refused.Patterns, words...)
		} else {
			wanted.Patterns = append(wanted.Patterns, words...)
		}
	}
	if refused.Patterns != nil {
		m.rest = append(m.rest, refused)
	}
	switch {
	case wanted.Patterns == nil:
	case key == "Name":
		m.names, m.hasPattern = wanted.Patterns, slices.ContainsFunc(wanted.Patterns, isPattern)
	default:
		m.rest = append(m.rest, wanted)
		m.virtual = m.virtual || key == "Kind" || key == "Type" && allAmong(wanted.Patterns, virtualTypes) || key == "Driver" && allAmong(wanted.Patterns, virtualDrivers)
	}
}

func allAmong(items []string, words string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !hasWord(words, item) })
}

// patterns splits a list. But for link names, quotes keep blanks in an item.
func patterns(text string, names bool) (words []string, err error) {
	const longestName = 127 // an alternative one
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		end := strings.IndexAny(text, " \t")
		if end < 0 {
			end = len(text)
		}
		word := text[:end]
		if quote := text[:1]; !names && strings.Contains(`"'`, quote) {
			var closed bool
			if word, text, closed = strings.Cut(text[1:], quote); !closed {
				return nil, errors.New("a quote is not closed, and the file takes no link")
			}
		} else {
			text = text[end:]
		}
		if word == "" || word[0] == '#' || word[0] == ';' || names && (len(word) > longestName || strings.ContainsAny(word, `/:%,"'`) || model.Printable(word) != word) {
			return nil, fmt.Errorf("%s is neither a name nor a pattern, and the file takes no link; put blanks between the items", value.Quote(word))
		}
		words = append(words, word)
	}
	if words == nil {
		return nil, errors.New("nothing follows the !, and the file takes no link")
	}
	return words, nil
}

// properties reads udev's, all of which must hold.
func (s *section) properties(m *match) {
	for _, o := range s.lines("Property") {
		text, not := strings.CutPrefix(o.Value, "!")
		words, err := patterns(text, false)
		for _, word := range words {
			key, pattern, ok := strings.Cut(word, "=")
			if !ok {
				err = fmt.Errorf("%s is not KEY=PATTERN, and the file takes no link", value.Quote(word))
			}
			m.rest = append(m.rest, model.Condition{Trait: model.UdevProperty, Property: key, Patterns: []string{pattern}, Not: not})
		}
		if err != nil {
			s.fail(&o, err)
		}
	}
}

// addresses compares a NIC's own MAC under either key, since its current one is its bond's once it has joined.
func (s *section) addresses(m *match, key string) {
	var macs []string
	for _, o := range s.words(key) {
		mac, err := model.ParseMAC(o.Value)
		if macs = append(macs, mac.String()); err != nil {
			s.fail(&o, fmt.Errorf("%w. The file takes no link", err))
		}
	}
	switch {
	case macs == nil:
	case m.macs != nil || m.virtual && key == "MACAddress":
		m.rest = append(m.rest, model.Condition{Trait: model.CurrentMAC, Patterns: macs})
	default:
		m.macs = macs
	}
}

// isPattern reports whether a name stands for more than itself.
func isPattern(name string) bool { return strings.ContainsAny(name, `*?[\`) }

// takes reports whether the file fits a link that netup makes.
func (m *match) takes(d *netdev) bool {
	named := m.names != nil
	if named && !(model.Condition{Patterns: m.names}).Fits(d.Name) || m.macs != nil && (!named || !slices.Contains(m.macs, d.MAC.String())) {
		return false
	}
	for _, c := range m.rest {
		traits := [...]string{
			model.AnyName: d.Name, model.CurrentMAC: d.MAC.String(), model.LinkType: d.dialect.linkType,
			model.LinkKind: d.dialect.name, model.Driver: d.dialect.driver, model.UdevProperty: "",
		}
		if !c.Fits(traits[c.Trait]) {
			return false
		}
	}
	return true
}

// covers reports whether m takes every device that a later match would take under that name or pattern.
func (m *match) covers(later *match, name string) bool {
	if m.names != nil && !slices.Contains(m.names, name) && !slices.Contains(m.names, "*") && (isPattern(name) || !(model.Condition{Patterns: m.names}).Fits(name)) {
		return false
	}
	if m.virtual != later.virtual || m.macs != nil && !slices.Equal(m.macs, later.macs) {
		return false
	}
	for _, c := range m.rest {
		shared := false
		for _, d := range later.rest {
			shared = shared || c.Trait == d.Trait && c.Property == d.Property && c.Not == d.Not && slices.Equal(c.Patterns, d.Patterns)
		}
		if !shared {
			return false
		}
	}
	return true
}

const (
	hostKeys = "Host KernelCommandLine Virtualization Architecture " + unjudgedKeys
	// unjudgedKeys depend on what netup does not know of the machine.
	unjudgedKeys = "KernelVersion Firmware Credential"
	containers   = "openvz lxc lxc-libvirt systemd-nspawn docker podman rkt wsl proot pouch container-other"
)

// fitsHost judges the conditions that are about the machine.
func (s *section) fitsHost() bool {
	for _, key := range strings.Split(hostKeys, " ") {
		o := s.last(key)
		want, not := strings.CutPrefix(o.Value, "!")
		switch {
		case o.Name == "":
		case hasWord(unjudgedKeys, key):
			s.warnf(&o.Pos, "%s: netup cannot judge this condition, so the file is not applied; remove the line if it holds here", written(&o))
			return false
		case s.holds(key, strings.TrimSpace(want)) == not:
			return false
		}
	}
	return true
}

func (r *reader) holds(key, want string) bool {
	switch key {
	case "Host":
		return model.ShellMatch(strings.ToLower(want), strings.ToLower(r.host.Name)) || strings.EqualFold(strings.ReplaceAll(want, "-", ""), r.host.MachineID)
	case "KernelCommandLine":
		return slices.ContainsFunc(r.host.Arguments, func(word string) bool {
			return word == want || !strings.Contains(want, "=") && strings.HasPrefix(word, want+"=")
		})
	case "Architecture":
		return want == "native" || want == runtime.GOARCH || want == "x86-64" && runtime.GOARCH == "amd64"
	}
	found := ""
	if r.host.Virtualization != nil {
		found = r.host.Virtualization()
	}
	virtual := found != "" && found != "none"
	if on, err := parseBool(want); err == nil {
		return on == virtual
	}
	if want == "container" || want == "vm" {
		return virtual && hasWord(containers, found) == (want == "container")
	}
	return want == found
}
