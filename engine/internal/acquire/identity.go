package acquire

import (
	"cmp"
	"encoding/binary"

	"github.com/netup/netup/internal/core/machineid"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/proto"
)

// identified returns the link's DHCP options, with the family's identity worked out for this very device.
// stored may be nil.
func identified(f Facts, family model.Family, stored *proto.Lease) model.DHCPOptions {
	const ethernet, nodeSpecific = 1, 0xff
	options, mac := f.Config.DHCP(), string(f.Link.MAC[:])
	id := options.Identity[family]
	options.Identity = [2]model.Identity{}
	if id == (model.Identity{}) || id.Yields && stored != nil && stored.Expires > f.Now && (stored.NoClientID || len(stored.ClientID) > 0) {
		return options
	}
	duid, iaid := id.DUID, iaidOf(f, id)
	if id.WithMAC {
		duid = cmp.Or(duid, model.LinkLayerDUID) + mac
	}
	switch {
	case family == model.IPv6:
		options.Identity[family] = model.Identity{DUID: duid, IAID: iaid, IAIDFrom: model.GivenIAID}
	case len(options.ClientID) > 0:
	case id.DUID != "":
		options.ClientID = append(binary.BigEndian.AppendUint32([]byte{nodeSpecific}, iaid), duid...)
	case id.WithMAC:
		options.ClientID = append([]byte{ethernet}, mac...)
	}
	return options
}

func iaidOf(f Facts, id model.Identity) uint32 {
	switch id.IAIDFrom {
	case model.MACAsIAID:
	case model.GivenIAID:
		return id.IAID
	case model.HashOfName:
		return machineid.IAID(f.Link.Name)
	case model.HashOfPlace:
		var place string
		if f.Start.Place != nil {
			place = f.Start.Place(f.Link.Index)
		}
		return machineid.IAID(cmp.Or(place, string(f.Link.MAC[:])))
	}
	return binary.BigEndian.Uint32(f.Link.MAC[2:])
}
