package bond

import (
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
)

const masterOption = "bond-master"

var memberLists = []string{"bond-slaves", "bond-ports", "bond-members", "slaves"}

func (bondKind) Dialect() kind.Dialect {
	return kind.Dialect{Spellings: setting.Spellings(kindName, allRows()), MemberLists: memberLists, MasterOptions: []string{masterOption}}
}

func (bondKind) Recognise(_ string, lines model.Options) (kind.Shape, bool) {
	if kind.Uses(lines, kindName) {
		return kind.Shape{}, true
	}
	// cloud-init repeats all of a bond's options on its members, "bond-slaves none" too.
	member := lines.Has(masterOption)
	return kind.Shape{}, slices.ContainsFunc(lines, func(o model.Option) bool {
		return slices.Contains(memberLists, o.Name) && (!member || o.Value != "none") || o.Name == mode.Spellings[0] && !member
	})
}
