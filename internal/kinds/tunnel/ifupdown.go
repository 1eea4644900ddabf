package tunnel

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// parentOptions bind the tunnel to a link.
var parentOptions = []string{"tunnel-dev", "tunnel-physdev", "gre-dev"}

// innerPeer is classic ifupdown's option for the other end's address inside the tunnel.
const innerPeer = "dstaddr"

var refused = map[string]string{
	"tunnel-mode vti": "IPsec tunnels", "tunnel-mode vti6": "IPsec tunnels", "mode vti": "IPsec tunnels", "mode vti6": "IPsec tunnels",
	"tunnel-mode erspan": "ERSPAN", "tunnel-mode ip6erspan": "ERSPAN", "tunnel-mode isatap": "ISATAP",
}

func (d *driver) Dialect() kind.Dialect {
	return kind.Dialect{
		Spellings: setting.Spellings(d.name, allOptions), Shaping: append([]string{innerPeer}, parentOptions...),
		Executors: []string{"tunnel", "gre"}, Refused: refused,
	}
}

// lastOf returns the last of the options that have one of the names.
func lastOf(options model.Options, names []string) (last model.Option, found bool) {
	for i := range options {
		if slices.Contains(names, options[i].Name) {
			last, found = options[i], true
		}
	}
	return last, found
}

// kindOf returns the kind that a link's options ask for, or "". stated is false where they ask for
// a tunnel without saying which. The first kind takes that link, in order to report it.
func kindOf(options model.Options) (name string, stated bool) {
	var prefixed, gre bool
	for i := range options {
		prefixed = prefixed || strings.HasPrefix(options[i].Name, "tunnel-")
		gre = gre || strings.HasPrefix(options[i].Name, "gre-")
	}
	written, hasMode := lastOf(options, mode.Spellings)
	i := findMode(written.Value)
	switch {
	case kind.Uses(options, "v4tunnel") || kind.Uses(options, "6to4"):
		return "sit", true
	case i >= 0:
		return modes[i].kind, true
	case refused[written.Name+" "+written.Value] != "":
		return "", false
	case gre || kind.Uses(options, "gre"):
		return "gre", true
	case prefixed || kind.Uses(options, "tunnel"):
		return drivers[0].name, hasMode
	}
	return "", false
}

func (d *driver) Recognise(_ string, options model.Options) (shape kind.Shape, ok bool) {
	name, stated := kindOf(options)
	if name != d.name {
		return shape, false
	}
	if !stated {
		fault := errors.New("the tunnel has none, and cannot be made without; add it")
		shape.Implied = []model.Setting{{Kind: d.name, Key: mode.Keys[0], Faults: []error{fault}, From: model.Option{Name: mode.Spellings[0]}}}
	}
	var bound bool
	if shape.Parent, bound = lastOf(options, parentOptions); !bound {
		if from, given := lastOf(options, localFrom.Spellings); given {
			shape.Parent, shape.Implied = from, append(shape.Implied, unbound.Read(d.name, model.Option{Value: "yes"})...)
		}
	}
	if peer, given := options.Last(innerPeer); given {
		// In IPv6 a route does the same, also where the stanza has no address of that family.
		if peer.Name = "pointopoint"; strings.Contains(peer.Value, ":") {
			peer.Name = "route"
		}
		shape.Options = append(shape.Options, peer)
	}
	if kind.Uses(options, "6to4") {
		shape.Options = append(shape.Options, sixToFour(options)...)
	}
	return shape, true
}

// sixToFour returns the address that RFC 3056 makes of the local end, and the route by RFC 3068's relay.
func sixToFour(options model.Options) model.Options {
	written, _ := lastOf(options, local.Spellings)
	end, err := value.Addr(written.Value)
	if err != nil || !end.Is4() {
		return nil // Resolve reports it.
	}
	b := end.As4()
	addr := netip.AddrFrom16([16]byte{0x20, 0x02, b[0], b[1], b[2], b[3], 15: 1})
	route := "2000::/3 via ::192.88.99.1 onlink"
	if metric, given := options.Last("metric"); given {
		route += " metric " + metric.Value
	}
	return model.Options{{Name: "address", Value: addr.String() + "/16", Pos: written.Pos}, {Name: "route", Value: route, Pos: written.Pos}}
}
