package dhcp

import (
	"encoding/binary"
	"errors"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/wire"
)

var errNoAnswer = errors.New("it is no server's answer to this link")

// ReadSaved4 reads the ACK that another client has saved, as if it came now. The lease has a client id only if the server repeated it.
func ReadSaved4(message []byte, mac model.MAC, now clock.Instant) (*proto.Lease, error) {
	r, ok := parseReply4(wire.UDP{Payload: message}, mac)
	if !ok {
		return nil, errNoAnswer
	}
	l, err := r.lease(now, nil)
	if err == nil {
		l.ClientID = r.options.joined(optionClientIdentifier)
	}
	return l, err
}

// ReadSaved6 reads the Reply that another client has saved, as if it came now. That must give an address.
func ReadSaved6(message, duid []byte, now clock.Instant) (*proto.Lease, error) {
	r, ok := parseReply6(wire.UDP{Payload: message}, duid)
	association := r.options.first(option6IANA)
	if !ok || len(association) < 4 {
		return nil, errNoAnswer
	}
	iaid := binary.BigEndian.Uint32(association)
	l, err := r.assignment(iaid, now)
	if err == nil {
		l.ClientID, l.IAID = duid, iaid
	}
	return l, err
}

// ReadSavedRoutes reads the value of option 121 that another client has saved. It is nil unless all of it is sound.
func ReadSavedRoutes(option []byte) []model.Route {
	var set routeSet
	if !set.addClassless(option) {
		return nil
	}
	return set.onLinkFirst()
}
