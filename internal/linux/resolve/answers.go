package resolve

import (
	"context"
	"net/netip"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/netup/netup/internal/linux/socket"
)

// AnyAnswers asks each server one question, and reports whether one replies before ctx ends. Any
// reply will do, even a refusal. The question is about the root, so it tells nobody of this machine.
func (r Resolver) AnyAnswers(ctx context.Context, servers []netip.Addr) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	errs := make(chan error, len(servers))
	for _, addr := range servers {
		go func() {
			_, err := server{addr: netip.AddrPortFrom(addr, r.Port)}.query(ctx, socket.Datagram, ".", dnsmessage.TypeNS)
			errs <- err
		}()
	}
	for range servers {
		if <-errs == nil {
			return true
		}
	}
	return false
}
