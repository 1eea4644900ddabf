package takeover

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/netup/netup/config"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

const dhcpcdConfFile = "/etc/dhcpcd.conf"

// dhcpcdConf is what dhcpcd.conf says of one link.
type dhcpcdConf struct {
	// sendsID is set when DHCPv4 sends a client id, and sendsDUID when that is made of the IAID and the DUID.
	sendsID, sendsDUID bool
	// clientID, duid and iaid are nil unless they are spelt out.
	clientID, duid, iaid []byte
	noRouters            bool
}

// parseDhcpcdConf fails on a line without which the link would get other addresses, routes or name servers.
func parseDhcpcdConf(text, link string) (c dhcpcdConf, err error) {
	applies := true
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		switch name, arg := words[0], strings.Join(words[1:], " "); {
		case name == "interface" || name == "profile" || name == "ssid":
			applies = name == "interface" && arg == link
		case !applies:
		case isLost(name, arg):
			err = fmt.Errorf("%s:%d: netup cannot carry %s over; move that setting to %s, or take the line out",
				dhcpcdConfFile, i+1, value.Quote(name+" "+arg), config.DefaultFile)
		default:
			c.set(name, arg)
		}
	}
	return c, err
}

func isLost(name, arg string) bool {
	switch name {
	case "static", "fallback", "inform", "request", "ia_pd", "ia_ta", "metric", "nogateway", "nooption", "noconfigure", "nodhcp", "nodhcp6",
		"noipv4", "ipv6only", "ipv6ra_noautoconf", "userclass", "anonymous", "randomise_hwaddr":
		return true
	case "hostname", "vendorclassid":
		return strings.Trim(arg, `"`) != ""
	case "nohook":
		return strings.Contains(arg, "resolv.conf") || strings.Contains(arg, "hostname") || strings.Contains(arg, "timesyncd")
	}
	return false
}

func (c *dhcpcdConf) set(name, arg string) {
	switch name {
	case "duid":
		c.sendsID, c.sendsDUID, c.duid = true, true, colonHex(arg)
	case "clientid":
		c.sendsID, c.sendsDUID, c.clientID = true, false, colonHex(arg)
		if text := strings.Trim(arg, `"`); c.clientID == nil && text != "" {
			c.clientID = append([]byte{0}, text...)
		}
	case "iaid":
		c.iaid = make([]byte, iaidSize)
		if n, err := strconv.ParseUint(arg, 0, 32); err == nil {
			binary.BigEndian.PutUint32(c.iaid, uint32(n))
		} else if copy(c.iaid, colonHex(arg)) == 0 {
			copy(c.iaid, strings.Trim(arg, `"`))
		}
	case "noipv6", "ipv4only", "noipv6rs":
		c.noRouters = true
	case "ipv6", "ipv6rs":
		c.noRouters = false
	}
}

// colonHex reads bytes written as 00:01:02. It returns nil for anything else.
func colonHex(text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), ":", ""))
	if err != nil || len(data) < 2 || len(data) != strings.Count(text, ":")+1 {
		return nil
	}
	return data
}

// identity is how dhcpcd names a link to servers.
type identity struct {
	// clientID is nil if DHCPv4 sends none.
	clientID, duid []byte
	iaid           uint32
}

// identity takes the text of dhcpcd's DUID file, and the link's VLAN id or zero.
func (c dhcpcdConf) identity(mac model.MAC, vlan uint16, duidFile string) identity {
	iaid := c.iaid
	if iaid == nil && vlan != 0 {
		iaid = binary.BigEndian.AppendUint16([]byte{0xff, 0}, vlan)
	} else if iaid == nil {
		iaid = mac[len(mac)-iaidSize:]
	}
	id := identity{clientID: c.clientID, duid: c.duid, iaid: binary.BigEndian.Uint32(iaid)}
	if id.duid == nil {
		id.duid = colonHex(duidFile)
	}
	switch {
	case id.clientID != nil || !c.sendsID:
	case c.sendsDUID:
		id.clientID = slices.Concat([]byte{nodeSpecificID}, iaid, id.duid)
	default:
		id.clientID = slices.Concat([]byte{1}, mac[:])
	}
	return id
}
