package model

// Identity is how a DHCP client names itself: by a DUID and an IAID, which in DHCPv4 make the
// client id of RFC 4361. The zero Identity leaves that to the stored lease, and else to the MAC.
type Identity struct {
	// DUID holds the bytes, from the type on. With WithMAC, the link's MAC follows them.
	// WithMAC alone asks for the plain identity whatever is stored: type 1 and the MAC in DHCPv4, and DUID-LL in DHCPv6.
	DUID    string
	WithMAC bool
	// IAID goes with GivenIAID.
	IAID     uint32
	IAIDFrom IAIDSource
	// Yields is for a format's default. A lease that is in use then keeps the identity that got it,
	// since under another the server would take the address away.
	Yields bool
}

// LinkLayerDUID is a DUID-LL up to the Ethernet address.
const LinkLayerDUID = "\x00\x03\x00\x01"

// IAIDSource says where an IAID comes from.
type IAIDSource uint8

// The sources of an IAID.
const (
	// MACAsIAID is the last four bytes of the MAC.
	MACAsIAID IAIDSource = iota
	GivenIAID
	// HashOfName is systemd's hash of the link's name.
	HashOfName
	// HashOfPlace is that hash of the name that udev makes of the NIC's place or address, and of the MAC if there is none.
	HashOfPlace
)
