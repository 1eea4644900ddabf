// Package reason lists the stable codes that say what netup waits for. docs/online.md explains
// each to users, and a test keeps the two lists equal.
package reason

// Code names a reason for programs. The text that goes with it is for people, and may change.
type Code string

// Why a link is not built.
const (
	NotPresent        Code = "not-present"
	UdevBusy          Code = "udev-busy"
	BadConfiguration  Code = "bad-configuration"
	NameTaken         Code = "name-taken"
	ParentNotReady    Code = "parent-not-ready"
	MasterNotReady    Code = "master-not-ready"
	EnslavedElsewhere Code = "enslaved-elsewhere"
	ChangeFailed      Code = "change-failed"
	Rebuilding        Code = "rebuilding"
	GoingDown         Code = "going-down"
	KeptDown          Code = "kept-down"
	Down              Code = "down"
	HookRunning       Code = "hook-running"
)

// Why a link carries no traffic.
const (
	NoCarrier        Code = "no-carrier"
	NoActiveMember   Code = "no-active-member"
	TooFewMembers    Code = "too-few-members"
	LACPNegotiating  Code = "lacp-negotiating"
	NoForwardingPort Code = "no-forwarding-port"
	NoPath           Code = "no-path"
	NoKey            Code = "no-key"
	NoEndpoint       Code = "no-endpoint"
	NoHandshake      Code = "no-handshake"
)

// Why a link has no address, or no gateway that works.
const (
	NoLease          Code = "no-lease"
	ConfirmingLease  Code = "confirming-lease"
	LinkLocalLease   Code = "link-local-lease"
	NoRouter         Code = "no-router"
	NoAddress        Code = "no-address"
	AddressTentative Code = "address-tentative"
	DuplicateAddress Code = "duplicate-address"
	IPv6Disabled     Code = "ipv6-disabled"
	GatewaySilent    Code = "gateway-silent"
	NoGateway        Code = "no-gateway"
)

// Why the machine is offline, or a caller's condition does not hold.
const (
	Starting       Code = "starting"
	NoLink         Code = "no-link"
	UnknownLink    Code = "unknown-link"
	NoDefaultRoute Code = "no-default-route"
	NoRoute        Code = "no-route"
	Publishing     Code = "publishing"
	SourceMissing  Code = "source-missing"
)
