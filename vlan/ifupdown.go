package vlan

import (
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

const rawDevice = "vlan-raw-device"

// fileID is id without the priority tag, for which interfaces(5) has no use.
var fileID = setting.Row(id.Keys[0], id.Spellings[0], id.Attr, setting.Int[uint16](1, maxID), "")

func (vlanKind) Dialect() kind.Dialect {
	return kind.Dialect{Spellings: setting.Spellings(kindName, append(flags, fileID, protocol)), ParentOption: rawDevice}
}

func (vlanKind) Recognise(name string, options model.Options) (kind.Shape, bool) {
	stem, digits := splitName(name)
	parent, named := options.Last(rawDevice)
	if !named {
		parent.Value = stem
	}
	if parent.Value == "" {
		return kind.Shape{}, false
	}
	shape := kind.Shape{Parent: parent}
	switch {
	case options.Has(fileID.Spellings[0]):
	case digits != "":
		shape.Implied = fileID.Read(kindName, model.Option{Name: fileID.Spellings[0], Value: digits})
	default:
		fault := fmt.Errorf("the name %s gives no VLAN id; add vlan-id", value.Quote(name))
		shape.Implied = []model.Setting{{Kind: kindName, Key: id.Keys[0], Faults: []error{fault}, From: parent}}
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
