package reason

// Alert names something that is wrong, but does not keep the machine offline.
type Alert string

// The alerts about a link.
const (
	MemberLost        Alert = "member-lost"
	MemberInactive    Alert = "member-inactive"
	HookFailed        Alert = "hook-failed"
	LeaseOverdue      Alert = "lease-overdue"
	AddressConflict   Alert = "address-conflict"
	GatewayDown       Alert = "gateway-down"
	LastWorkingConfig Alert = "last-working-config"
)

// The alerts about the whole machine.
const (
	DNSSilent        Alert = "dns-silent"
	ConfigNotApplied Alert = "config-not-applied"
)
