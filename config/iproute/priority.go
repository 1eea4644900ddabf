package iproute

import "github.com/netup/netup/internal/core/model"

// MainPriority is that of the kernel's rule for the main table, behind which a rule is rarely of use.
const MainPriority = 32766

// Priorities numbers the rules that state no priority. As with ip, each comes before the earlier
// ones. Left to the kernel, the order would be that in which the links come up.
type Priorities struct {
	taken [2][MainPriority]bool
	// passed counts those below MainPriority that Next has given or passed over.
	passed [2]uint32
}

// Reserve keeps a stated priority from Next.
func (p *Priorities) Reserve(family model.Family, priority uint32) {
	if priority < MainPriority {
		p.taken[family][priority] = true
	}
}

// Next returns the highest free priority, or zero if there is none.
func (p *Priorities) Next(family model.Family) uint32 {
	for p.passed[family] < MainPriority-1 {
		p.passed[family]++
		if priority := MainPriority - p.passed[family]; !p.taken[family][priority] {
			return priority
		}
	}
	return 0
}
