// Package roles turns a plan into the links that are wanted, and says which kernel link fills each.
//
// A role is a link of the wanted network, and a device is a link of the kernel, known by its index.
// After a rename or a reload a device simply has another role.
package roles

import (
	"cmp"

	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/list"
	"github.com/netup/netup/internal/core/match"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// Role is a copy of what the Table knows of one wanted link.
type Role struct {
	ID     part.ID
	Origin part.Origin
	// Name is the key in the plan, or the device's name for a role that is not declared.
	Name string
	// Order is the place in the plan. Roles that are not declared follow, in the kernel's order.
	Order int
	// Config has as its idle aliases those that are down now, with the holds counted in.
	Config *model.Link
	// Spec is nil for hardware. Previous is the Spec before the last reload.
	Spec, Previous kind.Spec
	// Traits are the Spec's, and never nil.
	Traits *kind.Traits

	Parent, Master    part.ID
	Members, Children []part.ID
	// Copies take their MAC from this link.
	Copies []part.ID

	// Device is the index of the link that fills the role, or zero.
	Device int
	// MinMTU is what the links above need. IdleAbove is set when one of them is down for now.
	MinMTU    int
	IdleAbove bool
	// Active is set when the link should be up, and Retired when the plan no longer has it.
	Active, Retired bool
	// Pinned is set when the device carries the root file system.
	Pinned bool
	// AnyMembers is set when a template gives it members.
	AnyMembers bool
	Uplink     part.Uplink
	Election   Election
}

// Hardware holds the traits of a link that netup does not make. Nothing writes to it.
var Hardware kind.Traits

// Compare orders roles as the plan does.
func Compare(a, b *Role) int {
	return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.Name, b.Name))
}

// Lower returns the parent and the members.
func (r *Role) Lower() []part.ID {
	if r.Parent == 0 {
		return r.Members
	}
	return append([]part.ID{r.Parent}, r.Members...)
}

// Holds are what "netup up" and "netup down" asked for, by the name of the link or alias.
type Holds = map[string]world.Hold

// Table holds all roles.
type Table struct {
	// Inspect looks at a link for a condition that netlink does not answer.
	Inspect func(index int, name string) *match.Hardware

	plan   *kind.Plan
	lastID part.ID
	roles  map[part.ID]*role
	// declared holds the declared roles by name, retired ones too.
	declared map[string]*role
	byDevice map[int]*role
	// byMAC pick their NIC by its address, and patternMasters have patterns for members.
	byMAC, patternMasters []*role
	// templates make a role for each NIC that they match. The one for every NIC is last.
	templates []*model.Link
	// rules are in the plan's order. Those for one name are not among them, but are found by it.
	rules []*rule
	// conditional is set when any link of the plan has a rule.
	conditional bool
	inspected   map[int]inspected
	// passed holds, for a device, the roles that it would fill if it had no other.
	passed map[int][]*role

	pinned map[int]bool
	// elected has, for each template, the device that has what is meant for only one of all NICs.
	elected map[string]int
	// leaving takes every link down.
	leaving bool
	changed []*role
}

type role struct {
	Role
	// planned is the configuration as the plan has it.
	planned *model.Link
	// label is the device's name where people know the link by that, and otherwise Name.
	label     string
	leasedMTU int
	// passedBy has the device that this role would have taken.
	passedBy *role
	// formerMAC is what the device had when it first got a role.
	formerMAC model.MAC
	// settled is set once the role has got its device under the plan in force.
	settled, reported bool
}

// New returns a table with no plan.
func New() *Table {
	return &Table{
		roles: map[part.ID]*role{}, declared: map[string]*role{}, byDevice: map[int]*role{}, pinned: map[int]bool{},
		elected: map[string]int{}, inspected: map[int]inspected{},
	}
}

func (t *Table) add(r Role) *role {
	t.lastID++
	r.ID, r.Traits = t.lastID, &Hardware
	t.roles[r.ID] = &role{Role: r, label: r.Name, reported: true}
	return t.roles[r.ID]
}

// touch has Changes return the role.
func (t *Table) touch(r *role) {
	if r.reported {
		r.reported, t.changed = false, append(t.changed, r)
	}
}

// Changes returns the roles that may have changed since the last call.
func (t *Table) Changes() []Role {
	changes := make([]Role, 0, len(t.changed))
	for _, r := range t.changed {
		r.reported, r.Pinned, r.Election = true, t.pinned[r.Device], t.election(r)
		if t.roles[r.ID] != nil {
			changes = append(changes, r.Role)
		}
	}
	t.changed = nil
	return changes
}

// Planned returns the role of that name in the plan, or zero.
func (t *Table) Planned(name string) part.ID {
	if r := t.planned(name); r != nil {
		return r.ID
	}
	return 0
}

// Declared returns the role of that name, also one that only an earlier plan had and that is still being cleared away.
func (t *Table) Declared(name string) part.ID {
	if r := t.declared[name]; r != nil {
		return r.ID
	}
	return 0
}

func (t *Table) planned(name string) *role {
	if r := t.declared[name]; r != nil && !r.Retired {
		return r
	}
	return nil
}

// Templates returns the links of the plan that stand for any number of NICs.
func (t *Table) Templates() []*model.Link { return t.templates }

// Drop forgets a retired role that has nothing left to do.
func (t *Table) Drop(id part.ID) {
	r := t.roles[id]
	delete(t.roles, id)
	if r.Origin == part.Declared {
		delete(t.declared, r.Name)
	}
	if t.byDevice[r.Device] == r {
		delete(t.byDevice, r.Device)
	}
	if m := t.roles[r.Master]; m != nil {
		// The list is copied, since the engine still has the old one.
		m.Members = slices.DeleteFunc(slices.Clone(m.Members), func(member part.ID) bool { return member == id })
		t.touch(m)
	}
}

// each returns the roles that still exist, of those with these IDs.
func (t *Table) each(ids []part.ID) []*role {
	found := make([]*role, 0, len(ids))
	for _, id := range ids {
		if r := t.roles[id]; r != nil {
			found = append(found, r)
		}
	}
	return found
}

func (t *Table) sorted() []*role {
	return list.ValuesBy(t.roles, func(a, b *role) int { return cmp.Or(Compare(&a.Role, &b.Role), cmp.Compare(a.ID, b.ID)) })
}
