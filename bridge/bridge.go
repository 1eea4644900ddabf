// Package bridge is the link kind of Ethernet bridges, plain and VLAN-aware.
package bridge

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// Kind reads and builds bridges.
var Kind bridgeKind

var _ kind.Ifupdown = Kind

const kindName = "bridge"

type bridgeKind struct{}

func (bridgeKind) Schema() kind.Schema {
	return kind.Schema{Name: kindName, Keys: setting.Keys(kindName, allRows())}
}

func (bridgeKind) Resolve(link *model.Link, around kind.Neighbours) (kind.Spec, []model.Problem) {
	r := &setting.Reader{Kind: kindName, Link: link}
	s := &spec{listed: slices.Sorted(slices.Values(link.Members)), patterns: link.MemberPatterns}
	for _, o := range options {
		r.Read(&s.values, o, link)
	}
	s.values.Set(stp, s.values.OrDefault(stp))
	s.fitForwardDelay(r)
	s.perPort = r.ReadPerPort(portOptions, around.Members)
	s.address = readAddress(r)
	s.vlans = readVLANs(r, around, s.values)
	warnMisplaced(r, around.Members)
	return s, r.Problems
}

// fitForwardDelay does what the kernel does to the delay when spanning tree starts.
func (s *spec) fitForwardDelay(r *setting.Reader) {
	v, ok := s.values.Lookup(forwardDelay)
	given := time.Duration(v.Uint()) * setting.Tick
	if fit := min(max(given, minDelay), maxDelay); ok && s.values.Get(stp).Uint() != 0 && fit != given {
		seconds := strconv.Itoa(int(fit.Seconds()))
		r.Warnf(&v.From, "%s is outside what spanning tree allows, so the kernel uses %s", value.Quote(v.From.Value), seconds)
		s.values.Set(forwardDelay, forwardDelay.Must(seconds))
	}
}

func readAddress(r *setting.Reader) kind.Addressing {
	var values setting.Values
	if given := r.Given(address, r.Link); given == nil || !r.Take(&values, address, given[len(given)-1]) {
		return kind.Addressing{FromMember: true}
	}
	if mac, err := model.ParseMAC(values.Get(address).Wire); err == nil {
		return kind.Addressing{FromMember: true, Fixed: mac}
	}
	return kind.Addressing{FromMember: true, CopyOf: values.Get(address).Wire}
}

func macOrLink(s string) (string, error) {
	mac, err := model.ParseMAC(s)
	switch {
	case err == nil && !mac.IsUnicast():
		return "", fmt.Errorf("%s cannot be a link's address; the first byte must be even, and not all may be zero", value.Quote(s))
	case err == nil || strings.Contains(s, ":"):
		return s, err
	}
	return s, value.LinkName(s)
}

func warnMisplaced(r *setting.Reader, ports []*model.Link) {
	for _, port := range ports {
		for i := range port.Settings {
			if s := &port.Settings[i]; r.Is(s, address) || slices.ContainsFunc(options, func(o *setting.Option) bool { return r.Is(s, o) }) {
				r.Warnf(&s.From, "has no effect on a port; move it to the stanza of %s", r.Link.Name)
			}
		}
	}
}
