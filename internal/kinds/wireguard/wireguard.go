// Package wireguard is the link kind of WireGuard tunnels.
package wireguard

import (
	"net/netip"

	"github.com/netup/netup/internal/core/kernel"
	"github.com/netup/netup/internal/core/kind"
	"github.com/netup/netup/internal/core/model"
	"github.com/netup/netup/internal/core/setting"
	"github.com/netup/netup/internal/core/slices"
	"github.com/netup/netup/internal/core/value"
)

// Kind reads and builds WireGuard links.
var Kind wireGuardKind

var _ kind.Filed = Kind

const (
	kindName = "wireguard"
	// maxAllowed bounds the allowed IPs of one link, and so its routes.
	maxAllowed = 1 << 17
)

// noPresharedKey is how the kernel holds none.
var noPresharedKey = model.NewSecret(string(make([]byte, kernel.KeySize)))

type wireGuardKind struct{}

func (wireGuardKind) Schema() kind.Schema { return kind.Schema{Name: kindName, Keys: keys} }

// resolver takes up the settings of one link, in order.
type resolver struct {
	setting.Reader
	*spec
	// shared is what stands before the first peer, and current what the next setting is for.
	shared, current *peer
	byKey           map[kernel.PeerKey]*peer
	owners          map[netip.Prefix]*peer
	// keyNamed is set once a setting has given a private key, or its place.
	keyNamed, unsound bool
}

func (wireGuardKind) Resolve(link *model.Link, around kind.Neighbours) (kind.Spec, []model.Problem) {
	r := resolver{
		Reader: setting.Reader{Kind: kindName, Link: link}, spec: &spec{name: link.Name, keptDown: link.KeepDown}, shared: &peer{table: tableOff},
		byKey: map[kernel.PeerKey]*peer{}, owners: map[netip.Prefix]*peer{},
	}
	r.current = r.shared
	for i := range link.Settings {
		if s := &link.Settings[i]; s.Kind == kindName {
			r.take(s)
		}
	}
	if !r.keyNamed && link.Settings != nil && !link.HasCommands() {
		r.warnKeyless(&model.Option{Name: "PrivateKey"}, link.Name+" has none, and no command that could set one")
	}
	if r.unsound {
		return nil, r.Problems
	}
	r.planRoutes(link, around.VRF != nil)
	return r.spec, r.Problems
}

func (r *resolver) take(s *model.Setting) {
	if s.SecretAt != nil {
		r.takeSecret(s)
		return
	}
	for _, err := range s.Faults {
		r.Errorf(&s.From, "%v", err)
	}
	switch p := r.current; {
	case s.Key == publicKey:
		r.beginPeer(s)
	case s.Key == allowedIPs:
		r.allow(s)
	case s.Faults != nil && s.Key == routeTable:
		p.table = tableOff // In any other table than the one that was meant, the routes might take all traffic.
	case s.Faults != nil:
	case s.Key == listenPort:
		r.port = uint16(numberIn(s.Value))
	case s.Key == mark:
		r.mark = numberIn(s.Value)
	case s.Key == routeTable:
		p.table = s.Value
	case s.Key == routeMetric:
		p.metric = new(numberIn(s.Value))
	case s.Key == keepalive:
		p.Keepalive = uint16(numberIn(s.Value))
	case s.Key == endpoint:
		p.named, _ = parseEndpoint(s.Value) // It has passed the check.
		p.Endpoint = netip.AddrPortFrom(p.named.Addr, p.named.Port)
	}
}

func (r *resolver) warnKeyless(line *model.Option, text string) {
	r.Warnf(line, "%s", text)
	r.Problems[len(r.Problems)-1].Keyless = true
}

// takeSecret only warns of a key that cannot be read, since the kernel may have it.
func (r *resolver) takeSecret(s *model.Setting) {
	for _, err := range s.Faults {
		if s.Secret.Known() {
			r.Warnf(&s.From, "%v", err)
		} else {
			r.warnKeyless(&s.From, err.Error())
		}
	}
	isPrivate := s.Key == privateKey || s.Key == privateKeyFile
	r.keyNamed = r.keyNamed || isPrivate
	key := secret{doubtful: s.Faults != nil}
	switch bytes, err := decodeKey(s.Secret.Reveal()); {
	case err == nil && isPrivate:
		key.Secret = clamped(bytes)
	case err == nil:
		key.Secret = model.NewSecret(bytes)
	case s.Secret.Known() && !key.doubtful:
		r.Errorf(&s.From, "%v", err)
		r.unsound = r.unsound || isPrivate
	}
	if isPrivate {
		r.key = key
	} else {
		r.current.PresharedKey, r.current.doubtful = key.Secret, key.doubtful
		r.current.unkeyed = !key.Known()
	}
}

// beginPeer goes on with an earlier peer that has the key, as wg does. One with a bad key gets the settings that follow, and is left out.
func (r *resolver) beginPeer(s *model.Setting) {
	r.current = &peer{Peer: kernel.Peer{PresharedKey: noPresharedKey}, table: r.shared.table, metric: r.shared.metric}
	if s.Faults != nil {
		return
	}
	copy(r.current.Key[:], s.Value)
	if earlier := r.byKey[r.current.Key]; earlier != nil {
		r.Warnf(&s.From, "an earlier peer has this key too, so the two are one")
		r.current = earlier
		return
	}
	r.byKey[r.current.Key], r.peers = r.current, append(r.peers, r.current)
}

// allow gives each prefix to the last peer that lists it, as the kernel would.
func (r *resolver) allow(s *model.Setting) {
	p := r.current
	if r.byKey[p.Key] != p {
		return
	}
	for _, word := range value.Words(s.Value) {
		prefix, _ := parseAllowed(word) // It has passed the check.
		switch owner := r.owners[prefix]; {
		case owner == p:
			continue
		case owner != nil:
			r.Warnf(&s.From, "%s can go to only one peer, and this one takes it from %s", prefix, owner.Key)
			i := slices.Index(owner.Allowed, prefix)
			owner.Allowed = append(owner.Allowed[:i], owner.Allowed[i+1:]...)
		case len(r.owners) == maxAllowed:
			r.Errorf(&s.From, "%s is one too many; the most is %d for a link", prefix, maxAllowed)
			return
		}
		r.owners[prefix], p.Allowed = p, append(p.Allowed, prefix)
	}
}
