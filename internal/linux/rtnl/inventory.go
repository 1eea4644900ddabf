package rtnl

import (
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"strconv"
	"time"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netup/netup/internal/core/clock"
	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/slices"
)

// mostRoutes is how many routes of one protocol an inventory holds.
const mostRoutes = 1 << 16

// keptUp are the protocols whose routes come and go at the word of a router, a routing daemon or netup's failover.
var keptUp = []kernel.Protocol{
	unix.RTPROT_REDIRECT, unix.RTPROT_GATED, unix.RTPROT_RA, unix.RTPROT_MRT, unix.RTPROT_ZEBRA, unix.RTPROT_BIRD, unix.RTPROT_XORP,
	unix.RTPROT_BABEL, unix.RTPROT_BGP, unix.RTPROT_ISIS, unix.RTPROT_OSPF, unix.RTPROT_RIP, unix.RTPROT_EIGRP, kernel.ProtocolDetour,
}

// Inventory takes lists of all that the kernel holds, and puts single items back. It shares its Conn's goroutine.
type Inventory struct {
	conn *Conn
	// names and indexes are those of the last list, and of the links that were made since.
	names   map[int]string
	indexes map[string]int
	// crowded are the protocols that have had more than mostRoutes.
	crowded []kernel.Protocol
	// sought is nil until a full routing table has been met. From then on the kernel is asked for
	// these protocols alone, which spares it the copying.
	sought []kernel.Protocol
}

// NewInventory returns an Inventory that leaves out the routes of the crowded protocols.
func (c *Conn) NewInventory(crowded []kernel.Protocol) *Inventory {
	return &Inventory{conn: c, crowded: slices.Clone(crowded)}
}

// List reads the kernel. Its memory does not grow with a full routing table.
func (v *Inventory) List() (list kernel.Inventory, err error) {
	for range dumpAttempts {
		v.names, v.indexes, list.Items = map[int]string{}, map[string]int{}, nil
		for _, read := range []func() ([]kernel.Item, error){v.links, v.vlans, v.addresses, v.routes, v.rules} {
			var items []kernel.Item
			if items, err = read(); err != nil {
				break
			}
			list.Items = append(list.Items, items...)
		}
		if !errors.Is(err, errInterrupted) {
			break
		}
	}
	list.Crowded = v.crowded
	return list, err
}

func (v *Inventory) dump(req *nl.NetlinkRequest, each func(body []byte)) error {
	family := req.Data[0].Serialize()[0]
	err := v.conn.requests.ask(req, func(m message) {
		if family == unix.AF_UNSPEC || m.body[0] == family { // A kernel without the family answers with all the others.
			each(m.body)
		}
	})
	if isAny(err, unix.EAFNOSUPPORT, unix.EOPNOTSUPP) {
		return nil
	}
	return err
}

func (v *Inventory) addresses() (items []kernel.Item, err error) {
	const chosenFlags = unix.IFA_F_NODAD | unix.IFA_F_HOMEADDRESS | unix.IFA_F_NOPREFIXROUTE | unix.IFA_F_MANAGETEMPADDR | unix.IFA_F_MCAUTOJOIN
	err = v.dump(request(unix.RTM_GETADDR, unix.NLM_F_DUMP, nl.NewIfAddrmsg(unix.AF_UNSPEC)), func(body []byte) {
		addr, ok := parseAddr(body)
		link, ip := v.names[addr.Index], addr.Prefix.Addr()
		if !ok || addr.Autoconfigured || link == "" {
			return
		}
		attrs := body[unix.SizeofIfAddrmsg:]
		flags := uint32Of(attribute(attrs, unix.IFA_FLAGS)) & chosenFlags
		rest := without(attrs, unix.IFA_FLAGS, unix.IFA_CACHEINFO).With(unix.IFA_FLAGS, kernel.Number(flags))
		item := kernel.Item{
			ItemKey: kernel.AddressKey(link, addr.Prefix, addr.Peer), Order: len(items), Value: digest(fmt.Sprint(addr.Scope, addr.Secondary, rest)),
			Message:   append([]byte{body[0], body[1], 0, body[3], 0, 0, 0, 0}, rest...),
			Automatic: ip.Is6() && ip.IsLinkLocalUnicast() && madeByKernel(body),
		}
		if addr.Valid != kernel.Forever {
			item.Ends = clock.Now().Add(time.Duration(addr.Valid) * time.Second)
		} else if addr.Preferred == 0 {
			item.Value += deprecated
		}
		items = append(items, item)
	})
	return items, err
}

// deprecated ends the Value of a permanent address that is not to be a source.
const deprecated = " deprecated"

// madeByKernel judges a link-local address. Before Linux 5.18 only its flag or its form can tell.
func madeByKernel(body []byte) bool {
	const origin = 11 // IFA_PROTO
	attrs := body[unix.SizeofIfAddrmsg:]
	ip := attribute(attrs, unix.IFA_ADDRESS)
	return attribute(attrs, origin) != nil || uint32Of(attribute(attrs, unix.IFA_FLAGS))&unix.IFA_F_STABLE_PRIVACY != 0 || string(ip[11:13]) == "\xff\xfe"
}

func (v *Inventory) routes() ([]kernel.Item, error) {
	found, skipped := map[kernel.Protocol][]kernel.Item{}, 0
	take := func(body []byte) {
		h := nl.DeserializeRtMsg(body)
		protocol := kernel.Protocol(h.Protocol)
		switch {
		case slices.Contains(keptUp, protocol) || slices.Contains(v.crowded, protocol):
			skipped++
		case len(found[protocol]) == mostRoutes:
			v.crowded = append(v.crowded, protocol)
			delete(found, protocol)
		case h.Flags&unix.RTM_F_CLONED != 0:
		case protocol == kernel.ProtocolKernel && (h.Type != unix.RTN_UNICAST || lifetimeOf(body) != 0): // It follows from an address.
		default:
			item := v.routeItem(body)
			item.Order = len(found[protocol])
			found[protocol] = append(found[protocol], item)
		}
	}
	asked := v.sought
	if asked == nil {
		asked = []kernel.Protocol{0}
	}
	for _, protocol := range asked {
		for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
			err := v.dump(routeDump(family, protocol), func(body []byte) {
				if protocol == 0 || nl.DeserializeRtMsg(body).Protocol == uint8(protocol) { // An old kernel does not filter.
					take(body)
				}
			})
			if err != nil {
				return nil, err
			}
		}
	}
	if v.sought == nil && skipped > mostRoutes {
		usual := []kernel.Protocol{kernel.ProtocolKernel, kernel.ProtocolBoot, kernel.ProtocolStatic, kernel.ProtocolDHCP}
		v.sought = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(usual, maps.Keys(found)))))
		v.sought = slices.DeleteFunc(v.sought, func(p kernel.Protocol) bool { return p == 0 || slices.Contains(v.crowded, p) })
	}
	return slices.Concat(slices.Collect(maps.Values(found))...), nil
}

func (v *Inventory) routeItem(body []byte) kernel.Item {
	route, hops := parseRoute(body)
	attrs := body[unix.SizeofRtMsg:]
	transient := []uint16{unix.RTA_CACHEINFO, unix.RTA_EXPIRES, unix.RTA_PAD}
	if attribute(attrs, routeNextHopID) != nil { // The kernel spells the object out, but takes only its number.
		transient = append(transient, unix.RTA_OIF, unix.RTA_GATEWAY, unix.RTA_VIA, unix.RTA_MULTIPATH, unix.RTA_ENCAP, unix.RTA_ENCAP_TYPE)
	}
	item := kernel.Item{Message: slices.Concat(body[:unix.SizeofRtMsg], []byte(without(attrs, transient...))), Automatic: route.Protocol == kernel.ProtocolKernel}
	renumberHops(item.Message, func(index int) int {
		item.Links = append(item.Links, v.names[index])
		return len(item.Links)
	})
	link := ""
	if len(hops) == 1 && attribute(attrs, unix.RTA_MULTIPATH) == nil {
		route, link = hops[0], v.names[hops[0].Index]
	}
	item.ItemKey = kernel.RouteKey(link, route)
	if without(attribute(attrs, unix.RTA_METRICS), unix.RTAX_MTU) != "" {
		item.Name += " with options" // Such a route is never netup's own.
	}
	item.Digest = digest(fmt.Sprint(string(item.Message), item.Links))
	if left := lifetimeOf(body); left != 0 {
		item.Ends = clock.Now().Add(left)
	}
	return item
}

// renumberHops replaces the index of each next hop in a route message, and clears the flags that only report a state.
func renumberHops(body []byte, renumber func(int) int) {
	replace := func(b []byte) { native.PutUint32(b, uint32(renumber(int(native.Uint32(b))))) }
	nl.DeserializeRtMsg(body).Flags &= unix.RTNH_F_ONLINK
	if index := attribute(body[unix.SizeofRtMsg:], unix.RTA_OIF); index != nil {
		replace(index)
	}
	for hops := attribute(body[unix.SizeofRtMsg:], unix.RTA_MULTIPATH); len(hops) >= unix.SizeofRtNexthop; hops = hops[align(int(native.Uint16(hops))):] {
		hops[2] &= unix.RTNH_F_ONLINK
		replace(hops[4:])
	}
}

func (v *Inventory) rules() (items []kernel.Item, err error) {
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		err = errors.Join(err, v.dump(ruleDump(family), func(body []byte) {
			rule, _ := parseRule(body)
			if _, ofVRFs := rule.Extra.Get(unix.FRA_L3MDEV); ofVRFs && rule.Protocol == kernel.ProtocolKernel {
				return // The kernel adds it with the first VRF and never again, so it must outlast that one.
			}
			key := kernel.RuleKey(rule)
			key.Digest = digest(string(ruleRequest(0, 0, rule).Serialize()[unix.SizeofNlMsghdr:]))
			items = append(items, kernel.Item{ItemKey: key, Message: slices.Clone(body), Order: len(items)})
		}))
	}
	return items, err
}

func without(attrs []byte, types ...uint16) (rest kernel.Attrs) {
	for typ, value := range attributes(attrs).all {
		if !slices.Contains(types, typ) {
			rest = rest.With(typ, string(value))
		}
	}
	return rest
}

func digest(s string) string {
	h := fnv.New64a()
	_, _ = h.Write([]byte(s))
	return strconv.FormatUint(h.Sum64(), 36)
}
