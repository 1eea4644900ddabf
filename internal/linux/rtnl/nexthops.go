package rtnl

import "golang.org/x/sys/unix"

// NextHopObjects returns the ids of the objects of "ip nexthop", by the index of their link.
func (c *Conn) NextHopObjects() (map[int][]uint32, error) {
	ids := map[int][]uint32{}
	err := c.requests.ask(request(unix.RTM_GETNEXTHOP, unix.NLM_F_DUMP, make(header, unix.SizeofNhmsg)), func(m message) {
		attrs := m.body[unix.SizeofNhmsg:]
		if index := int(uint32Of(attribute(attrs, unix.NHA_OIF))); index != 0 {
			ids[index] = append(ids[index], uint32Of(attribute(attrs, unix.NHA_ID)))
		}
	})
	return ids, err
}
