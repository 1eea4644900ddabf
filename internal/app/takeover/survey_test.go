package takeover

import (
	"net"
	"testing"

	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/world"
)

func TestHolds(t *testing.T) {
	stanza := []*model.Stanza{{}}
	up, down := net.Interface{Flags: net.FlagUp}, net.Interface{}
	devices := map[string]net.Interface{"br0": up, "port": down, "manual": up, "failed": up, "downed": down, "idle": down}
	for name, d := range devices {
		d.Name = name
		devices[name] = d
	}
	in := inheritance{records: map[string]*world.Record{}}
	in.readHolds([]*model.Link{
		{Name: "br0", Start: model.Auto, Members: []string{"port"}, Ifupdown: model.Ifupdown{Stanzas: stanza, IdleAliases: []string{"br0:1", "br0:2"}}},
		{Name: "port", Start: model.Auto, Ifupdown: model.Ifupdown{Stanzas: stanza}},
		{Name: "manual", Ifupdown: model.Ifupdown{Stanzas: stanza}},
		{Name: "failed", Start: model.Auto, Ifupdown: model.Ifupdown{Stanzas: stanza}},
		{Name: "downed", Start: model.Hotplug, Ifupdown: model.Ifupdown{Stanzas: stanza}},
		{Name: "deleted", Start: model.Auto, Ifupdown: model.Ifupdown{Stanzas: stanza}, Kind: "vlan"},
		{Name: "late", Start: model.Auto, Ifupdown: model.Ifupdown{Stanzas: stanza}},
		{Name: "idle", Ifupdown: model.Ifupdown{Stanzas: stanza}},
	}, devices, map[string]bool{"br0": true, "br0:1": true, "manual": true})
	wantJSON(t, in.records, nil, `{"br0":{"name":"br0","inherited":true},"br0:1":{"name":"br0:1","hold":"up"},`+
		`"deleted":{"name":"deleted","hold":"down"},"downed":{"name":"downed","hold":"down"},`+
		`"failed":{"name":"failed","inherited":true},"manual":{"name":"manual","hold":"up","inherited":true}}`)
}
