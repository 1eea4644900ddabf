package bridge

import (
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
)

const portList = "bridge-ports"

func (bridgeKind) Dialect() kind.Dialect {
	return kind.Dialect{
		Spellings:   setting.Spellings(kindName, allRows()),
		MemberLists: []string{portList},
		// netup waits on events, and leaves others' ports alone. The kernel has dropped the last two.
		Needless: []string{"bridge-waitport", "bridge-maxwait", "bridge-ports-condone-regex", "bridge-gcint", "bridge-hashel"},
	}
}

func (bridgeKind) Recognise(_ string, lines model.Options) (kind.Shape, bool) {
	return kind.Shape{}, lines.Has(portList) || kind.Uses(lines, kindName)
}
