package kind

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// Ifupdown is a Kind that interfaces(5) files can ask for. Only config/interfaces uses these
// methods: every other format states a link's kind outright.
type Ifupdown interface {
	Kind
	Dialect() Dialect
	// Recognise reports whether a link with this name and these options is of this kind. The
	// options are those of all its stanzas, "use" included, and are empty for an implied link.
	// A method that makes a tunnel counts as a "use".
	Recognise(name string, options model.Options) (Shape, bool)
}

// MulticastDummy is the dummy link that ifupdown2 makes for a VXLAN with a vxlan-mcastgrp and no parent. A PIM daemon routes from there.
const MulticastDummy = "ipmr-lo"

// Expander is an Ifupdown that has Shorthands.
type Expander interface {
	Ifupdown
	// Expand returns what the Shorthands among a link's options stand for.
	Expand(name string, options model.Options) []Stanza
}

// Filed is an Ifupdown whose links each have a file in a format of their own, which Shape.File names.
type Filed interface {
	Ifupdown
	// ReadFile takes the file's lines, each as the Value of an Option. Keys in them read as model.Hidden.
	ReadFile(link string, options model.Options, lines []model.Option) Filing
}

// Filing is what a link's file says. Its Options count as those of a Shape do.
type Filing struct {
	Settings []model.Setting
	Options  model.Options
	Problems []model.Problem
}

// Stanza holds further options for the link with the shorthand, or those of a link that stands on it and starts with it.
type Stanza struct {
	Name    string
	Options model.Options
}

// Dialect holds the options of interfaces(5) that a kind owns.
type Dialect struct {
	Spellings []Spelling
	// MemberLists are the options that list members.
	MemberLists []string
	// MasterOptions are those by which a member names its master.
	MasterOptions []string
	// ParentOption is the one by which a link names its parent, and PeerOption the other end of its pair.
	ParentOption, PeerOption string
	// Shorthands may stand in the stanza of any link. See Expander.
	Shorthands []string
	// Shaping options give no setting. Only Recognise reads them.
	Shaping []string
	// Executors are the words after "use" that ask for the kind, beside its name.
	Executors []string
	// Needless options are accepted, and ask for nothing that netup would have to do.
	Needless []string
	// OnLoopback are the options that, in the stanza of lo, give each link of the kind its default.
	OnLoopback []string
	// Refused maps each option that asks for more than the kind can do to a name for that feature.
	// Where only one value does so, that follows the option after a blank.
	Refused map[string]string
}

// Spelling is an option that gives a setting.
type Spelling struct {
	Option string
	Key    Key
}

// Accepts reports whether Options has that name.
func (d *Dialect) Accepts(option string) bool {
	for i := range d.Spellings {
		if d.Spellings[i].Option == option {
			return true
		}
	}
	for _, names := range d.otherOptions() {
		if option != "" && slices.Contains(names, option) {
			return true
		}
	}
	return false
}

// Options returns the names of all the options that are accepted.
func (d Dialect) Options() []string {
	var names []string
	for _, s := range d.Spellings {
		names = append(names, s.Option)
	}
	for _, others := range d.otherOptions() {
		names = append(names, others...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (d *Dialect) otherOptions() [][]string {
	return [][]string{d.MemberLists, d.MasterOptions, d.Shorthands, {d.ParentOption, d.PeerOption}, d.Needless, d.Shaping}
}

// Shape is what a link's name and options imply.
type Shape struct {
	// Parent holds the parent's name as its Value. It has no Pos if the link's name gives it.
	Parent model.Option
	// Implied settings go before the link's own, such as the id of eth0.5.
	Implied []model.Setting
	// Options count as if they stood at the end of the link's first stanza, such as the address of a 6to4 tunnel.
	Options model.Options
	// File holds the path of a Filed kind's file as its Value.
	File model.Option
}

// Uses reports whether the options have a "use" or a "link-type" of that kind.
func Uses(options model.Options, kindName string) bool {
	return slices.ContainsFunc(options, func(o model.Option) bool {
		return (o.Name == "use" || o.Name == "link-type") && o.Value == kindName
	})
}
