package keyfile

import (
	"cmp"
	"fmt"

	"github.com/netup/netup/config/input"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// maxCompared bounds the earlier profiles that one is held against. The daemon settles the rest as NICs arrive.
const maxCompared = 64

// choose puts the links into the plan in the order in which they are tried, and returns their profiles.
// It leaves out each that an earlier one leaves no device for.
func (r *reader) choose() (chosen []*profile) {
	var all, templates []*profile
	for _, p := range r.profiles {
		if !p.idle && p.link.Name != "" {
			all = append(all, p.eachListed()...)
		}
	}
	list.Sort(all, func(a, b *profile) int { return cmp.Or(a.outranks(b), cmp.Compare(a.breadth(), b.breadth())) })
	rivals := map[string][]*profile{}
	for _, p := range all {
		key := p.link.Name
		same := rivals[key]
		if p.losesTo(same[:min(len(same), maxCompared)]) || p.losesTo(templates) {
			continue
		}
		for number := max(len(same), 1); r.placed[p.link.Name] != nil; {
			number++
			p.link.Name = fmt.Sprint(key, "#", number)
			if p.link.Select == model.ByName || p.link.Select == model.ByMAC {
				p.link.Select = model.FirstFit
			}
		}
		if p.link.IsTemplate() && len(templates) < maxCompared {
			templates = append(templates, p)
		}
		if r.place(p) {
			rivals[key], chosen = append(same, p), append(chosen, p)
		}
	}
	return chosen
}

func (r *reader) place(p *profile) bool {
	if len(r.config.Links) == input.MaxLinks {
		r.report(model.Error, p.link.Pos, "the link is left out: the most that netup takes is %d", input.MaxLinks)
		return false
	}
	r.placed[p.link.Name], r.config.Links = p, append(r.config.Links, p.link)
	return true
}

// eachListed returns a copy of the profile for each name that it lists, so that each NIC is awaited and shown.
func (p *profile) eachListed() []*profile {
	if len(p.listed) == 0 || len(p.listed) > maxCompared {
		return []*profile{p}
	}
	var all []*profile
	for _, pattern := range list.Unique(slices.Clone(p.listed)) {
		one, l := *p, *p.link
		l.Name, l.Match.Conditions = pattern, append(slices.Clip(l.Match.Conditions), model.Condition{Trait: model.LinkName, Patterns: []string{pattern}})
		l.Addresses, l.Gateways, l.Routes, l.Sysctls = slices.Clone(l.Addresses), slices.Clone(l.Gateways), slices.Clone(l.Routes), slices.Clone(l.Sysctls)
		if isName(pattern) {
			one.name, l.Select, l.Need = pattern, model.ByName, model.NeedOptional
		}
		one.link, all = &l, append(all, &one)
	}
	*p = *all[0]
	all[0] = p
	return all
}

// outranks is negative if NetworkManager prefers this profile to the other, and zero if it may take either.
func (p *profile) outranks(other *profile) int {
	return cmp.Or(cmp.Compare(other.urgency(), p.urgency()), cmp.Compare(other.priority, p.priority))
}

func (p *profile) urgency() int {
	switch {
	case p.link.Broken && p.link.Kind == "" && p.typ != ethernet:
		return -1 // The name in a VPN's or Open vSwitch's profile may be that of a NIC with a profile of its own.
	case p.master != nil && p.master.startsMembers && p.master.link.Start == model.Auto:
		return 2
	case p.link.Start == model.Auto:
		return 1
	}
	return 0
}

func (p *profile) breadth() int {
	switch {
	case p.link.Select == model.ByName || p.link.Select == model.ByMAC:
		return 0
	case p.link.Name != model.EveryNICName:
		return 1
	}
	return 2
}

func (p *profile) losesTo(earlier []*profile) bool {
	i := slices.IndexFunc(earlier, p.coveredBy)
	if i >= 0 && p.outranks(earlier[i]) == 0 && p.link.Start == model.Auto && !p.link.Broken {
		p.warnf(&model.Option{}, "the profile is not used: %s is for the same link, and NetworkManager may take either; give one a higher autoconnect-priority, or remove it", earlier[i].path)
	}
	return i >= 0
}

// coveredBy reports whether the earlier profile takes every device that this one could.
func (p *profile) coveredBy(earlier *profile) bool {
	if p.typ != ethernet || earlier.typ != ethernet {
		return p.name == earlier.name
	}
	if earlier.link.Select == model.FirstFit && earlier.name == "" {
		return false
	}
	own := p.link.Match.Conditions
	return !slices.ContainsFunc(earlier.link.Match.Conditions, func(c model.Condition) bool {
		if c.Trait == model.LinkName && p.name != "" {
			return !c.Fits(p.name)
		}
		anyNIC := c.Trait == model.LinkType || c.Property == "NM_UNMANAGED"
		return !anyNIC && !slices.ContainsFunc(own[:min(len(own), maxCompared)], func(o model.Condition) bool {
			return o.Trait == c.Trait && o.Not == c.Not && slices.Equal(o.Patterns, c.Patterns)
		})
	})
}
