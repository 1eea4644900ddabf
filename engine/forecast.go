package engine

import (
	"github.com/netup/netup/engine/internal/online"
	"github.com/netup/netup/engine/internal/part"
	"github.com/netup/netup/engine/internal/roles"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// Forecast returns the links of a plan that come up unasked, and those that "online" waits for.
// A pattern stands for each NIC that it will match.
func Forecast(plan *kind.Plan) (started, required map[string]bool) {
	e := New(nil, world.Start{})
	e.plan = plan
	e.roles.Configure(plan, nil)
	e.followRoles()
	nodes := e.all()
	for _, t := range e.roles.Templates() {
		n := &node{Role: roles.Role{Name: t.Name, Config: t, Traits: &roles.Hardware, Origin: part.Matched, Active: t.Start != model.OnRequest}}
		if t.Select == model.EveryNIC {
			n.Origin = part.EveryNIC
		}
		nodes = append(nodes, n)
	}
	started, required = map[string]bool{}, map[string]bool{}
	for _, n := range nodes {
		started[n.Name], required[n.Name] = n.Active, online.Required(e.roleFacts(n))
	}
	return started, required
}
