package bond

import (
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
)

var _ kind.Rehearsed = (*spec)(nil)

func (*spec) Driver() kind.Driver {
	return kind.Driver{Feature: "a bond", Module: "bonding", Stray: "bond0", Quiet: "max_bonds=0"}
}

// FarEnd is a bond of the same mode where the mode needs the switch's help, and otherwise plain switch ports.
func (s *spec) FarEnd(int) kind.FarEnd {
	// The switch checks its ports each 100 ms, and asks for LACP frames each second.
	const switchMIIMon, lacpFast = uint32(100), uint8(1)
	if s.mode&oneActive != 0 {
		return kind.FarEnd{Create: kernel.Create{Kind: "bridge"}}
	}
	far := kind.FarEnd{Create: s.Create(0)}
	far.Create.Data = far.Create.Data.With(unix.IFLA_BOND_MIIMON, kernel.Number(switchMIIMon))
	if s.mode == lacp {
		far.Create.Data = far.Create.Data.With(unix.IFLA_BOND_AD_LACP_RATE, kernel.Number(lacpFast))
		far.Description = "a switch that speaks LACP"
	}
	return far
}
