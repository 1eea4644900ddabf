// Package bridge is the link kind of Ethernet bridges, plain and VLAN-aware.
package bridge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

// Kind reads and builds bridges.
var Kind kind.Kind = bridgeKind{}

const (
	kindName = "bridge"
	portList = "bridge-ports"
	hwOption = "bridge-hw"
)

type bridgeKind struct{}

func (bridgeKind) Grammar() kind.Grammar {
	own := setting.Names(slices.Concat(options, portOptions, vlanOptions)...)
	return kind.Grammar{
		Name:        kindName,
		Options:     slices.Concat([]string{portList, hwOption}, own, needless),
		MemberLists: []string{portList},
	}
}

func (bridgeKind) Recognise(_ string, lines model.Options) (kind.Shape, bool) {
	return kind.Shape{}, setting.Has(lines, portList) || setting.Uses(lines, kindName)
}

func (bridgeKind) Parse(link *model.Link, around kind.Neighbours) (kind.Spec, []model.Problem) {
	r := &setting.Reader{Link: link}
	s := &spec{values: setting.Values{}, listed: map[string]bool{}, patterns: link.MemberPatterns}
	for _, name := range link.Members {
		s.listed[name] = true
	}
	for _, o := range options {
		r.Read(s.values, o, link.Options)
	}
	if _, ok := s.values[stp]; !ok {
		s.values[stp] = stp.Must(stp.Default)
	}
	s.fitForwardDelay(r)
	s.perPort = r.ReadPerPort(portOptions, around.Members)
	s.address = readAddress(r)
	s.vlans = readVLANs(r, around, s.values[vlanAware].Uint() != 0)
	warnMisplaced(r, around.Members)
	return s, r.Problems
}

// fitForwardDelay does what the kernel does to the delay when spanning tree starts.
func (s *spec) fitForwardDelay(r *setting.Reader) {
	v, ok := s.values[forwardDelay]
	given := time.Duration(v.Uint()) * setting.Tick
	if fit := min(max(given, minDelay), maxDelay); ok && s.values[stp].Uint() != 0 && fit != given {
		seconds := strconv.Itoa(int(fit.Seconds()))
		r.Warnf(v.From, "%s is outside what spanning tree allows, so the kernel uses %s", value.Quote(v.From.Value), seconds)
		s.values[forwardDelay] = forwardDelay.Must(seconds)
	}
}

func readAddress(r *setting.Reader) kind.Addressing {
	address := kind.Addressing{FromMember: true}
	if line, ok := r.Link.Options.Last(hwOption); ok {
		var err error
		if address.Fixed, address.CopyOf, err = macOrLink(line.Value); err != nil {
			r.Errorf(line, "%v", err)
		}
	}
	return address
}

func macOrLink(s string) (model.MAC, string, error) {
	mac, err := model.ParseMAC(s)
	switch {
	case err == nil && (mac.IsZero() || mac[0]&1 != 0):
		return model.MAC{}, "", fmt.Errorf("%s cannot be a link's address; the first byte must be even, and not all may be zero", value.Quote(s))
	case err == nil || strings.Contains(s, ":"):
		return mac, "", err
	}
	if err := value.LinkName(s); err != nil {
		return model.MAC{}, "", err
	}
	return model.MAC{}, s, nil
}

func warnMisplaced(r *setting.Reader, ports []*model.Link) {
	whole := append(setting.Names(options...), hwOption)
	for _, port := range ports {
		for _, line := range port.Options {
			if slices.Contains(whole, line.Name) {
				r.Warnf(line, "has no effect on a port; move it to the stanza of %s", r.Link.Name)
			}
		}
	}
}
