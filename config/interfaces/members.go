package interfaces

import (
	"strings"

	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/pattern"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// allNICs is what "all" stands for. It leaves out a guest's tap, and the VLANs of the NICs.
const allNICs = `(?:eth|en|em|p[0-9])[^.]*`

// maxPatternText bounds the size of a compiled pattern.
const maxPatternText = 200

// readMembers reads a link's member lists, or its "requires" lines if it has none.
func (r *reader) readMembers(d *draft, lists []string, options model.Options) {
	if len(lists) == 0 {
		return
	}
	if !slices.ContainsFunc(options, func(o model.Option) bool { return slices.Contains(lists, o.Name) }) {
		lists = []string{"requires"}
	}
	for _, o := range options {
		if slices.Contains(lists, o.Name) {
			r.readList(d, &o)
		}
	}
	d.MemberPatterns = list.Unique(d.MemberPatterns)
}

func (r *reader) readList(d *draft, o *model.Option) {
	var inRegex, afterGlob bool
	for word := range strings.FieldsSeq(o.Value) {
		switch {
		case afterGlob:
			r.addMembers(d, o, r.expandGlob(word, o.Pos, d.Name))
			afterGlob = false
		case word == "glob":
			afterGlob = true
		case word == "regex" || word == "noregex":
			inRegex = word == "regex"
		case word == "none":
		case word == "all":
			r.addPattern(d, o, allNICs)
		case inRegex && !madeOf(word, "._-"):
			r.addPattern(d, o, unquoted(word))
		default:
			for name := range items(word) {
				r.addMembers(d, o, r.expand(name, o.Pos, d.Name))
			}
		}
	}
	if afterGlob {
		r.errorf(&o.Pos, d.Name, `%s: "glob" needs a range after it, such as swp1-4`, o.Name)
	}
}

func (r *reader) addMembers(d *draft, o *model.Option, names []string) {
	for _, name := range names {
		err := value.LinkName(name)
		switch {
		case isMako(name):
			r.refuseMako(model.Error, o.Pos, name)
		case name == model.Loopback:
			r.errorf(&o.Pos, d.Name, "%s: %q cannot be a member of a %s", o.Name, name, d.Kind)
		case err != nil:
			r.errorf(&o.Pos, d.Name, "%s: %v", o.Name, err)
		default:
			if member := r.imply(name, o.Pos); member != nil {
				member.memberOf, member.carries = d.Kind, true
				d.Members = append(d.Members, name)
				d.place(name, o.Pos)
			}
		}
	}
}

func (r *reader) addPattern(d *draft, o *model.Option, text string) {
	p := r.patterns[text]
	if p == nil {
		if len(text) > maxPatternText || len(r.patterns) >= maxPatterns {
			r.errorf(&o.Pos, d.Name, "%s: %s is past the limit of %d patterns of %d bytes each", o.Name, value.Quote(text), maxPatterns, maxPatternText)
			return
		}
		var err error
		if p, err = pattern.Compile(text); err != nil {
			r.errorf(&o.Pos, d.Name, "%s: %s is not a regular expression: %v", o.Name, value.Quote(text), err)
			return
		}
		r.patterns[text] = p
	}
	d.MemberPatterns = append(d.MemberPatterns, p)
	if !slices.Contains(r.openKinds, d.Kind) {
		r.openKinds = append(r.openKinds, d.Kind)
	}
}
