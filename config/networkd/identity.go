package networkd

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/netup/netup/internal/core/machineid"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// The types of a DUID (RFC 8415, section 11.1).
const (
	duidLinkLayerTime = 1 + iota
	duidVendor
	duidLinkLayer
	duidUUID
)

// identity returns the name by which networkd's client of that family goes.
func (s *section) identity(family model.Family) model.Identity {
	id := model.Identity{IAIDFrom: model.HashOfPlace}
	if iaid := s.number("IAID"); iaid != nil {
		id.IAID, id.IAIDFrom = *iaid, model.GivenIAID
	}
	// A file that states a type replaces all that networkd.conf says of the DUID.
	if s.last("DUIDRawData"); s.last("DUIDType").Name == "" {
		s = s.overGlobal([]string{"DHCP", "DHCPv4", "DHCPv6"}[:2+family]...)
	}
	duidType, raw := uint32(duidVendor), []byte(nil)
	typeLine := s.parse("DUIDType", func(text string) (err error) {
		name, _, _ := strings.Cut(text, ":")
		i, err := value.Choice(name, "link-layer-time", "vendor", "link-layer", "uuid")
		if n, notNumber := parseNumber(text, 1<<16-1); notNumber == nil {
			duidType, err = n, nil
		} else if err == nil {
			duidType = uint32(i + 1)
		}
		return err
	})
	s.parse("DUIDRawData", func(text string) (err error) { raw, err = parseBytes(text); return err })
	switch {
	case raw != nil:
		id.DUID = string(append(binary.BigEndian.AppendUint16(nil, uint16(duidType)), raw...))
	case duidType == duidVendor:
		id.DUID = machineid.DUID(s.host.MachineID)
		id.Yields = typeLine.Name == "" && id.IAIDFrom != model.GivenIAID
	case duidType == duidLinkLayer:
		id.DUID, id.WithMAC = model.LinkLayerDUID, true
	case duidType == duidLinkLayerTime && !strings.Contains(typeLine.Value, ":"):
		id.DUID, id.WithMAC = "\x00\x01\x00\x01\x00\x00\x00\x00", true // Ethernet, at the start of time
	default:
		s.warnf(&typeLine.Pos, "%s is not applied without DUIDRawData=: the client keeps the identity of its last lease, or else goes by its MAC", written(&typeLine))
	}
	if id.DUID == "" {
		return model.Identity{}
	}
	return id
}

// parseBytes reads hex bytes with colons between them.
func parseBytes(text string) (raw []byte, err error) {
	const most = 128
	for part := range strings.SplitSeq(text, ":") {
		b, err := strconv.ParseUint(part, 16, 8)
		if raw = append(raw, byte(b)); err != nil || len(raw) > most {
			return nil, fmt.Errorf("%s is not up to %d bytes in hex, as in 00:00:ab:11", value.Quote(text), most)
		}
	}
	return raw, nil
}

func checkOption(text string) error {
	const most = 255
	if len(text) > most {
		return fmt.Errorf("%s is longer than the %d bytes that DHCP can send", value.Quote(text), most)
	}
	return nil
}
