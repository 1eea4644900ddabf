package bridge

import (
	"fmt"
	"strings"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/value"
)

// These state the whole VLAN table of a port, and of the bridge itself. interfaces(5) has no such option.
var (
	portTable = row("port_vlans", "", 0, setting.Type{Parse: checkTable}, "")
	selfTable = row("self_vlans", "", 0, setting.Type{Parse: checkTable}, "")
)

func checkTable(s string) (string, error) {
	_, err := parseTable(s)
	return s, err
}

// parseTable reads a list such as "10 20-29/untagged 5/pvid/untagged", in which a later word
// overrides an earlier one. The result is never nil.
func parseTable(s string) ([]kernel.VLANRange, error) {
	list, lastPVID := []kernel.VLANRange{}, -1
	for _, word := range value.Words(s) {
		parts := strings.Split(word, "/")
		ids, err := parseRanges(parts[0])
		if err != nil || len(ids) == 0 {
			return nil, fmt.Errorf("%s is neither a VLAN id from 1 to %d nor a rising range of them", value.Quote(parts[0]), maxVLAN)
		}
		r := ids[0]
		for _, mark := range parts[1:] {
			i, err := value.Choice(mark, "pvid", "untagged")
			if err != nil {
				return nil, err
			}
			r.PVID, r.Untagged = r.PVID || i == 0, r.Untagged || i == 1
		}
		if r.PVID {
			if r.First != r.Last {
				return nil, fmt.Errorf("%s is a range, and only one VLAN can be the pvid", parts[0])
			}
			if lastPVID >= 0 {
				list[lastPVID].PVID = false
			}
			lastPVID = len(list)
		}
		list = append(list, r)
	}
	return list, nil
}

// statedTable returns the table that the option states, or nil.
func statedTable(values setting.Values, o *setting.Option) []kernel.VLANRange {
	v, stated := values.Lookup(o)
	if !stated {
		return nil
	}
	list, _ := parseTable(v.Wire) // checked when it was read
	return list
}
