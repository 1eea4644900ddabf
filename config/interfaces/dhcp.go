package interfaces

import (
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/value"
)

// maxDHCPText leaves room for a type byte in one DHCP option.
const maxDHCPText = 254

// dhcpText returns a value to send. It is empty, after a warning, where ifupdown would have let the shell compute it.
func (s *section) dhcpText(o *model.Option) (string, error) {
	text := unquoted(o.Value)
	if strings.ContainsAny(text, "$`") {
		s.warn(&o.Pos, "%s %s is not applied: netup runs no shell on values; write the result here", o.Name, value.Quote(o.Value))
		return "", nil
	}
	if len(text) > maxDHCPText {
		return "", fmt.Errorf("%s is longer than the %d bytes that DHCP can send", value.Quote(text), maxDHCPText)
	}
	return text, nil
}

func (s *section) hostname(o *model.Option) error {
	name, err := s.dhcpText(o)
	if name == "" {
		return err
	}
	if err := value.Domain(name); err != nil {
		return err
	}
	s.link.EditDHCP().Hostname = name
	return nil
}

func (s *section) vendor(o *model.Option) error {
	class, err := s.dhcpText(o)
	if class != "" {
		s.link.EditDHCP().VendorClass = class
	}
	return err
}

// clientID follows dhcpcd, the only client that ifupdown hands the value to: bytes in hex go as
// they are, and text goes behind type 0. For dhclient, "no" means no identifier.
func (s *section) clientID(o *model.Option) error {
	text, err := s.dhcpText(o)
	if text == "" {
		return err
	}
	client := s.link.EditDHCP()
	client.ClientID, client.NoClientID = nil, text == "no"
	if text == "no" || text == "yes" {
		return nil
	}
	digits := strings.ReplaceAll(text, ":", "")
	if id, err := hex.DecodeString(digits); err == nil && len(id) > 1 && len(id) == strings.Count(text, ":")+1 {
		client.ClientID = id
	} else {
		client.ClientID = append([]byte{0}, text...)
	}
	return nil
}

func (s *section) leaseTime(o *model.Option) error {
	seconds, err := value.Int[uint32](o.Value, 1, math.MaxUint32)
	if err == nil {
		s.link.EditDHCP().LeaseTime = time.Duration(seconds) * time.Second
	}
	return err
}
