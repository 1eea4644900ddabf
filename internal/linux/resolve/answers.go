package resolve

import (
	"context"
	"net/netip"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/netup/netup/internal/linux/socket"
)

// AnyAnswers asks each server one question, and one more in each VRF, and reports whether one replies before ctx ends.
// Any reply will do, even a refusal. The question is about the root, so it tells nobody of this machine.
func (r Resolver) AnyAnswers(ctx context.Context, servers []netip.Addr, vrfs ...string) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	errs := make(chan error, len(servers)*(1+len(vrfs)))
	for _, vrf := range append([]string{""}, vrfs...) {
		for _, addr := range servers {
			go func() {
				s := server{addr: netip.AddrPortFrom(addr, r.Port), via: socket.Via{VRF: vrf}}
				_, err := s.query(ctx, socket.Datagram, ".", dnsmessage.TypeNS)
				errs <- err
			}()
		}
	}
	for range cap(errs) {
		if <-errs == nil {
			return true
		}
	}
	return false
}
