package setting

import (
	"cmp"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// PerPort holds the options of a link's members by name. The empty name stands for all members.
// It is nil where no member has any.
type PerPort map[string]*Values

// Of returns the values for the member that goes by these names.
func (p PerPort) Of(name string, altNames []string) (merged Values) {
	for _, key := range append([]string{"", name}, altNames...) {
		if own := p[key]; own != nil {
			merged = merged.With(*own)
		}
	}
	return merged
}

// ReadPerPort reads the settings that a master gives its members, and then the members' own, which win.
func (r *Reader) ReadPerPort(options []*Option, members []*model.Link) (ports PerPort) {
	known := map[string]bool{"": true}
	for _, m := range members {
		known[m.Name] = true
	}
	read := func(owner string, settings []model.Setting) {
		for at := range settings {
			s := &settings[at]
			i := slices.IndexFunc(options, func(o *Option) bool { return r.Is(s, o) })
			if i < 0 {
				continue
			}
			port := cmp.Or(s.Port, owner)
			if !known[port] && len(r.Link.MemberPatterns) == 0 {
				r.Warnf(&s.From, "%s is not a member of %s", value.Quote(port), r.Link.Name)
				continue
			}
			if ports == nil {
				ports = PerPort{}
			}
			if ports[port] == nil {
				ports[port] = &Values{}
			}
			r.Take(ports[port], options[i], s)
		}
	}
	read("", r.Link.Settings)
	for _, m := range members {
		read(m.Name, m.Settings)
	}
	return ports
}
