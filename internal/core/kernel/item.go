package kernel

import (
	"fmt"
	"net/netip"

	"github.com/netup/netup/internal/core/clock"
)

// ItemKind says what an Item is.
type ItemKind string

// The kinds of item. Those between ItemLink and ItemAddress are the settings of a link.
const (
	ItemLink    ItemKind = "link"
	ItemMaster  ItemKind = "master"
	ItemPort    ItemKind = "port options"
	ItemVLANs   ItemKind = "VLANs"
	ItemMAC     ItemKind = "MAC"
	ItemMTU     ItemKind = "MTU"
	ItemAlias   ItemKind = "alias"
	ItemQueue   ItemKind = "queue length"
	ItemFlags   ItemKind = "flags"
	ItemSysctl  ItemKind = "sysctl"
	ItemState   ItemKind = "state"
	ItemAddress ItemKind = "address"
	ItemRoute   ItemKind = "route"
	ItemRule    ItemKind = "rule"
	ItemAltName ItemKind = "alternative name"
)

// ItemKey tells an item from all others. It names links, since one that is made again has another index.
type ItemKey struct {
	Kind ItemKind `json:"kind"`
	// Link is empty for a rule, for a sysctl of the whole machine, and for a route that leaves by no link or by several.
	Link string `json:"link,omitempty"`
	// Name describes a sysctl, an alternative name, an address, a route or a rule. Digest stands for all that Name leaves out.
	Name   string `json:"name,omitempty"`
	Digest string `json:"digest,omitempty"`
}

// Item is one thing in the kernel, whoever made it, with all that it takes to put it back.
// Its JSON form is part of the state format.
type Item struct {
	ItemKey
	// Value is equal for two items of one key if the kernel treats them alike.
	Value string `json:"value,omitempty"`
	// Message is the body of the netlink request that makes the item. In place of each link's index it has
	// that link's place in Links, counted from 1.
	Message []byte   `json:"message,omitempty"`
	Links   []string `json:"links,omitempty"`
	// Order is the item's place in the kernel's list. For a link it is the index.
	Order int `json:"order,omitempty"`
	// Ends is zero unless the item expires.
	Ends clock.Instant `json:"ends_ns,omitempty"`
	// Automatic is set for what the kernel adds by itself and in its own time, such as a subnet's route.
	Automatic bool `json:"automatic,omitempty"`
}

// Inventory is all the items of a network namespace, but for what routers and routing daemons keep up.
type Inventory struct {
	Items []Item
	// Crowded are the protocols whose routes are left out because there are too many.
	Crowded []Protocol
}

// AddressKey returns the key of an address. The peer may be the zero Addr.
func AddressKey(link string, prefix netip.Prefix, peer netip.Addr) ItemKey {
	return ItemKey{Kind: ItemAddress, Link: link, Name: prefix.String() + pick(peer.IsValid(), " peer "+peer.String(), "")}
}

// RouteKey returns the key of a route, without its Digest.
func RouteKey(link string, r Route) ItemKey {
	return ItemKey{Kind: ItemRoute, Link: link, Name: fmt.Sprint(r, " proto ", uint8(r.Protocol))}
}

// RuleKey returns the key of a rule, without its Digest.
func RuleKey(r Rule) ItemKey {
	return ItemKey{Kind: ItemRule, Name: fmt.Sprint(r.Family, " ", r, " proto ", uint8(r.Protocol))}
}

// Clone returns a copy that does not keep the item's whole list in memory. The item may be nil.
func (i *Item) Clone() *Item {
	if i == nil {
		return nil
	}
	return new(*i)
}
