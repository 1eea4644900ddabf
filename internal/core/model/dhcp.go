package model

import "time"

// DHCPOptions are what a client sends, and how its routes rank.
type DHCPOptions struct {
	Hostname    string
	VendorClass string
	// ClientID is the whole of option 61. Empty is the stored lease's, or else type 1 and the MAC.
	ClientID   []byte
	NoClientID bool
	// Identity is indexed by the family. ClientID and NoClientID go before it.
	Identity [2]Identity
	// NoHostname sends no name, not even the machine's.
	NoHostname bool
	LeaseTime  time.Duration
	// Metric is nil where netup ranks the lease. Those ranks then begin at FirstMetric, unless that is zero.
	Metric      *uint32
	FirstMetric uint32
}

// DHCP returns what the link's clients send.
func (l *Link) DHCP() (options DHCPOptions) {
	if l.DHCPOptions != nil {
		options = *l.DHCPOptions
	}
	return options
}

// EditDHCP returns the options for a reader to change. It copies them first, since links may share them.
func (l *Link) EditDHCP() *DHCPOptions {
	l.DHCPOptions = new(l.DHCP())
	return l.DHCPOptions
}
