package acquire

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// recall returns the lease from before a reverted reload, if the session should start again from it. It does so
// once for each lease, so that a server which refuses that lease has the last word.
func (s *Sessions) recall(f Facts, one *session, family model.Family) *proto.Lease {
	lease := [...]*proto.Lease{f.Recalled.DHCP4, f.Recalled.DHCP6}[family]
	if lease == nil || lease == s.recalled[family] || one == s.routers() || lease.Expires <= f.Now || f.Recalled.LeaseMAC != f.Link.MAC {
		return nil
	}
	s.recalled[family] = lease
	if lease.Address() == one.out.Lease.Address() || (one.machine == nil && lease.Address() == Live(f, family).Address()) {
		return nil // It is still in use, and may have been renewed.
	}
	return lease
}
