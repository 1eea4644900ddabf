// Package bond is the link kind of bonds, in all the kernel's modes.
package bond

import (
	"strconv"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// Kind reads and builds bonds.
var Kind bondKind

var _ kind.Ifupdown = Kind

const kindName = "bond"

type bondKind struct{}

func (bondKind) Schema() kind.Schema {
	return kind.Schema{Name: kindName, Keys: setting.Keys(kindName, allRows())}
}

func (bondKind) Resolve(link *model.Link, around kind.Neighbours) (kind.Spec, []model.Problem) {
	p := parser{Reader: setting.Reader{Kind: kindName, Link: link}, spec: &spec{uplink: link.TakesMembers()}, members: around.Members}
	sound := true
	for _, o := range slices.Concat(options, choosers) {
		// In a mode that the switch does not expect, a bond can loop or lose traffic.
		if !p.read(o.Option) && o.Option == mode {
			sound = false
		}
	}
	p.perMember = p.ReadPerPort(rows(memberOptions...), around.Members)
	if !sound {
		return nil, p.Problems
	}
	p.values.Set(mode, p.values.OrDefault(mode))
	p.mode = 1 << p.values.Get(mode).Uint()
	p.fitMode()
	p.fitMonitor()
	p.fitChoosers()
	return p.spec, p.Problems
}

type parser struct {
	setting.Reader
	*spec
	members []*model.Link
}

// read takes an option from the bond or, as ifenslave does, from a member.
func (p *parser) read(o *setting.Option) bool {
	good := p.Read(&p.values, o, p.Link)
	for _, m := range p.members {
		if !good || m.Kind == kindName || p.Given(o, m) == nil {
			continue
		}
		var theirs setting.Values
		p.Read(&theirs, o, m)
		v, given := theirs.Lookup(o)
		switch own, ok := p.values.Lookup(o); {
		case !ok && !given:
			good = false
		case !ok:
			p.values.Set(o, v)
		case given && v.Wire != own.Wire:
			p.Drop(&theirs, o, "beside the "+value.Quote(own.From.Value)+" of "+own.From.Pos.String())
		}
	}
	return good
}

// fitMode drops what the kernel refuses in the bond's mode. Generated files spell out defaults, which need no warning.
func (p *parser) fitMode() {
	drop := func(values *setting.Values, o option) {
		if values == nil || o.modes&p.mode != 0 {
			return
		}
		if o.Default != "" && values.Get(o.Option).Wire == o.Must(o.Default).Wire {
			values.Delete(o.Option)
		}
		p.Drop(values, o.Option, "in mode "+p.modeName())
	}
	for _, o := range slices.Concat(options, choosers) {
		drop(&p.values, o)
	}
	for _, o := range memberOptions {
		drop(p.perMember[""], o)
		for _, m := range p.members {
			drop(p.perMember[m.Name], o)
		}
	}
}

// fitMonitor settles on one link monitor, since each turns the other off.
func (p *parser) fitMonitor() {
	if v, ok := p.values.Lookup(miimon); ok && v.Uint() == 0 && p.mode&miiOnly != 0 {
		p.Warnf(&v.From, "mode %s needs the MII monitor, so netup uses %s", p.modeName(), forcedMIIMon)
		p.values.Set(miimon, miimon.Must(forcedMIIMon))
	}
	interval := p.values.Get(miimon).Uint()
	if interval > 0 && p.values.Get(arpInterval).Uint() > 0 {
		p.Drop(&p.values, arpInterval, "beside bond-miimon; keep one of the two")
	}
	if interval == 0 && p.mode&miiOnly != 0 {
		interval = miimon.Must(forcedMIIMon).Uint()
	}
	for _, o := range delays {
		switch v := p.values.Get(o); {
		case v.Uint() == 0:
		case interval == 0:
			p.Drop(&p.values, o, "without bond-miimon")
		case v.Uint()%interval != 0:
			p.Warnf(&v.From, "%d is not a multiple of bond-miimon, so the kernel uses %s", v.Uint(), roundDown(v, interval))
		}
	}
}

func roundDown(delay setting.Value, interval uint64) string {
	return strconv.FormatUint(delay.Uint()/interval*interval, 10)
}

func (p *parser) fitChoosers() {
	if p.values.Has(primary) {
		p.Drop(&p.values, activeSlave, "beside bond-primary, which chooses the active member")
	}
	if len(p.Link.MemberPatterns) > 0 {
		return
	}
	for _, o := range choosers {
		v := p.values.Get(o.Option)
		names := value.Words(v.Wire)
		if len(names) > 0 && !slices.ContainsFunc(names, func(n string) bool { return slices.Contains(p.Link.Members, n) }) {
			p.Warnf(&v.From, "%s is not a member of %s%s", value.Quote(names[0]), p.Link.Name, value.Hint(names[0], p.Link.Members...))
		}
	}
}
