package initramfs

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"time"

	"github.com/netup/netup/client"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
)

// onlineGrace lets a network that works come online, with all its links, before an address counts as enough.
const onlineGrace = 2 * time.Second

var errAddressed = errors.New("a link has its address")

// untilAddressed returns a context that ends with errAddressed once ipconfig would have returned.
// It is for the call that initramfs-tools makes for any ip=, after the root is mounted. Nothing
// fetches then, so a cable that is out, or a missing or dead router, must not hold the boot.
func untilAddressed(ctx context.Context, ip string) context.Context {
	static := staticAddress(ip)
	ctx, end := context.WithCancelCause(ctx)
	go func() {
		defer end(errAddressed)
		for pause(ctx, pollPause) {
			if status, err := daemon.Status(ctx); err == nil && isAddressed(status, static) {
				pause(ctx, onlineGrace)
				return
			}
		}
	}()
	return ctx
}

// staticAddress returns the first field of the value of an ip=, if that is an address.
func staticAddress(ip string) netip.Addr {
	field, _, _ := strings.Cut(ip, ":")
	if bracketed, is6 := strings.CutPrefix(ip, "["); is6 {
		field, _, _ = strings.Cut(bracketed, "]")
	}
	addr, _ := netip.ParseAddr(field) // A method or a link's name gives no address.
	return addr
}

// isAddressed reports whether a link has the static address, or else carrier and any IPv4 address.
func isAddressed(status *client.Status, static netip.Addr) bool {
	for name, l := range status.Links {
		suffices := func(p netip.Prefix) bool { return p.Addr() == static || l.Carrier && p.Addr().Is4() }
		if name != model.Loopback && slices.ContainsFunc(l.Addresses, suffices) {
			return true
		}
	}
	return false
}
