package acquire

import (
	"encoding/hex"
	"testing"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/observed"
	"github.com/netup/netup/internal/core/proto"
	"github.com/netup/netup/internal/core/world"
)

func TestClientID(t *testing.T) {
	vendor := model.Identity{DUID: "\x00\x02\xaa", IAIDFrom: model.HashOfPlace, Yields: true}
	for name, c := range map[string]struct {
		id     model.Identity
		place  string
		stored *proto.Lease
		want   string
	}{
		"none":                 {},
		"the MAC":              {id: model.Identity{WithMAC: true}, want: "01525400aa1001"},
		"DUID-LL":              {id: model.Identity{DUID: model.LinkLayerDUID, WithMAC: true}, want: "ff00aa100100030001525400aa1001"},
		"a given IAID":         {id: model.Identity{DUID: "\x00\x02\xaa", IAIDFrom: model.GivenIAID}, want: "ff000000000002aa"},
		"by name":              {id: model.Identity{DUID: "\x00\x02\xaa", IAIDFrom: model.HashOfName}, want: "ff2b5067350002aa"},
		"by place":             {id: vendor, place: "eth0", want: "ff2b5067350002aa"},
		"with no place":        {id: vendor, want: "ffaff81af30002aa"},
		"a lease in use":       {id: vendor, stored: &proto.Lease{ClientID: []byte{1}, Expires: 11}},
		"a lease that is over": {id: vendor, stored: &proto.Lease{ClientID: []byte{1}}, want: "ffaff81af30002aa"},
	} {
		f := Facts{
			Now: 10, Link: &observed.Link{Link: kernel.Link{Name: "eth0", MAC: model.MAC{0x52, 0x54, 0, 0xaa, 0x10, 1}}},
			Config: &model.Link{DHCPOptions: &model.DHCPOptions{Identity: [2]model.Identity{c.id}}},
			Start:  &world.Start{Place: func(int) string { return c.place }},
		}
		if got := hex.EncodeToString(identified(f, model.IPv4, c.stored).ClientID); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
