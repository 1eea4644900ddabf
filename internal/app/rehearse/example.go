package rehearse

import "time"

// example needs only veth and bridge. Its comments say what exampleDelays does.
const example = `auto br0
iface br0 inet dhcp
    # eth0 has carrier at once, but its switch port forwards only after 2 s.
    bridge-ports eth0

# eth1 appears after 1 s.
auto eth1
iface eth1 inet static
    address 198.51.100.7/24
`

// delays hold back one NIC, and the switch port of another.
type delays struct {
	lateNIC, slowPort string
	appears, forwards time.Duration
}

var exampleDelays = delays{lateNIC: "eth1", appears: time.Second, slowPort: "eth0", forwards: 2 * time.Second}
