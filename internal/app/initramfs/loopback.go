package initramfs

import (
	"net"
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/linux/rtnl"
)

// restoreLoopback gives lo back the addresses that the kernel adds only as the link comes up. clevis sets
// lo down and then flushes it. If the daemon sets it up in between, it stays up, and so stays empty.
func restoreLoopback() error {
	lo, err := net.InterfaceByName(model.Loopback)
	if err != nil || lo.Flags&net.FlagUp == 0 {
		return err
	}
	conn, err := rtnl.Open()
	if err != nil {
		return err
	}
	defer conn.Close()
	add := func(prefix string) error {
		return conn.Apply(kernel.AddAddr{Addr: kernel.Addr{
			Index: lo.Index, Prefix: netip.MustParsePrefix(prefix), Scope: model.ScopeHost, Valid: kernel.Forever, Preferred: kernel.Forever,
		}})
	}
	_ = add("::1/128") // IPv6 may be off.
	return add("127.0.0.1/8")
}
