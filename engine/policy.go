package engine

import "github.com/netup/netup/engine/internal/policy"

func (e *Engine) policyFacts(n *node, up bool) policy.Facts {
	return policy.Facts{
		Seen: e.seen.Policy(), Config: n.Config, Up: up && n.HasStatic(), IPv6: n.dev == nil || n.dev.IPv6,
		Pinned: n.Pinned, HookRunning: n.hooks.Running(),
	}
}

// syncPolicy gives the kernel the link's rules and dropping routes, or takes them away. It reports whether no unwanted one is left.
func (e *Engine) syncPolicy(n *node, up bool) bool {
	f := e.policyFacts(n, up)
	e.apply(n, e.policy.Add(&n.policy, f), nil)
	left := e.policy.Remove(&n.policy, f)
	if len(left.Steps) > 0 {
		e.apply(n, left, nil)
		left = e.policy.Remove(&n.policy, f)
	}
	e.apply(n, e.policy.Arrange(&n.policy, f), nil)
	e.holders.put(n, !n.policy.Empty())
	return len(left.Steps) == 0
}
