package revert

import (
	"cmp"

	"github.com/netup/netup/internal/core/kernel"
)

// reorderRules gives rules of equal priority their earlier order, since the first that matches wins.
// The kernel can only append, so the rules that belong behind one that has come back are made again.
func (u *undoing) reorderRules() error {
	// furthest is the last place in the kernel's list of those that have come back so far.
	furthest := -1
	for _, was := range u.snapshot.Items {
		rule := u.last[was.ItemKey]
		if was.Kind != kernel.ItemRule || rule == nil {
			continue
		}
		if rule.Order < furthest {
			err := u.kernel.Remove(*rule)
			u.tell(*rule, "put back the order of "+describe(*rule), cmp.Or(u.kernel.Put(*rule), err))
			if err := u.Turn(u.acting); err != nil {
				return err
			}
			u.appended[was.ItemKey], rule = true, cmp.Or(u.last[was.ItemKey], rule)
		}
		if u.appended[was.ItemKey] {
			furthest = rule.Order
		}
	}
	return nil
}
