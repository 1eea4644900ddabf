// Package cmdline reads the network settings in the kernel arguments. docs/cmdline.md has the grammar.
package cmdline

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// maxFaults bounds the problems of one argument, each of which quotes all of it.
const maxFaults = 10

type parser struct {
	args   arguments
	config *model.Config
	ibft   func() IBFT
	// schemas holds the settings of each kind, by its name.
	schemas map[string]kind.Schema

	links map[string]*link
	order []*link
	// renamed holds the names that ifname= gives, by MAC.
	renamed map[string]string
	// bootIF is the name of the BOOTIF NIC, if there is one.
	bootIF string
	// fromIBFT says that the firmware's table configures a link.
	fromIBFT bool
	servers  map[netip.Addr]bool
	faults   []fault
}

type fault struct {
	order int
	model.Problem
}

// Parse turns arguments into the model. It touches no file: it calls ibft, at most once, if an
// argument asks for the firmware's table. A bad argument becomes a Problem, and the others still apply.
//
// The kinds must include those that the arguments can name: bond, bridge and vlan.
// The caller checks the graph, has the kinds weigh their settings, and adds the link for every NIC when no source has a link.
func Parse(text string, ibft func() IBFT, kinds []kind.Kind) *model.Config {
	if len(text) > maxSize {
		return &model.Config{Problems: []model.Problem{{
			Pos:  model.Pos{File: "kernel arguments"},
			Text: fmt.Sprintf("%d bytes are over the limit of %d MiB", len(text), maxSize>>20),
		}}}
	}
	if ibft == nil {
		ibft = func() IBFT { return nil }
	}
	p := &parser{
		args: index(text), config: &model.Config{}, ibft: sync.OnceValue(ibft), schemas: map[string]kind.Schema{},
		links: map[string]*link{}, renamed: map[string]string{}, servers: map[netip.Addr]bool{},
	}
	for _, k := range kinds {
		schema := k.Schema()
		p.schemas[schema.Name] = schema
	}
	// The steps go from names to links to addresses, so an argument may name a link before it is declared.
	p.each("ifname", p.rename)
	p.only(p.readBootIF, bootIF)
	p.each("bond", p.bond)
	p.each("vlan", p.vlan)
	p.each("bridge", p.bridge)
	p.readIPs()
	p.readBoot()
	p.completeLinks()
	p.readRoutes()
	p.readDHCPOptions()
	p.each("nameserver", p.nameserver)
	p.config.IgnorePeerDNS = !p.args.boolean("rd.peerdns", true)
	p.only(p.checkInterval, "rd.netup.check-interval")
	p.reportUnsupported()
	return p.finish()
}

// each reads every argument of a key that accumulates. A reader that fails has changed nothing.
func (p *parser) each(key string, read func(*argument) error) {
	for _, a := range p.args[key] {
		p.fail(a, read(a))
	}
}

// only reads the argument that wins, unless its value is empty.
func (p *parser) only(read func(*argument) error, keys ...string) {
	if a := p.args.last(keys...); a.value != "" {
		p.fail(a, read(a))
	}
}

// fail reports an error, if there is one.
func (p *parser) fail(a *argument, err error) {
	switch {
	case err == nil:
	case hasInfiniBandAddress(a.value):
		p.report(a, model.Error, "netup does not support InfiniBand hardware addresses; give the NIC's name, and a static address")
	default:
		p.report(a, model.Error, err.Error())
	}
}

// hasInfiniBandAddress looks for 20 bytes. Taken apart like a MAC, they would give an error that hides the cause.
func hasInfiniBandAddress(value string) bool {
	shape := strings.Map(func(c rune) rune {
		switch {
		case strings.ContainsRune("0123456789abcdefABCDEF", c):
			return '0'
		case c == '-':
			return ':'
		}
		return c
	}, value)
	return strings.Contains(shape, strings.Repeat("00:", 19)+"00")
}

func (p *parser) warn(a *argument, format string, args ...any) {
	p.report(a, model.Warning, fmt.Sprintf(format, args...))
}

func (p *parser) report(a *argument, severity model.Severity, text string) {
	if a.faults++; a.faults <= maxFaults {
		p.faults = append(p.faults, fault{a.order, model.Problem{Severity: severity, Pos: a.pos(), Link: a.link, Text: text}})
	}
}

func (p *parser) checkInterval(a *argument) (err error) {
	p.config.CheckInterval, err = value.CheckInterval(a.value)
	return err
}

func (p *parser) reportUnsupported() {
	for _, key := range list.Keys(p.args) {
		for _, a := range p.args[key] {
			switch {
			case key == "team":
				a.link = split(a.value)[0]
				p.report(a, model.Error, "netup does not support team=; use bond=NAME:MEMBERS:OPTIONS")
			case key == "ib.pkey":
				p.report(a, model.Error, "netup does not support ib.pkey= (InfiniBand partitions)")
			case key == "rd.znet":
				p.report(a, model.Error, "netup does not support rd.znet= (s390 channel devices)")
			case key == "rd.net.dhcp.dscp", key == "rd.ethtool", strings.HasPrefix(key, "rd.net.dns"):
				p.warn(a, "this setting is not applied")
			}
		}
	}
}

func (p *parser) finish() *model.Config {
	for _, l := range p.order {
		p.config.Links = append(p.config.Links, l.finish())
	}
	p.config.NTP = list.Unique(p.config.NTP)
	list.Sort(p.faults, func(a, b fault) int { return cmp.Compare(a.order, b.order) })
	for _, f := range p.faults {
		p.config.Problems = append(p.config.Problems, f.Problem)
	}
	return p.config
}
