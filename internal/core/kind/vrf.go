package kind

import (
	"maps"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// VRF is a Master that gives its members a routing table, and takes none of their frames.
type VRF interface {
	Master
	// AnyTable reports whether the configuration leaves the table's number open.
	AnyTable() bool
	// WithTable returns the Spec with that number.
	WithTable(uint32) VRF
}

// firstOpenTable is where ifupdown2 begins too.
const firstOpenTable = 1001

// WithTables returns the plan with a table for each VRF, and with the routes of its members in that table.
// existing has the tables of the kernel's VRFs by name. One whose number is open gets its earlier table back,
// or else keeps what it has, since to change that, the VRF would have to be made again. A new one avoids the tables
// that are in use, and those that the configuration puts routes in.
func (p *Plan) WithTables(existing map[string]uint32, inUse ...uint32) *Plan {
	tables, taken := map[string]uint32{}, map[uint32]bool{}
	var vrfs []*model.Link
	for _, l := range p.Links {
		if r, ok := p.Specs[l.Name].(VRF); ok {
			if vrfs = append(vrfs, l); !r.AnyTable() {
				tables[l.Name], taken[r.Traits().Table] = r.Traits().Table, true
			}
		}
	}
	if vrfs == nil {
		return p
	}
	for _, known := range []map[string]uint32{p.Earlier.Tables, existing} {
		for _, l := range vrfs {
			if has := known[l.Name]; tables[l.Name] == 0 && has != 0 && !taken[has] {
				tables[l.Name], taken[has] = has, true
			}
		}
	}
	for _, table := range existing {
		taken[table] = true
	}
	for _, l := range p.Links {
		// What the commands of a VRF or its members put in a table is meant for that VRF.
		if _, isVRF := p.Specs[l.Name].(VRF); !isVRF && l.Ifupdown.Master == "" {
			inUse = append(inUse, l.TablesOfCommands()...)
		}
		inUse = append(inUse, l.NamedTables()...)
	}
	for _, table := range inUse {
		taken[table] = true
	}
	config, specs, free := *p.Config, maps.Clone(p.Specs), uint32(firstOpenTable)
	for _, l := range vrfs {
		for ; tables[l.Name] == 0; free++ {
			if !taken[free] {
				tables[l.Name] = free
			}
		}
		specs[l.Name] = specs[l.Name].(VRF).WithTable(tables[l.Name])
		for _, member := range l.Members {
			tables[member] = tables[l.Name]
		}
	}
	config.Links = slices.Clone(p.Links)
	for i, l := range p.Links {
		config.Links[i] = l.InTable(tables[l.Name])
	}
	return &Plan{Config: &config, Specs: specs, Earlier: p.Earlier}
}
