package bridge

import (
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/setting"
)

const (
	// defaultVLAN is the one that the kernel gives a new port, untagged.
	defaultVLAN = 1
	maxVLAN     = 4094
)

// membership is how a port is in one VLAN.
type membership struct{ in, pvid, untagged bool }

type vlanTable [maxVLAN + 1]membership

func tableOf(list []kernel.VLANRange) *vlanTable {
	var t vlanTable
	for _, r := range list {
		for id := r.First; id <= min(r.Last, maxVLAN); id++ {
			t[id] = membership{in: true, pvid: r.PVID, untagged: r.Untagged}
		}
	}
	return &t
}

func (t *vlanTable) ranges() []kernel.VLANRange {
	var list []kernel.VLANRange
	for id := uint16(1); id <= maxVLAN; id++ {
		switch m := t[id]; {
		case !m.in:
		case m == t[id-1]:
			list[len(list)-1].Last = id
		default:
			list = append(list, kernel.VLANRange{First: id, Last: id, PVID: m.pvid, Untagged: m.untagged})
		}
	}
	return list
}

// vlanSteps gives a port, or the bridge itself, its wanted VLANs. Of the others it removes only the
// kernel's default and those of the previous configuration: a hook or a hypervisor may have added the rest.
func vlanSteps(v kind.View, port kind.Port, wanted, before []kernel.VLANRange) []kind.Step {
	if _, canFilter := v.Self.Data.Get(unix.IFLA_BR_VLAN_DEFAULT_PVID); !canFilter || wanted == nil && before == nil {
		return nil
	}
	initial := min(uint16(v.Self.Data.Uint(defaultPVID.Attr)), maxVLAN)
	if wanted == nil && initial != 0 {
		wanted = []kernel.VLANRange{native(initial)}
	}
	have, want, ours := tableOf(port.VLANs), tableOf(wanted), tableOf(before)
	ours[defaultVLAN].in, ours[initial].in = true, true
	var add, remove vlanTable
	for id := range have {
		switch {
		case want[id].in && have[id] != want[id]:
			add[id] = want[id]
		case !want[id].in && have[id].in && ours[id].in:
			remove[id].in = true
		}
	}
	var steps []kind.Step
	self := port.Index == v.Self.Index
	if list := add.ranges(); list != nil {
		steps = append(steps, setting.Step(kernel.SetVLANs{Index: port.Index, Self: self, VLANs: list}))
	}
	if list := remove.ranges(); list != nil {
		step := setting.Step(kernel.SetVLANs{Index: port.Index, Self: self, Remove: true, VLANs: list})
		step.Interrupts = port.Carrier && !self
		steps = append(steps, step)
	}
	return steps
}
