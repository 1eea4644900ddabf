package bridge

import (
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

var portLists = []string{"bridge-ports", "mstpctl-ports"}

// treePortPriority is portPriority on mstpd's scale, which is four times the kernel's.
var treePortPriority = portRow(portPriority.Keys[0], "mstpctl-treeportprio", portPriority.Attr, setting.Type{Parse: func(s string) (string, error) {
	n, err := value.Int[uint16](s, 0, 240)
	return kernel.Number(n / 4), err
}}, "")

func (bridgeKind) Dialect() kind.Dialect {
	return kind.Dialect{
		Spellings:   setting.Spellings(kindName, append(allRows(), treePortPriority)),
		MemberLists: portLists,
		Needless: []string{
			"bridge-waitport", "bridge-maxwait", // netup waits on events.
			"bridge-ports-condone-regex", "bridge-disable-mac-learning", // These are about the ports that others add.
			"bridge-gcint", "bridge-hashel", // The kernel has dropped these.
		},
	}
}

func (bridgeKind) Recognise(_ string, lines model.Options) (kind.Shape, bool) {
	return kind.Shape{}, slices.ContainsFunc(portLists, lines.Has) || kind.Uses(lines, kindName)
}
