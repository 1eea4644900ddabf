// Package vlan is the link kind of 802.1Q and 802.1ad VLANs.
package vlan

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

// Kind reads and builds VLANs.
var Kind kind.Kind = vlanKind{}

const (
	kindName  = "vlan"
	rawDevice = "vlan-raw-device"
	maxID     = 4094
)

var (
	id = setting.Row("vlan-id", unix.IFLA_VLAN_ID, setting.Int[uint16](1, maxID), "")
	// argumentID also takes 0, the priority tag, which iSCSI and FCoE firmware use.
	argumentID = setting.Row("vlan-id", unix.IFLA_VLAN_ID, setting.Int[uint16](0, maxID), "")
	protocol   = setting.Row("vlan-protocol", unix.IFLA_VLAN_PROTOCOL, setting.VLANProtocol(), "802.1q")

	// flags share one attribute. The index of each is its bit.
	flags = []*setting.Option{
		setting.Row("vlan-reorder-hdr", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "yes"),
		setting.Row("vlan-gvrp", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "no"),
		setting.Row("vlan-loose-binding", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "no"),
		setting.Row("vlan-mvrp", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "no"),
		setting.Row("vlan-bridge-binding", unix.IFLA_VLAN_FLAGS, setting.Bool[uint32](), "no"),
	}
)

type vlanKind struct{}

func (vlanKind) Grammar() kind.Grammar {
	return kind.Grammar{Name: kindName, Options: append(setting.Names(append(flags, id, protocol)...), rawDevice)}
}

func (vlanKind) Recognise(name string, options model.Options) (kind.Shape, bool) {
	parent, digits := splitName(name)
	if raw, ok := options.Last(rawDevice); ok {
		parent = raw.Value
	}
	if parent == "" {
		return kind.Shape{}, false
	}
	shape := kind.Shape{Parent: parent}
	if digits != "" && !setting.Has(options, id.Names...) {
		shape.Implied = model.Options{{Name: id.Names[0], Value: digits}}
	}
	return shape, true
}

// splitName returns what PARENT.N and vlanN say.
func splitName(name string) (parent, digits string) {
	stem := strings.TrimRight(name, "0123456789")
	switch digits = name[len(stem):]; {
	case digits != "" && len(stem) > 1 && strings.HasSuffix(stem, "."):
		return stem[:len(stem)-1], digits
	case stem == "vlan":
		return "", digits
	}
	return "", ""
}

func (vlanKind) Parse(link *model.Link, _ kind.Neighbours) (kind.Spec, []model.Problem) {
	r := setting.Reader{Link: link}
	s := &spec{values: setting.Values{}}
	row := id
	if line, _ := link.Options.Last(id.Names[0]); line.Pos.Arg != "" {
		row = argumentID
	}
	sound := r.Read(s.values, row, link.Options)
	if !setting.Has(link.Options, id.Names...) {
		sound = false
		line, _ := link.Options.Last(rawDevice)
		r.Errorf(model.Option{Name: rawDevice, Pos: line.Pos}, "the name %s gives no VLAN id; add vlan-id", value.Quote(link.Name))
	}
	// With the wrong tag, the link would be on another network.
	sound = r.Read(s.values, protocol, link.Options) && sound
	for _, flag := range flags {
		r.Read(s.values, flag, link.Options)
	}
	if !sound {
		return nil, r.Problems
	}
	s.id = s.values[row]
	return s, r.Problems
}
