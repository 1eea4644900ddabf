package acquire

import (
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

// Compare lists the sessions that start, stop or start again when a link gets another
// configuration. Whether one costs the link its address depends on what the servers answer.
func Compare(before, after *model.Link) (found []world.Difference) {
	switch {
	case before.DHCP4 && !after.DHCP4:
		found = append(found, world.Difference{Text: "stop DHCP", Interrupts: true})
	case !before.DHCP4 && after.DHCP4:
		// Many drivers restart the NIC for the MTU that a lease may bring.
		found = append(found, world.Difference{Text: "start DHCP", Interrupts: after.MTU == 0})
	case after.DHCP4 && !SameOptions(before.DHCP(), after.DHCP()):
		found = append(found, world.Difference{Text: "change the DHCP options", Interrupts: !sameClient(before.DHCP(), after.DHCP())})
	}
	methods := [...]string{"", "SLAAC", "SLAAC with stateless DHCPv6", "DHCPv6", "SLAAC or DHCPv6", "link-local IPv6"}
	if before.IPv6 != after.IPv6 && before.IPv6 != model.IPv6Unasked {
		found = append(found, world.Difference{Text: "stop " + methods[before.IPv6], Interrupts: true})
	}
	if before.IPv6 != after.IPv6 && after.IPv6 != model.IPv6Unasked {
		found = append(found, world.Difference{Text: "start " + methods[after.IPv6]})
	}
	if before.Autoconfigures() && after.Autoconfigures() && before.Leases[model.IPv6] != after.Leases[model.IPv6] {
		found = append(found, world.Difference{Text: "ask the IPv6 routers again"})
	}
	return found
}
