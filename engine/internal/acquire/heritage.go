package acquire

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/world"
)

// inherits6 reports whether dhcpcd's IPv6 goes on. It ends with the method that started dhcpcd,
// and with an option that was added to turn it off.
func inherits6(cfg *model.Link, h *world.Heritage) bool {
	return h != nil && h.IPv6 && cfg.DHCP4 && cfg.IPv6 != model.IPv6LinkLocal && (h.DespiteSysctls || !cfg.RefusesSLAAC())
}

// WithHeritage returns the configuration that does what dhcpcd did under cfg. h may be nil.
func WithHeritage(cfg *model.Link, h *world.Heritage) *model.Link {
	if !inherits6(cfg, h) {
		return cfg
	}
	with := *cfg
	with.IPv6 = max(cfg.IPv6, model.IPv6Auto)
	if !slices.ContainsFunc(cfg.Sysctls, func(s model.Sysctl) bool { return s.Family == model.IPv6 && s.Key == "autoconf" }) {
		// Beside a kept address, the kernel would make another and might send from that.
		autoconf := model.Sysctl{Family: model.IPv6, Key: "autoconf", Value: "1"}
		if len(h.SLAAC) > 0 {
			autoconf.Value = "0"
		}
		with.Sysctls = append(slices.Clip(cfg.Sysctls), autoconf)
	}
	return &with
}

// ownSLAAC returns the addresses that netup must make itself.
func ownSLAAC(f Facts) proto.SLAAC {
	if f.inherits6 {
		return proto.SLAAC{Kept: f.Stored.Heritage.SLAAC, FromMAC: f.Config.RefusesSLAAC()}
	}
	return proto.SLAAC{}
}

func sameSLAAC(a, b proto.SLAAC) bool { return a.FromMAC == b.FromMAC && slices.Equal(a.Kept, b.Kept) }

// Inherit adds the Heritage of the stored record to the facts.
func (f *Facts) Inherit() {
	f.inherits6 = inherits6(f.Config, f.Stored.Heritage)
	f.Config = WithHeritage(f.Config, f.Stored.Heritage)
}
